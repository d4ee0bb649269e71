// What `doctor` found. Every field here is public contract, through --json.

import { printable } from '../../client/printable.js';
import { DELIVERIES, type Delivery } from '../../model/states.js';

export const BOUNDARIES = [
  'configuration',
  'transport',
  'storage',
  'stream',
  'backend',
  'coverage',
  'outcome',
] as const;
export type BoundaryName = (typeof BOUNDARIES)[number];

export interface Finding {
  code: string;
  /** A warning costs no evidence, and does not fail its boundary. */
  severity: 'error' | 'warning';
  message: string;
  fix: string;
  /** The delivery verdict that an error implies. */
  delivery?: Delivery;
}

export interface Result {
  /** `skipped` proves nothing either way, and `detail` says why. */
  status: 'ok' | 'failed' | 'skipped';
  detail: string;
  findings: Finding[];
}

export interface DoctorReport {
  ok: boolean;
  /** Null when the only errors lose no evidence. */
  delivery: Delivery | null;
  /** The fix for the first error. */
  next_action: string | null;
  url: string;
  claude_code_version: string | null;
  boundaries: ({ name: BoundaryName } & Result)[];
}

export function error(code: string, delivery: Delivery | undefined, message: string, fix: string): Finding {
  return { code, severity: 'error', message, fix, delivery };
}

export function warning(code: string, message: string, fix: string): Finding {
  return { code, severity: 'warning', message, fix };
}
export const skipped = (detail: string): Result => ({ status: 'skipped', detail, findings: [] });

const isError = ({ severity }: Finding) => severity === 'error';

/** `proof` describes what the boundary has shown, if no finding is an error. */
export function judged(proof: string, findings: Finding[] = []): Result {
  const first = findings.find(isError);
  return { status: first ? 'failed' : 'ok', detail: first?.message ?? proof, findings };
}

export const failed = (finding: Finding): Result => judged('', [finding]);

export function reportOf(results: Record<BoundaryName, Result>, url: string, version?: string): DoctorReport {
  const boundaries = BOUNDARIES.map((name) => ({ name, ...results[name] }));
  const errors = boundaries.flatMap(({ findings }) => findings).filter(isError);
  // Without the plugin, hooks and telemetry still tell all that a verdict needs.
  const isUntried = results.transport.findings.some(({ code }) => !code.startsWith('plugin_'));
  const sound = results.outcome.status === 'ok' && !isUntried ? 'healthy' : 'delivered';
  const broken = DELIVERIES.find((verdict) => errors.some(({ delivery }) => delivery === verdict)) ?? null;
  return {
    ok: errors.length === 0,
    delivery: errors.length === 0 ? sound : broken,
    next_action: errors[0]?.fix ?? null,
    url,
    claude_code_version: version ?? null,
    boundaries,
  };
}

export function formatReport({ boundaries, delivery, next_action }: DoctorReport): string {
  const remark = (finding: Finding) =>
    isError(finding) ? finding.message : `warning: ${finding.message}. ${finding.fix}`;
  const lines = boundaries.flatMap(({ name, status, detail, findings }) => [
    `${(status === 'failed' ? 'FAILED' : status).padEnd(9)}${name.padEnd(15)}${detail}`,
    ...findings.filter(({ message }) => message !== detail).map((finding) => ' '.repeat(24) + remark(finding)),
  ]);
  const conclusion = [delivery && `Delivery: ${delivery}`, next_action && `Next: ${next_action}`];
  return [...lines, '', ...conclusion.filter((line) => line !== null)].map(printable).join('\n');
}
