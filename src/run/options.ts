import type { Settings } from '../config/schema.js';
import { variableOf } from '../config/schema.js';
import type { Flags } from '../config/sources.js';
import type { RunRequest } from '../model/api.js';
import type { Signal } from '../model/states.js';
import type { CheckOptions } from './checks/load-checks.js';
import type { StopTrigger } from './exit-codes.js';

export const OWN_DURATIONS = ['stall_after', 'background_stall_after', 'wait_deadline'] as const;
const TRACEPARENT = /^00-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2}$/;

/** The options that `run`, `gate` and the Action share. */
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
  stopOn?: StopTrigger[];
  embedded?: boolean;
  claudeVersion?: string;
}

export const causesIn = ({ failOn = [], stopOn = [] }: Pick<RunOptions, 'failOn' | 'stopOn'>) => [...failOn, ...stopOn];

/** A limit that nobody gave is left out, so that a shared sidecar's own limit applies. */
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
