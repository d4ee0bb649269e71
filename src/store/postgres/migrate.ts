import pg from 'pg';
import { UserError } from '../../model/errors.js';
import { CLEAR_META, type Identity, identityOf, type Meta, PUT_META, pendingMigrations, READ_META } from '../meta.js';
import { causeOf, clientConfig } from './connections.js';
import { LOCKS } from './locks.js';
import { MIGRATIONS } from './schema.js';

/** The first with `idle_session_timeout`, which takes a frozen replica's locks away. */
const MIN_SERVER_VERSION = 14;
/** No hook waits for the start, so it can be more patient than a request. */
const CONNECT_TIMEOUT_MS = 10_000;
const WHERE = 'the database at VITALS_DATABASE_URL';

/** Replicas that start together take turns, and only the first finds work to do. */
export async function migrate(url: string, keyFingerprint: string): Promise<Identity> {
  let client: pg.Client | undefined;
  try {
    client = new pg.Client({ ...clientConfig(url), connectionTimeoutMillis: CONNECT_TIMEOUT_MS });
    // The running statement fails too, and reports the error.
    client.on('error', () => {});
    await client.connect();
    return await migrateOn(client, keyFingerprint);
  } catch (error) {
    throw error instanceof UserError ? error : new UserError(`cannot use ${WHERE}: ${causeOf(error)}`);
  } finally {
    await client?.end();
  }
}

async function migrateOn(client: pg.Client, keyFingerprint: string): Promise<Identity> {
  await client.query(`
    BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '10s';
    SELECT pg_advisory_xact_lock(${LOCKS.migration})`);
  const { rows } = await client.query(
    `SELECT current_setting('server_version_num')::int / 10000 AS version,
      current_setting('server_encoding') AS encoding, to_regclass('vitals_meta') IS NULL AS empty`,
  );
  if (rows[0].version < MIN_SERVER_VERSION) {
    throw new UserError(`${WHERE} is PostgreSQL ${rows[0].version}, and ${MIN_SERVER_VERSION} or later is needed`);
  }
  // Otherwise one non-Latin owner name would fail every request that shares its transaction.
  if (rows[0].encoding !== 'UTF8')
    throw new UserError(`${WHERE} has the encoding ${rows[0].encoding}, and UTF8 is needed`);
  const [meta] = rows[0].empty ? [] : (await client.query<Meta>(READ_META)).rows;
  for (const sql of pendingMigrations(MIGRATIONS, meta, keyFingerprint, WHERE)) await client.query(sql);
  const identity = identityOf(meta);
  await client.query(CLEAR_META);
  await client.query(PUT_META, [MIGRATIONS.length, keyFingerprint, identity.instanceId]);
  await client.query('COMMIT');
  return identity;
}
