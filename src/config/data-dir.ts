import { randomBytes } from 'node:crypto';
import { chmodSync, existsSync, linkSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { codeOf, UserError } from '../model/errors.js';
import type { Settings } from './schema.js';

export const DATABASE_FILE = 'vitals.db';
export const KEY_FILE = 'hash.key';
/** The file holds the key as hex, and that text is the key, so it can be moved to VITALS_HASH_KEY. */
const KEY_BYTES = 32;

export interface Storage {
  location: { sqlite: string; keyFile?: string } | { postgres: string };
  key: string;
}

export function defaultDataDir(env: NodeJS.ProcessEnv): string {
  const home = env.HOME || homedir();
  const byPlatform: Partial<Record<NodeJS.Platform, string>> = {
    darwin: join(home, 'Library', 'Application Support'),
    win32: env.LOCALAPPDATA,
  };
  const state = [env.XDG_STATE_HOME, byPlatform[process.platform]].find((dir) => dir && isAbsolute(dir));
  return join(state ?? join(home, '.local', 'state'), 'claude-vitals');
}

/** Finds the database and its hash key. It creates the directory and the key on first use. */
export function prepareStorage(settings: Settings, env: NodeJS.ProcessEnv): Storage {
  if (settings.database_url !== undefined) {
    if (settings.hash_key !== undefined)
      return { location: { postgres: settings.database_url }, key: settings.hash_key };
    throw new UserError(
      'VITALS_DATABASE_URL needs VITALS_HASH_KEY, the same on every replica. Make one with: openssl rand -hex 32',
    );
  }
  const dir = settings.data_dir ?? defaultDataDir(env);
  try {
    makePrivate(dir);
    const key = settings.hash_key ?? keyIn(dir);
    const sqlite = join(dir, DATABASE_FILE);
    // SQLite would make the file readable by all. Its journal inherits this mode.
    if (!existsSync(sqlite)) writeFileSync(sqlite, '', { mode: 0o600, flag: 'a' });
    return { location: settings.hash_key ? { sqlite } : { sqlite, keyFile: join(dir, KEY_FILE) }, key };
  } catch (error) {
    if (error instanceof UserError) throw error;
    const code = codeOf(error);
    throw new UserError(`cannot use the data directory ${dir} (${code}). Set VITALS_DATA_DIR to a writable directory.`);
  }
}

function makePrivate(dir: string): void {
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  // Leave the mode of a directory that holds other files.
  if (readdirSync(dir).length > 0) return;
  try {
    chmodSync(dir, 0o700);
  } catch (error) {
    // A mounted volume belongs to root.
    if (codeOf(error) !== 'EPERM') throw error;
  }
}

function keyIn(dir: string): string {
  const file = join(dir, KEY_FILE);
  const advice = `Restore it, give the key in VITALS_HASH_KEY, or move ${dir} aside to start afresh.`;
  if (!existsSync(file)) {
    if (existsSync(join(dir, DATABASE_FILE)))
      throw new UserError(`the database's hash key ${file} is missing. ${advice}`);
    createKey(file);
  }
  const key = readFileSync(file, 'utf8').trim();
  if (!new RegExp(`^[\\da-f]{${KEY_BYTES * 2}}$`).test(key))
    throw new UserError(`the hash key ${file} is damaged. ${advice}`);
  return key;
}

/** A link appears whole or not at all, and never replaces the key of a sidecar that started just before. */
export function createKey(file: string): void {
  const draft = `${file}.${process.pid}`;
  try {
    writeFileSync(draft, `${randomBytes(KEY_BYTES).toString('hex')}\n`, { mode: 0o600, flush: true });
    linkSync(draft, file);
  } catch (error) {
    if (!existsSync(file)) throw error;
  } finally {
    rmSync(draft, { force: true });
  }
}

/** The folder for `init` and `hook`. It is not beside Claude Code's settings, which people sync and publish. */
export function clientDir(): string {
  return `${defaultDataDir(process.env)}-client`;
}
