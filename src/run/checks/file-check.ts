import { stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { type Check, type Checker, type CheckOf, failure, type Workspace } from './check.js';
import { sha256Of } from './files.js';

function statOrAbsent(path: string) {
  return stat(path).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT' && error.code !== 'ENOTDIR') throw error;
  });
}

export async function withFileBaseline(check: CheckOf<'file'>, { dir }: Workspace): Promise<Check> {
  const path = resolve(dir, check.path);
  const stats = await statOrAbsent(path);
  return stats?.isFile() ? { ...check, before: { digest: await sha256Of(path), modifiedAt: stats.mtimeMs } } : check;
}

export const checkFile: Checker<'file'> = async (check, workspace, signal) => {
  const { before, sha256 } = check;
  const path = resolve(workspace.dir, check.path);
  const stats = await statOrAbsent(path);
  if (!stats) return failure(`${check.path} does not exist`);
  // Opening a pipe could block past any time limit.
  if (!stats.isFile()) return failure(`${check.path} is not a regular file`);
  if (!sha256 && stats.size === 0) return failure(`${check.path} is empty`);

  const digest = await sha256Of(path, signal);
  if (sha256 && digest !== sha256) return { ...failure(`${check.path} has the SHA-256 ${digest}`), digest };
  // Pinned content is the same in every run, so it is enough that the file was written again.
  const isAsBefore = before?.digest === digest && (!sha256 || before.modifiedAt === stats.mtimeMs);
  if (isAsBefore || stats.mtimeMs < (workspace.startedAt ?? 0)) {
    const cause = `${check.path} is as it was before the run. If that can be right, remove it beforehand`;
    return { ...failure(cause), digest };
  }
  return { exitCode: 0, digest };
};
