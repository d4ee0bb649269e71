import { runInGroup } from '../../local/process-group.js';
import { UserError } from '../../model/errors.js';
import type { Workspace } from './check.js';

/** The agent can edit the repository's configuration, so override the options that could skew the answer. */
const GIT_OPTIONS = ['--no-replace-objects', '-c', 'core.fsmonitor=false', '-c', 'diff.autoRefreshIndex=true'];

/** Rejects unless git exits 0, or with a status in `alsoFine`. */
export type Git = (args: string[], alsoFine?: number[]) => Promise<string>;

export function gitIn(workspace: Workspace, signal: AbortSignal): Git {
  return async (args, alsoFine = []) => {
    const output = { stdout: '', stderr: '' };
    const onOutput = (text: string, stream: keyof typeof output) => {
      output[stream] += text;
    };
    const exitCode = await runInGroup('git', [...GIT_OPTIONS, ...args], { ...workspace, signal, onOutput });
    if (exitCode === 0 || alsoFine.includes(exitCode)) return output.stdout;
    throw new Error(output.stderr.split('\n', 1)[0] || `git exited with ${exitCode}`);
  };
}

export const lineOf = async (output: Promise<string>) => (await output).replace(/\n$/, '');

export async function resolveCommit(revision: string, workspace: Workspace, timeoutMs: number): Promise<string> {
  const git = gitIn(workspace, AbortSignal.timeout(timeoutMs));
  return lineOf(git(['rev-parse', '--verify', '--end-of-options', `${revision}^{commit}`])).catch((error: Error) => {
    throw new UserError(`a git check needs its starting commit, and ${revision} names none here (${error.message})`);
  });
}
