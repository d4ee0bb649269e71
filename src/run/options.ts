import type { RunRequest } from '../client/api.js';
import { variableOf } from '../config/schema.js';
import type { Flags, Settings } from '../config/settings.js';
import type { Signal } from '../model/states.js';
import type { CheckOptions } from './checks/load-checks.js';
import type { StopCause } from './exit-codes.js';

export const OWN_DURATIONS = ['stall_after', 'background_stall_after', 'wait_deadline'] as const;
const TRACEPARENT = /^00-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2}$/;

/** What decides and records a verdict, for `run`, `gate` and the Action alike. */
export interface GateOptions extends CheckOptions {
  requireChecks?: boolean;
  failOn?: Signal[];
  json?: string;
  junit?: string;
  url?: string;
}

export interface RunOptions extends GateOptions {
  program?: boolean;
  deadline?: number;
  stopOn?: StopCause[];
  embedded?: boolean;
  claudeVersion?: string;
}

export const causesIn = ({ failOn = [], stopOn = [] }: Pick<RunOptions, 'failOn' | 'stopOn'>) => [...failOn, ...stopOn];

/** A limit that nobody gave is left out, so that a shared sidecar's own holds. */
export function requestOf(settings: Settings, flags: Flags, env: NodeJS.ProcessEnv): Partial<RunRequest> {
  const { owner, labels, budget_usd } = settings;
  const given = OWN_DURATIONS.filter((name) => flags[name] || env[variableOf(name)]);
  return {
    owner,
    labels,
    budget_usd,
    ...Object.fromEntries(given.map((name) => [name, settings[name] / 1000])),
    // As W3C Trace Context asks, a malformed one is ignored.
    traceparent: env.TRACEPARENT?.trim().match(TRACEPARENT)?.[0],
  };
}
