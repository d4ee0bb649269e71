// Opens the database file, or says why it must not be used. Nothing here ever resets it.

import { statSync } from 'node:fs';
import Libsql from 'libsql';
import { UserError } from '../../model/errors.js';
import type { Logger } from '../../model/logger.js';
import { CLEAR_META, identityOf, type Meta, PUT_META, pendingMigrations, READ_META } from '../meta.js';
import { keepCopy } from './backup.js';
import { connect, type SqliteConnection } from './connection.js';
import { describeFault, faultOfCode } from './faults.js';
import { requireOwnLog, watchIdentity } from './identity.js';
import { MIGRATIONS } from './schema.js';

export const IN_MEMORY = ':memory:';
/** Reading every page of a larger file would delay the start. Its damage is reported when a query meets it. */
const MAX_CHECKED_BYTES = 64 * 2 ** 20;
/** 64 MiB. The writer checkpoints by itself only if large items fill the log before a background checkpoint is due. */
const MAX_LOG_PAGES = 16_384;

export type DatabaseFile = ReturnType<typeof openFile>;

export function openFile(path: string, keyFingerprint: string, log: Logger, keyFile?: string) {
  const opened: { close(): void }[] = [];
  let watch: ReturnType<typeof watchIdentity> | undefined;
  const fault = () => watch?.fault();
  function close(): void {
    // Closing a connection moves its log into the file, which may now be another database. So close only the lock.
    const closing = fault() ? opened.splice(0, 1) : [...opened.splice(0).reverse(), watch];
    for (const each of closing) each?.close();
  }
  try {
    if (path !== IN_MEMORY) {
      // The kernel holds this lock, so it ends with the process however that dies.
      const lock = new Libsql(`${path}.lock`);
      opened.push(lock);
      lock.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
      requireOwnLog(path);
    }
    const connection = connect(path);
    opened.push(connection.native);
    if (path !== IN_MEMORY) checkPages(connection, path);
    // A commit reaches the kernel but waits for no disk. A power cut may lose the last ones, and corrupts nothing.
    connection.native.exec(`
      PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
      PRAGMA wal_autocheckpoint = ${MAX_LOG_PAGES}; PRAGMA journal_size_limit = ${MAX_LOG_PAGES * 4096}`);
    const meta = readMeta(connection);
    const pending = pendingMigrations(MIGRATIONS, meta, keyFingerprint, `the database ${path}`);
    if (meta && pending.length > 0) {
      const copy = `${path}.schema-${meta.version}`;
      keepCopy(connection, copy);
      const advice = 'delete it once you do not need it';
      log.info({}, `upgrading the database. ${copy} is a copy for the earlier release: ${advice}`);
    }
    const identity = identityOf(meta);
    connection.transaction(() => {
      for (const sql of [...pending, CLEAR_META]) connection.native.exec(sql);
      connection.run(PUT_META, [MIGRATIONS.length, keyFingerprint, identity.instanceId]);
    });
    if (path !== IN_MEMORY) watch = watchIdentity(path, connection, keyFile);
    return { connection, identity, fault, sync: async () => watch?.sync(), close };
  } catch (error) {
    close();
    const advice = describeFault(error, path);
    throw advice ? new UserError(advice) : error;
  }
}

function checkPages({ query }: SqliteConnection, path: string): void {
  if (statSync(path).size > MAX_CHECKED_BYTES) return;
  const [result] = query<{ quick_check: string }>('SELECT quick_check FROM pragma_quick_check(1)');
  if (result?.quick_check !== 'ok') throw new UserError(faultOfCode(11, path));
}

function readMeta({ query }: SqliteConnection): Meta | undefined {
  const isNew = query(`SELECT name FROM sqlite_schema WHERE name = 'vitals_meta'`).length === 0;
  return isNew ? undefined : query<Meta>(READ_META)[0];
}
