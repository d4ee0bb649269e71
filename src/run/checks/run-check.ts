import { abortAfter } from '../../client/waiting.js';
import { formatDuration } from '../../model/time.js';
import { CHECK_EXIT, type Check, type CheckFinding, type CheckResult, failure, type Workspace } from './check.js';
import { checkCommand } from './command-check.js';
import { checkFile } from './file-check.js';
import { checkGit } from './git-check.js';
import { findStrandedWork } from './worktrees.js';

async function examine(check: Check, workspace: Workspace, signal: AbortSignal): Promise<CheckFinding> {
  signal.throwIfAborted();
  const stranded = workspace.trail && (await findStrandedWork(workspace, workspace.trail, signal));
  if (stranded)
    throw new Error(`the agent's work is in the worktree ${stranded}. Add a worktree first, and start the agent in it`);
  if (check.kind === 'command') return checkCommand(check, workspace, signal);
  return check.kind === 'file' ? checkFile(check, workspace, signal) : checkGit(check, workspace, signal);
}

/** Never rejects: a check that cannot run has failed. */
export async function runCheck(check: Check, workspace: Workspace, cancel: AbortSignal): Promise<CheckResult> {
  const startedAt = performance.now();
  const signal = AbortSignal.any([cancel, abortAfter(check.timeoutMs, 'timeout')]);
  let finding = await examine(check, workspace, signal).catch((error: unknown) =>
    failure(`could not run: ${(error as Error).message}`, CHECK_EXIT.cannotRun),
  );
  if (signal.aborted && finding.exitCode !== 0) {
    const cutShort = cancel.aborted
      ? failure(`cancelled by ${cancel.reason === 'deadline' ? 'the deadline' : cancel.reason}`, CHECK_EXIT.cancelled)
      : failure(`did not finish in ${formatDuration(check.timeoutMs)}`, CHECK_EXIT.timedOut);
    finding = { ...finding, ...cutShort };
  }
  return { ...finding, name: check.name, durationMs: Math.round(performance.now() - startedAt) };
}
