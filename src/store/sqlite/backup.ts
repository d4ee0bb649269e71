import { renameSync, rmSync, writeFileSync } from 'node:fs';
import Libsql from 'libsql';
import { UserError } from '../../model/errors.js';
import { connect, type SqliteConnection } from './connection.js';
import { describeFault } from './faults.js';
import { requireOwnLog } from './identity.js';

/** A sidecar that is starting or stopping holds the database for a moment. */
const BUSY_TIMEOUT_MS = 10_000;

/** Copies a consistent snapshot of the database without blocking its writer. Returns the number of sessions. */
export function copyDatabase(from: string, to: string): number {
  requireOwnLog(from);
  let source: Libsql.Database | undefined;
  try {
    source = new Libsql(from);
    source.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
    vacuumInto(source, to);
  } catch (error) {
    const fault = describeFault(error, `${from} or its copy`);
    throw fault ? new UserError(fault) : error;
  } finally {
    source?.close();
  }

  return finishCopy(from, to);
}

/** Keeps a copy from before a migration. The copy appears whole or not at all. */
export function keepCopy({ native }: SqliteConnection, to: string): void {
  const draft = `${to}.partial`;
  try {
    vacuumInto(native, draft);
    finishCopy('the database', draft);
    renameSync(draft, to);
  } finally {
    rmSync(draft, { force: true });
  }
}

function vacuumInto(source: Libsql.Database, to: string): void {
  // SQLite would make the file readable by all.
  writeFileSync(to, '', { mode: 0o600 });
  source.prepare('VACUUM INTO ?').run([to]);
}

/** Its last write waits for the disk. Returns the number of sessions. */
function finishCopy(from: string, to: string): number {
  const { native, text } = connect(to);
  try {
    // Clear the stamp, because no write-ahead log belongs to the copy.
    native.exec('PRAGMA user_version = 0');
    if (text('SELECT quick_check FROM pragma_quick_check(1)', []) !== 'ok') throw new Error('it is corrupt');
    return Number(text('SELECT count(*) FROM vitals_sessions', []));
  } catch (error) {
    throw new UserError(`the copy of ${from} is of no use: ${(error as Error).message}`);
  } finally {
    native.close();
  }
}
