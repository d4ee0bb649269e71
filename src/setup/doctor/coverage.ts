import { isOptional, MANIFEST_VERSION, manifestFor, OLDEST_VERSION, TOOL_EVENTS } from '../../model/manifest.js';
import { RUN_INIT } from '../init/suspects.js';
import type { Probe } from './probe.js';
import { error, type Finding, judged, type Result, skipped, warning } from './report.js';
import type { Arrival } from './transport.js';

/** The two hooks that a start with no prompt fires. */
const EVIDENCE_OF: Record<string, string> = { SessionStart: 'session_started', SessionEnd: 'session_ended' };

/** The other hooks cannot be fired, so their registration is read from the settings and from Claude Code's log. */
export function tryCoverage({ hooks, info }: Probe, { detail }: Arrival, version = OLDEST_VERSION): Result {
  if (info.sources === 'telemetry') return skipped('the sidecar expects no hooks');

  if (!detail?.attempts.some((attempt) => attempt.hooks)) return skipped('no hook arrived');

  const hooksFor = (event: string) => hooks.filter((hook) => hook.event === event);
  const isCovered = (event: string) =>
    hooksFor(event).some((hook) => !hook.narrowed) && !detail.unregistered_hooks.includes(event);
  const hasPlugin = detail.attempts.some(({ plugin }) => plugin);
  const isSpare = (event: string) => isOptional(event) || (hasPlugin && TOOL_EVENTS.includes(event));
  const required: string[] = manifestFor(version).filter((event) => !isSpare(event) || hooksFor(event).length > 0);
  const missing = required.filter((event) => !isCovered(event));
  const hasArrived = (event: string) => detail.evidence.some(({ kind }) => kind === EVIDENCE_OF[event]);
  const lost = Object.keys(EVIDENCE_OF).filter((event) => !missing.includes(event) && !hasArrived(event));

  const findings: Finding[] = [];
  if (missing.length > 0) {
    const message = `no hook of ours fires for every ${missing.join(', ')}`;
    findings.push(error('events_unregistered', 'manifest_drift', message, RUN_INIT));
  }
  if (lost.length > 0) {
    findings.push(error('events_lost', 'coverage_gap', `these hooks did not arrive: ${lost.join(', ')}`, RUN_INIT));
  }
  if (info.manifest_version > MANIFEST_VERSION) {
    const fix = 'Upgrade claude-vitals here, and run init.';
    findings.push(warning('manifest_outdated', 'the sidecar has a newer list of hook events', fix));
  }
  return judged(`all ${required.length} hook events for Claude Code ${version} are registered`, findings);
}
