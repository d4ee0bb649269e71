// An agent can move its work to another git worktree, where the checks would not see it.

import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { Trail, Workspace } from './check.js';
import { modifiedAt } from './files.js';
import { gitIn, lineOf } from './git.js';

/** Where Claude Code puts the worktrees that it makes. */
const CLAUDES = '/.claude/worktrees/';

/** Finds a worktree of the agent's that has work which the workspace lacks. */
export async function findStrandedWork(workspace: Workspace, trail: Trail, signal: AbortSignal) {
  const git = gitIn(workspace, signal);
  const listing = await git(['worktree', 'list', '--porcelain']).catch(() => '');
  const all = Array.from(listing.matchAll(/^worktree (.+)$/gm), ([, path = '']) => path).filter(existsSync);
  // One worktree can be inside another.
  const holding = (dir: string) =>
    all.toSorted((a, b) => b.length - a.length).find((path) => `${dir}/`.startsWith(`${path}/`));
  const visited = trail.visited.map(holding);

  for (const path of all) {
    if (path === holding(realpathSync(workspace.dir))) continue;
    const mayBeOwn = trail.mayHaveAdded === 'any' || (trail.mayHaveAdded === 'claudes' && path.includes(CLAUDES));
    const isNew = path !== all[0] && (await modifiedAt(join(path, '.git'))) >= trail.since;
    if (!visited.includes(path) && !(mayBeOwn && isNew)) continue;

    const head = await lineOf(git(['-C', path, 'rev-parse', 'HEAD']));
    const work = (await git(['-C', path, 'status', '--porcelain'])) || (await git(['rev-list', '-1', `HEAD..${head}`]));
    if (work) return path;
  }
  return undefined;
}
