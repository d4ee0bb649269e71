// `verify` as a Stop hook. It runs outside Claude Code's permissions, in a workspace that the agent can edit.

import { json } from 'node:stream/consumers';
import type { Api } from '../../client/api.js';
import { UserError } from '../../model/errors.js';
import { CHECK_EXIT, type Check, hasFailed, type Workspace } from './check.js';
import { describeResult } from './describe.js';
import { type CheckOptions, loadChecks } from './load-checks.js';
import { createReporter, declarationOf, runChecks, workspaceOf } from './reporter.js';

/** Reported as one more check, so that an edited file gives `outcome_missing` and not a session with no checks. */
const LOADING = { name: 'checks-loaded', timeoutMs: 0 };

async function readHook(): Promise<{ rawId: string; visited: string[] }> {
  const hook = process.stdin.isTTY ? undefined : await json(process.stdin).catch(() => undefined);
  const { session_id, cwd } = Object(hook);
  if (typeof session_id === 'string' && session_id !== '')
    return { rawId: session_id, visited: typeof cwd === 'string' ? [cwd] : [] };
  throw new UserError("--hook reads a hook's JSON from standard input, and found no session_id there");
}

async function loadPinned(options: CheckOptions, workspace: Workspace): Promise<Check[]> {
  if (options.checks && !options.sha256) throw new UserError('as a hook, --checks needs --sha256 to pin the file');
  return loadChecks(options, workspace);
}

/** Resolves to messages for the person. There are none if every check passed and was reported. */
export async function verifyAsHook(options: CheckOptions, workspace: Workspace, api: Api, cancel: AbortSignal) {
  const { rawId, visited } = await readHook();
  const reporter = createReporter(api, [rawId]);
  const sessions = await reporter.sessions([]);
  const messages: string[] = [];
  const checks = await loadPinned(options, workspace).catch((error: unknown) => {
    if (!(error instanceof UserError)) throw error;
    messages.push(error.message);
    return [];
  });
  await reporter.declare(declarationOf([LOADING, ...checks]));
  const exitCode = messages.length > 0 ? CHECK_EXIT.cannotRun : 0;
  await reporter.result({ name: LOADING.name, exitCode, digest: options.sha256, durationMs: 0 });

  const results = await runChecks(checks, workspaceOf(workspace, sessions, visited), cancel, reporter);
  messages.push(...results.filter(hasFailed).map(describeResult));
  const fault = reporter.fault();
  return fault ? [...messages, `the results were not reported: ${fault}`] : messages;
}
