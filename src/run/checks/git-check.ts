// Git matches the patterns itself, and prints NUL-separated paths, so no file name needs parsing.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { abortAfter } from '../../client/waiting.js';
import { type Check, type Checker, type CheckOf, failure, type GitBaseline, type Workspace } from './check.js';
import { fingerprintOf, modifiedAt } from './files.js';
import { gitIn, lineOf } from './git.js';
import { IGNORE_FILES, outsideToolFolders, rulesInFile, standingRules } from './ignore-rules.js';

const PATHS_SHOWN = 10;

/** With rename detection off, a move changes both its old path and its new one. */
const DIFF = ['diff', '--name-only', '-z', '--no-renames', '--no-relative', '--ignore-submodules=none'];

/** How `ls-files -v` marks a file whose changes git was told to ignore. */
const OVERLOOKED = /^[a-zS] /;

type IsEarlier = (file: string) => Promise<boolean>;

/** `isEarlier` says whether a changed .gitignore was changed before the run. */
async function openRepository(check: CheckOf<'git'>, workspace: Workspace, signal: AbortSignal, isEarlier: IsEarlier) {
  const { base, changed, allowed, before } = check;
  if (!base) throw new Error('give the starting commit with --base');
  const git = gitIn(workspace, signal);
  const top = await lineOf(git(['rev-parse', '--show-toplevel']));
  const list = async (args: string[], pathspecs: string[]) =>
    (await git([...args, '--', ...pathspecs])).split('\0').slice(0, -1);
  const ignoreRules = before?.ignoreRules ?? (await standingRules(git, base, workspace));

  const inWorkTree = async (pathspecs: string[]) => {
    const untracked = ['ls-files', '-z', '--others', '--full-name', ...ignoreRules.map((rule) => `--exclude=${rule}`)];
    return [...(await list([...DIFF, base], pathspecs)), ...(await list(untracked, pathspecs))];
  };
  for (const path of before ? [] : await inWorkTree([IGNORE_FILES])) {
    if (await isEarlier(join(top, path))) ignoreRules.push(...(await rulesInFile(path, join(top, path))));
  }

  const elsewhere = [':/', ...[...changed, ...allowed].map((pattern) => `:(glob,exclude)${pattern}`)];
  const entries = await list(['ls-files', '-z', '-v', '--full-name'], elsewhere);
  const flagged = entries.filter((entry) => OVERLOOKED.test(entry));
  return {
    top,
    ignoreRules,
    inWorkTree,
    strays: outsideToolFolders(await inWorkTree(elsewhere)),
    // A staged or committed change can still be pushed after the work tree is restored.
    recorded: [
      ...(await list([...DIFF, '--cached', base], elsewhere)),
      ...(await list([...DIFF, base, 'HEAD'], elsewhere)),
    ],
    // A sparse checkout flags the files that it leaves out.
    overlooked: flagged.map((entry) => entry.slice(2)).filter((path) => existsSync(join(top, path))),
  };
}

export async function withGitBaseline(check: CheckOf<'git'>, workspace: Workspace): Promise<Check> {
  const signal = abortAfter(check.timeoutMs, 'timeout');
  const repository = await openRepository(check, workspace, signal, async () => true);
  const { top, ignoreRules, inWorkTree, strays, recorded, overlooked } = repository;
  const fingerprints: GitBaseline['fingerprints'] = [];
  for (const path of new Set([...(await inWorkTree([':/'])), ...recorded, ...overlooked])) {
    fingerprints.push([path, await fingerprintOf(join(top, path), signal)]);
  }
  return { ...check, before: { ignoreRules, fingerprints, strays, recordedStrays: recorded } };
}

export const checkGit: Checker<'git'> = async (check, workspace, signal) => {
  const { before } = check;
  const isEarlier = async (file: string) => (await modifiedAt(file)) < (workspace.startedAt ?? 0);
  const { top, inWorkTree, strays, recorded, overlooked } = await openRepository(check, workspace, signal, isEarlier);
  const fingerprints = new Map(before?.fingerprints);

  async function changedInRun(paths: string[]): Promise<string[]> {
    const found: string[] = [];
    for (const path of new Set(paths)) {
      const file = join(top, path);
      const isAsBefore = fingerprints.has(path)
        ? fingerprints.get(path) === (await fingerprintOf(file, signal))
        : await isEarlier(file);
      if (!isAsBefore) found.push(path);
    }
    return found;
  }

  const faults: string[] = [];
  for (const pattern of check.changed) {
    const paths = await changedInRun(await inWorkTree([`:(glob)${pattern}`]));
    if (paths.length === 0) faults.push(`nothing changed in ${pattern}`);
  }
  const recordedBefore = new Set(before?.recordedStrays);
  const astray = new Set([
    ...(await changedInRun([...strays, ...overlooked, ...(before?.strays ?? [])])),
    ...recorded.filter((path) => !recordedBefore.has(path)),
  ]);
  if (astray.size > 0) faults.push(`changed outside the allowed paths: ${shortList([...astray])}`);
  return faults.length > 0 ? failure(faults.join('; ')) : { exitCode: 0 };
};

function shortList(paths: string[]): string {
  const shown = paths.slice(0, PATHS_SHOWN).map((path) => JSON.stringify(path));
  return shown.join(', ') + (paths.length > shown.length ? ` and ${paths.length - shown.length} more` : '');
}
