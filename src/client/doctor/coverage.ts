import { isOptional, MANIFEST_VERSION, manifestFor, OLDEST_VERSION } from '../../model/manifest.js';
import type { ConfiguredHook } from './configured.js';
import { RUN_INIT } from './hook-mistakes.js';
import type { Probe } from './probe.js';
import { error, type Finding, judged, type Result, skipped, warning } from './report.js';
import type { Carried } from './transport.js';

/** Claude Code never sends SessionStart to an http hook. */
const fires = ({ event, handler, narrowed }: ConfiguredHook) =>
  !narrowed && !(event === 'SessionStart' && handler.type === 'http');

export function tryCoverage({ hooks, info }: Probe, { detail, sent }: Carried, version = OLDEST_VERSION): Result {
  const kinds = new Set<string>(detail?.evidence.map(({ kind }) => kind));
  if (info.sources === 'telemetry') {
    if (!detail) return skipped('no log event arrived');
    const message = 'the log events arrived, but opened no turn';
    const lost = error(
      'events_lost',
      'coverage_gap',
      message,
      'A Collector on the way must keep all their attributes.',
    );
    return judged(
      'the log events opened a turn; the sidecar expects no hooks',
      kinds.has('turn_started') ? [] : [lost],
    );
  }

  const findings: Finding[] = [];
  const required = manifestFor(version).filter(
    (event) => !isOptional(event) || hooks.some((hook) => hook.event === event),
  );
  const missing = required.filter((event) => !hooks.some((hook) => hook.event === event && fires(hook)));
  if (missing.length > 0) {
    const message =
      hooks.length > 0 ? `no hook of ours fires for every ${missing.join(', ')}` : 'no hook of ours fires';
    findings.push(error('events_unregistered', 'manifest_drift', message, RUN_INIT));
  }
  const lost = sent.filter(({ leaves }) => !kinds.has(leaves)).map(({ hook }) => hook.hook_event_name);
  if (detail && lost.length > 0) {
    findings.push(
      error(
        'events_lost',
        'coverage_gap',
        `these hooks reported no error, but did not arrive: ${lost.join(', ')}`,
        RUN_INIT,
      ),
    );
  }
  if (info.manifest_version > MANIFEST_VERSION) {
    findings.push(
      warning(
        'manifest_outdated',
        'the sidecar has a newer list of hook events',
        'Upgrade claude-vitals here, and run init.',
      ),
    );
  }
  const registered = `all ${required.length} hook events for Claude Code ${version} are registered`;
  const result = judged(`${registered}, and the canary's ${sent.length} arrived`, findings);
  return result.status === 'ok' && !(detail && sent.length > 0)
    ? { ...result, status: 'skipped', detail: `${registered}, but none arrived` }
    : result;
}
