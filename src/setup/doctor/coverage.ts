import { isOptional, MANIFEST_VERSION, manifestFor, OLDEST_VERSION } from '../../model/manifest.js';
import { RUN_INIT } from '../init/suspects.js';
import type { Probe } from './probe.js';
import type { Finding, Result } from './report.js';
import { error, judged, skipped, warning } from './report.js';
import type { Arrival } from './transport.js';

/** A start fires only two events. That the others have a hook is read from the files, and from Claude Code's own log. */
export function tryCoverage({ hooks, info }: Probe, { detail }: Arrival, version = OLDEST_VERSION): Result {
  if (info.sources === 'telemetry') return skipped('the sidecar expects no hooks');

  const findings: Finding[] = [];
  const required = manifestFor(version).filter(
    (event) => !isOptional(event) || hooks.some((hook) => hook.event === event),
  );
  const isCovered = (event: string) =>
    hooks.some((hook) => hook.event === event && !hook.narrowed) && !detail?.unregistered_hooks.includes(event);
  const missing = required.filter((event) => !isCovered(event));
  const hasArrived = detail?.attempts.some((attempt) => attempt.hooks);
  if (!hasArrived) return skipped('no hook arrived');
  if (missing.length > 0) {
    findings.push(
      error('events_unregistered', 'manifest_drift', `no hook of ours fires for every ${missing.join(', ')}`, RUN_INIT),
    );
  }
  const lost = Object.entries({ SessionStart: 'session_started', SessionEnd: 'session_ended' }).flatMap(
    ([event, line]) =>
      missing.some((each) => each === event) || detail?.evidence.some(({ kind }) => kind === line) ? [] : event,
  );
  if (lost.length > 0)
    findings.push(error('events_lost', 'coverage_gap', `these hooks did not arrive: ${lost.join(', ')}`, RUN_INIT));
  if (info.manifest_version > MANIFEST_VERSION) {
    findings.push(
      warning(
        'manifest_outdated',
        'the sidecar has a newer list of hook events',
        'Upgrade claude-vitals here, and run init.',
      ),
    );
  }
  return judged(`all ${required.length} hook events for Claude Code ${version} are registered`, findings);
}
