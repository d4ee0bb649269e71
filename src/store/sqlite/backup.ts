import Libsql from 'libsql';
import { UserError } from '../../model/errors.js';
import { connect } from './connection.js';
import { describeFault } from './faults.js';
import { requireOwnLog } from './identity.js';

/** A sidecar that is starting or stopping holds the database for a moment. */
const BUSY_TIMEOUT_MS = 10_000;

/** Copies one consistent moment of the database, without holding up its writer. Returns how many sessions that has. */
export function copyDatabase(from: string, to: string): number {
  requireOwnLog(from);
  let source: Libsql.Database | undefined;
  try {
    source = new Libsql(from);
    source.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
    source.prepare('VACUUM INTO ?').run([to]);
  } catch (error) {
    const fault = describeFault(error, `${from} or its copy`);
    throw fault ? new UserError(fault) : error;
  } finally {
    source?.close();
  }

  const { native, text } = connect(to);
  try {
    // No log belongs to the copy.
    native.exec('PRAGMA user_version = 0');
    if (text('SELECT quick_check FROM pragma_quick_check(1)', []) !== 'ok') throw new Error('it is corrupt');
    return Number(text('SELECT count(*) FROM vitals_sessions', []));
  } catch (error) {
    throw new UserError(`the copy of ${from} is of no use: ${(error as Error).message}`);
  } finally {
    native.close();
  }
}
