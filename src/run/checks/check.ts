import * as is from '../../config/values.js';

/** Room for most test suites. A check that needs longer says so. */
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

/** A repository before the run. The paths are from its top. */
export interface GitBaseline {
  ignoreRules: string[];
  /** The fingerprint of each path that already differed from the starting commit. */
  fingerprints: [path: string, fingerprint: string][];
  /** Of those, the ones outside the allowed paths. */
  strays: string[];
  /** The strays that were staged or committed. */
  recordedStrays: string[];
}

export type CheckOf<K extends Check['kind']> = Extract<Check, { kind: K }>;

/** What is known of where the agent has been. */
export interface Trail {
  since: number;
  /** The folders in which its hooks ran. */
  visited: string[];
  /** Which of the worktrees that have appeared since may be its own. A job beside it can add one too. */
  mayHaveAdded: 'any' | 'claudes' | 'none';
}

export interface Workspace {
  dir: string;
  /** Holds no secret of ours, since the agent may have written the code that a check runs. */
  env: NodeJS.ProcessEnv;
  /** When the session began, for checks that were loaded too late to see the files before it. */
  startedAt?: number;
  trail?: Trail;
}

/** `cause` and `output` are for the person. They are never sent to the sidecar. */
export interface Finding {
  exitCode: number;
  digest?: string;
  cause?: string;
  output?: string;
  /** The files that the check names, and that changed during the run. */
  rewritten?: string[];
}

export interface CheckResult extends Finding {
  name: string;
  durationMs: number;
}

/** The statuses that a shell and timeout(1) use for the same things. */
export const CHECK_EXIT = { failed: 1, timedOut: 124, cancelled: 125, cannotRun: 126 } as const;

export const failure = (cause: string, exitCode: number = CHECK_EXIT.failed): Finding => ({ exitCode, cause });
export const hasFailed = ({ exitCode }: Finding) => exitCode !== 0;
