// What the two steps and the keeper say to each other, and to the GitHub runner.

import { randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { UserError } from '../../model/errors.js';
import type { RunResult } from '../../run/conclude.js';
import type { GatePlan } from '../../run/plan.js';
import type { Variables } from '../../setup/init/claude-settings.js';

/** Names the keeper's private folder. */
export const JOB_VARIABLE = 'CLAUDE_VITALS_JOB';
export const socketIn = (dir: string) => join(dir, 'keeper.sock');

export const logFile = () => join(process.env.RUNNER_TEMP ?? tmpdir(), 'claude-vitals.log');

export type Started = { mistake: string } | { variables: Variables; plugin: string; warnings: string[] };

/** Sent as one line of JSON, like the reply. Hanging up cancels the checks. */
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

export function annotate(level: 'error' | 'warning', message: string): void {
  console.log(`::${level} title=Claude Vitals::${message.replace(/[%\r\n]/g, encodeURIComponent)}`);
}

export function publish(file: 'GITHUB_ENV' | 'GITHUB_OUTPUT', values: Record<string, string | number>): void {
  const path = process.env[file];
  if (!path) throw new UserError(`${file} is not set, so this is no step of a GitHub Actions job`);
  const end = randomUUID();
  for (const [name, value] of Object.entries(values)) appendFileSync(path, `${name}<<${end}\n${value}\n${end}\n`);
}
