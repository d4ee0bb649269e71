// What the two steps and the keeper tell each other.
import { join } from 'node:path';
import type { RunResult } from '../../run/conclude.js';
import type { GatePlan } from '../../run/plan.js';
import type { Variables } from '../../setup/init/claude-settings.js';

/** Names the keeper's private folder. */
export const JOB_VARIABLE = 'CLAUDE_VITALS_JOB';
export const socketIn = (dir: string) => join(dir, 'keeper.sock');

export type Started = { mistake: string } | { variables: Variables; plugin: string; warnings: string[] };

/** One line of JSON, as is the reply. To hang up cancels the checks. */
export interface GateRequest {
  env: NodeJS.ProcessEnv;
  jobStatus: string;
}

export interface GateReply {
  plan: GatePlan;
  result: RunResult;
  /** The job's variables as they were before the connect step. */
  restored: Variables;
}
