import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { DATABASE_FILE, defaultDataDir, KEY_FILE } from '../config/data-dir.js';
import { UserError } from '../model/errors.js';
import { copyDatabase } from '../store/sqlite/backup.js';
import { createCommand } from './command.js';
import { parseWithSettings } from './setting-flags.js';

export async function main(args: string[]): Promise<void> {
  const command = createCommand('backup', 'Copy the data directory. The sidecar may be running.');
  command.argument('<directory>', 'a new directory, which becomes a data directory of its own');
  const settings = await parseWithSettings(command, ['data_dir'], args);
  if (settings.database_url !== undefined) {
    const dump = 'pg_dump --format=custom --file=vitals.dump "$VITALS_DATABASE_URL"';
    throw new UserError(`the sessions are in PostgreSQL. Back them up with: ${dump}, and keep VITALS_HASH_KEY`);
  }
  const [from, to] = [settings.data_dir ?? defaultDataDir(process.env), resolve(command.args[0] ?? '')];
  if (!existsSync(join(from, DATABASE_FILE))) {
    throw new UserError(`there is no ${DATABASE_FILE} in ${from}. Give the sidecar's data directory with --data-dir`);
  }
  const sessions = backUp(from, to);
  console.log(`Backed up ${sessions} session${sessions === 1 ? '' : 's'} to ${to}.`);
  if (!existsSync(join(to, KEY_FILE))) console.log('It holds no hash key: keep VITALS_HASH_KEY with it.');
  console.log(`To restore: stop the sidecar, move ${from} aside, and copy this directory to its place.`);
}

/** The backup appears whole or not at all. */
function backUp(from: string, to: string): number {
  let draft: string | undefined;
  try {
    if (existsSync(to) && readdirSync(to).length > 0) throw new UserError(`${to} is not empty. Name a new directory`);
    mkdirSync(dirname(to), { recursive: true });
    draft = mkdtempSync(`${to}.partial-`);
    const copy = join(draft, DATABASE_FILE);
    const sessions = copyDatabase(join(from, DATABASE_FILE), copy);
    if (existsSync(join(from, KEY_FILE))) {
      writeFileSync(join(draft, KEY_FILE), readFileSync(join(from, KEY_FILE)), { mode: 0o600, flush: true });
    }
    renameSync(draft, to);
    return sessions;
  } catch (error) {
    if (draft) rmSync(draft, { recursive: true, force: true });
    const { syscall, code, path = to } = error as NodeJS.ErrnoException;
    throw syscall ? new UserError(`cannot back up to a new directory ${to} (${code} on ${path})`) : error;
  }
}
