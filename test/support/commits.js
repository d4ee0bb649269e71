// Earlier commits, to compare with and to upgrade from. Each is built once, into .tools.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export const hasCommit = (commit) => spawnSync('git', ['cat-file', '-e', commit], { cwd: ROOT }).status === 0;

/** The path of that commit's command. */
export function commandOf(commit) {
  const id = execFileSync('git', ['rev-parse', '--short=7', `${commit}^{commit}`], {
    cwd: ROOT,
    encoding: 'utf8',
  }).trim();
  const dir = join(ROOT, '.tools', `commit-${id}`);
  if (!existsSync(dir)) {
    const draft = `${dir}.draft`;
    rmSync(draft, { recursive: true, force: true });
    mkdirSync(draft, { recursive: true });
    execFileSync('tar', ['-x', '-C', draft], {
      input: execFileSync('git', ['archive', id], { cwd: ROOT, maxBuffer: Infinity }),
    });
    for (const args of [
      ['ci', '--ignore-scripts'],
      ['run', 'build'],
    ])
      execFileSync('npm', args, { cwd: draft });
    renameSync(draft, dir);
  }
  return join(dir, 'dist/cli/main.js');
}
