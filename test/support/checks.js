import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { familyOf } from '#dist/local/system.js';
import { tempDir } from './cli.js';

/** Writes `files`, a map from path to content, and returns their folder. */
export function writeFiles(files, dir = tempDir()) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
  return dir;
}

export const COMMIT = 'git add -A && git -c user.name=test -c user.email=test@example.com commit -qm work';

export function shell(dir, script) {
  return execFileSync('sh', ['-ec', script], { cwd: dir, env: { PATH: process.env.PATH }, encoding: 'utf8' }).trim();
}

/** Commits all that is in `dir` to a new repository, and returns the commit's id. */
export const commitAll = (dir) => shell(dir, `git init -qb main; ${COMMIT}; git rev-parse HEAD`);

/** Whether the process whose id is in the file is running. A container may leave a dead one unreaped. */
export function isAlive(pidFile) {
  const pid = Number(readFileSync(pidFile, 'utf8'));
  if (!pid) throw new Error(`${pidFile} holds no process id`);
  return familyOf([pid]).length > 0;
}
