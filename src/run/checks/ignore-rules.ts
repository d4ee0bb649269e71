// What git ignored before the run, as one list of rules from the repository's top. So a rule that the agent adds hides
// nothing.

import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Workspace } from './check.js';
import { type Git, lineOf } from './git.js';

export const IGNORE_FILES = ':(top,glob)**/.gitignore';

/** Test runners and package managers put a .gitignore and one of these files in their own folders. */
const TOOL_FOLDER_MARK = /(?<=\/)(CACHEDIR\.TAG|pyvenv\.cfg)$/;

function rulesOf(path: string, text: string): string[] {
  const folder = path.replace(/[^/]*$/, '').replace(/[\\*?[]/g, '\\$&');
  const lines = text.split(/\r?\n/).map((line) => line.replace(/^\uFEFF|(?<!\\) +$/g, ''));
  return lines.flatMap((line) => {
    const [, negation = '', pattern = ''] = /^(!?)(.*)$/s.exec(line) ?? [];
    if (pattern === '' || line.startsWith('#')) return [];
    // Without a slash before its end, a pattern matches at any depth.
    return `${negation}/${folder}${/\/./.test(pattern) ? pattern.replace(/^\//, '') : `**/${pattern}`}`;
  });
}

/** The rules apply from `path`, and are read from `file`. */
export async function rulesInFile(path: string, file: string): Promise<string[]> {
  return rulesOf(path, await readFile(file, 'utf8').catch(() => ''));
}

/** The user's rules, the repository's own, and those in the starting commit. The weakest come first. */
export async function standingRules(git: Git, base: string, { dir, env }: Workspace): Promise<string[]> {
  const byDefault = join(env.XDG_CONFIG_HOME || join(env.HOME ?? '', '.config'), 'git', 'ignore');
  const ofUser = await lineOf(git(['config', '--path', 'core.excludesFile'], [1]));
  const ofRepository = await lineOf(git(['rev-parse', '--git-path', 'info/exclude']));
  const plain = ['--text', '--null', '--full-name', '--no-line-number', '--no-column', '--no-color'];
  const listing = await git(['grep', ...plain, '-e', '', base, '--', IGNORE_FILES], [1]);
  const committed = [...listing.matchAll(/\w+:([^\0]+)\0([^\n]*)\n/g)];
  committed.sort(([, a = ''], [, b = '']) => a.length - b.length);
  return [
    ...(await rulesInFile('', resolve(dir, ofUser || byDefault))),
    ...(await rulesInFile('', resolve(dir, ofRepository))),
    ...committed.flatMap(([, path = '', line = '']) => rulesOf(path, line.replace(/\r$/, ''))),
  ];
}

export function outsideToolFolders(paths: string[]): string[] {
  const marked = paths.filter((path) => TOOL_FOLDER_MARK.test(path)).map((path) => path.replace(TOOL_FOLDER_MARK, ''));
  const folders = marked.filter((folder) => paths.includes(`${folder}.gitignore`));
  return paths.filter((path) => !folders.some((folder) => path.startsWith(folder)));
}
