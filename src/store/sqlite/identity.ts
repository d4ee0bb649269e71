// SQLite keeps writing to a deleted file, and applies any log that it finds to any database that it finds. So each
// start puts a random stamp in the database's header, and records it in a file beside the log.

import { randomInt } from 'node:crypto';
import { closeSync, existsSync, fdatasync, openSync, readFileSync, readSync, statSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { codeOf, UserError } from '../../model/errors.js';
import type { SqliteConnection } from './connection.js';

/** Where the header keeps `PRAGMA user_version`. */
const STAMP_OFFSET = 60;
const header = Buffer.alloc(4);

function stampIn(descriptor: number): number {
  readSync(descriptor, header.fill(0), 0, 4, STAMP_OFFSET);
  return header.readInt32BE();
}

const statOf = (path: string) => statSync(path, { throwIfNoEntry: false });

/** Call it before SQLite opens the file, because closing any descriptor of the file drops the process's locks. */
export function requireOwnLog(path: string): void {
  if (!statOf(path)?.size || !statOf(`${path}-wal`)?.size || !existsSync(`${path}.stamp`)) return;
  const stamps = readFileSync(`${path}.stamp`, 'utf8').match(/\d+/g)?.map(Number);
  const descriptor = openSync(path, 'r');
  const found = stampIn(descriptor);
  closeSync(descriptor);
  if (!stamps || stamps.includes(found)) return;
  throw new UserError(
    `the database ${path} was replaced or damaged, and ${path}-wal is the log of the earlier one. If you have restored a backup, delete that log`,
  );
}

/** Stamps the open database. It also watches `keyFile`, without which no later start can read a session. */
export function watchIdentity(path: string, { native }: SqliteConnection, keyFile?: string) {
  const descriptor = openSync(path, 'r');
  const stamp = randomInt(1, 2 ** 31);
  // The stamp reaches the header at a checkpoint, which a running backup can delay.
  let accepted = [stamp, stampIn(descriptor)];
  const note = () => writeFileSync(`${path}.stamp`, `${accepted.join(' ')}\n`, { mode: 0o600, flush: true });
  note();
  native.exec(`PRAGMA user_version = ${stamp}; PRAGMA wal_checkpoint(PASSIVE)`);
  const [inode, logInode] = [statOf(path)?.ino, statOf(`${path}-wal`)?.ino];
  let size = 0;

  function missing(): string | undefined {
    const [file, found] = [statOf(path), stampIn(descriptor)];
    if (!file || file.ino !== inode || file.size < size || !accepted.includes(found)) return path;
    if (statOf(`${path}-wal`)?.ino !== logInode) return `${path}-wal`;
    if (keyFile !== undefined && !existsSync(keyFile)) return keyFile;
    size = file.size;
    if (found === stamp && accepted.length > 1) {
      accepted = [stamp];
      note();
    }
    return undefined;
  }

  missing();
  return {
    /** Why a write would be lost at the next start. Undefined if it would not. */
    fault(): string | undefined {
      try {
        const file = missing();
        return file && `${file} was deleted or replaced while in use. Put it back, or restart the sidecar`;
      } catch (error) {
        return `the database ${path} cannot be found (${codeOf(error)})`;
      }
    },
    /** Waits on another thread for the disk. It uses this descriptor, because closing another would drop the locks. */
    sync: () => promisify(fdatasync)(descriptor),
    close: () => closeSync(descriptor),
  };
}
