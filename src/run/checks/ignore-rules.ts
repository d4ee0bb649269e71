// What git ignored before the run, as one list of rules from the repository's top. A rule that the agent adds hides nothing.

import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Workspace } from './check.js';
import type { Git } from './git.js';
import { lineOf } from './git.js';

export const IGNORE_FILES = ':(top,glob)**/.gitignore';

/** Test runners and package managers give their own folders a .gitignore, and one of these beside it. */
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

/** `path` is where the rules apply from, and `file` where they are read. */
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
  const committed = Array.from(listing.matchAll(/\w+:([^\0]+)\0([^\n]*)\n/g), ([, path = '', line = '']) => ({
    path,
    line,
  }));
  return [
    ...(await rulesInFile('', resolve(dir, ofUser || byDefault))),
    ...(await rulesInFile('', resolve(dir, ofRepository))),
    ...committed
      .sort((a, b) => a.path.length - b.path.length)
      .flatMap(({ path, line }) => rulesOf(path, line.replace(/\r$/, ''))),
  ];
}

export function outsideToolFolders(paths: string[]): string[] {
  const marked = paths.filter((path) => TOOL_FOLDER_MARK.test(path)).map((path) => path.replace(TOOL_FOLDER_MARK, ''));
  const folders = marked.filter((folder) => paths.includes(`${folder}.gitignore`));
  return paths.filter((path) => !folders.some((folder) => path.startsWith(folder)));
}
