import { resolve } from 'node:path';
import { UserError } from '../../model/errors.js';
import type { Check, Workspace } from './check.js';
import { readChecksFile } from './checks-file.js';
import { findBash, withCommandBaseline } from './command-check.js';
import { withFileBaseline } from './file-check.js';
import { resolveCommit } from './git.js';
import { withGitBaseline } from './git-check.js';

/** One registration names at most 32 checks, and a Stop hook adds one. */
const MAX_CHECKS = 31;

export interface CheckOptions {
  check?: { name: string; command: string }[];
  checks?: string;
  sha256?: string;
  checkTimeout: number;
  base?: string;
}

/** Reads all that the checks depend on, including the starting commit, so that no later edit can change them. */
export async function loadChecks(options: CheckOptions, workspace: Workspace): Promise<Check[]> {
  const timeoutMs = options.checkTimeout;
  if (options.sha256 && !options.checks) throw new UserError('--sha256 pins the file that --checks names');
  const file = options.checks && resolve(workspace.dir, options.checks);
  const checks = file ? await readChecksFile(file, timeoutMs, options.sha256) : [];
  for (const check of options.check ?? []) checks.push({ ...check, kind: 'command', timeoutMs });
  if (checks.length > MAX_CHECKS)
    throw new UserError(`${checks.length} checks are too many: the limit is ${MAX_CHECKS}`);
  const twice = checks.find(({ name }, index) => checks.findIndex((other) => other.name === name) < index);
  if (twice) throw new UserError(`two checks are named ${twice.name}`);

  if (checks.some(({ kind }) => kind === 'command')) findBash(workspace.env);

  if (options.base === undefined || !checks.some(({ kind }) => kind === 'git')) return checks;
  const base = await resolveCommit(options.base, workspace, timeoutMs);
  return checks.map((check) => (check.kind === 'git' ? { ...check, base } : check));
}

/** Call it before the agent starts. The checks then count only later changes. */
export async function withBaselines(checks: Check[], workspace: Workspace): Promise<Check[]> {
  function withBaseline(check: Check): Promise<Check> {
    if (check.kind === 'command') return withCommandBaseline(check, workspace);
    return check.kind === 'file' ? withFileBaseline(check, workspace) : withGitBaseline(check, workspace);
  }
  return Promise.all(
    checks.map((check) =>
      withBaseline(check).catch((error: Error) => {
        throw new UserError(`the check ${check.name} cannot read the workspace: ${error.message}`);
      }),
    ),
  );
}
