import * as is from '../../config/values.js';

/** Enough for most test suites. A check can set a longer one. */
export const DEFAULT_TIMEOUT = '10m';

/** A name reaches alerts and spans, so it is an identifier and never a sentence. */
export const checkName = is.matching(
  /^[a-z\d][\w.-]{0,63}$/i,
  'up to 64 letters, digits, dots, dashes and underscores, such as unit-tests',
);

export const sha256 = is.matching(/^[\da-f]{64}$/i, 'a SHA-256 of 64 hex digits');

export type Check = { name: string; timeoutMs: number } & (
  | {
      kind: 'command';
      command: string;
      /** The files that the command names, each with its fingerprint from before the run. */
      named?: [path: string, fingerprint: string][];
    }
  | { kind: 'file'; path: string; sha256?: string; before?: { digest: string; modifiedAt: number } }
  /** `base` is the starting commit's id. */
  | { kind: 'git'; changed: string[]; allowed: string[]; base?: string; before?: GitBaseline }
);

/** The repository before the run. Paths are relative to its top. */
export interface GitBaseline {
  ignoreRules: string[];
  /** The fingerprint of each path that already differed from the starting commit. */
  fingerprints: [path: string, fingerprint: string][];
  /** Of those paths, the ones outside the allowed paths. */
  strays: string[];
  /** The strays that were staged or committed. */
  recordedStrays: string[];
}

export type CheckOf<K extends Check['kind']> = Extract<Check, { kind: K }>;

/** Where the agent has worked, as far as we know. */
export interface Trail {
  since: number;
  /** The folders in which its hooks ran. */
  visited: string[];
  /** Which new worktrees may be the agent's. Another job in the same repository can add one too. */
  mayHaveAdded: 'any' | 'claudes' | 'none';
}

export interface Workspace {
  dir: string;
  /** Holds no secret of ours, because the agent may have written the code that a check runs. */
  env: NodeJS.ProcessEnv;
  /** When the session began, for checks that were loaded too late to record a baseline. */
  startedAt?: number;
  trail?: Trail;
}

/** `cause` and `output` are for the person. They are never sent to the sidecar. */
export interface CheckFinding {
  exitCode: number;
  digest?: string;
  cause?: string;
  output?: string;
  /** The files that the check names, and that changed during the run. */
  rewritten?: string[];
}

export type Checker<K extends Check['kind']> = (
  check: CheckOf<K>,
  at: Workspace,
  signal: AbortSignal,
) => Promise<CheckFinding>;

export interface CheckResult extends CheckFinding {
  name: string;
  durationMs: number;
}

/** The same statuses as a shell and timeout(1) use. */
export const CHECK_EXIT = { failed: 1, timedOut: 124, cancelled: 125, cannotRun: 126 } as const;

export const failure = (cause: string, exitCode: number = CHECK_EXIT.failed): CheckFinding => ({ exitCode, cause });
export const hasFailed = ({ exitCode }: CheckFinding) => exitCode !== 0;

/** Our tokens, hash key and database, and the backend's address and credentials. */
const PRIVATE = /^(VITALS_|OTEL_EXPORTER_OTLP_)/;

/** The environment for the agent, and for any code that it may have written. */
export function withoutSecrets(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !PRIVATE.test(name)));
}
