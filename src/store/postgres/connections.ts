import pg from 'pg';
import { StoreUnavailable } from '../../model/errors.js';
import type { Logger } from '../../model/logger.js';

/** A dead database must cost a hook less than its own timeout of about five seconds. */
const CONNECT_TIMEOUT_MS = 2000;
const QUERY_TIMEOUT_MS = 3500;
/** One for each queue being drained, and the rest for reads and timers. */
const POOL_SIZE = 8;
/** Shorter than the server's `idle_session_timeout`, so that we close first. */
const IDLE_MS = 45_000;
/** An outage fails every request, so it is logged only this often. */
const LOG_EVERY_MS = 10_000;

// A frozen replica loses its row locks before the others' statements time out, and its other locks within a minute.
// The planner's choices must hold for tables that were empty when a statement was prepared.
const SETTINGS = `
  SET idle_in_transaction_session_timeout = '2s'; SET statement_timeout = '3s'; SET idle_session_timeout = '60s';
  SET default_transaction_isolation = 'read committed'; SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
  SET max_parallel_workers_per_gather = 0`;
// Otherwise each commit is planned again, which costs more than running it.
const PLAN_ONCE = 'SET plan_cache_mode = force_generic_plan';
// Claims, heartbeats and outbox deletions acknowledge nothing. If a crash undoes one, it is repeated.
const SKIP_DISK_WAIT = 'SET synchronous_commit = off';
/** For a write outside the group commits that is acknowledged to a sender. */
export const BEGIN_DURABLE = 'BEGIN; SET LOCAL synchronous_commit TO DEFAULT';

/** Statements that are sent without waiting for one another share a round trip. */
export type SendSql = <T>(sql: string, parameters?: readonly unknown[]) => Promise<T[]>;
export type Connections = ReturnType<typeof createConnections>;

export function clientConfig(url: string): pg.ClientConfig {
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  // To `psql` this means the usual authorities. The driver would look for a file of that name.
  const connectionString = url.replace(/(?<=[?&])sslrootcert=system(?=&|$)/, 'sslmode=verify-full');
  const enableChannelBinding = /[?&]channel_binding=prefer/.test(url);
  return {
    connectionString,
    enableChannelBinding,
    application_name: 'claude-vitals',
    keepAlive: true,
    pipeline: true,
    types,
  };
}

/** Only the cause, because the driver's errors can carry the whole connection, with its password. */
export function causeOf(error: unknown): string {
  const { message, code } = error as NodeJS.ErrnoException;
  if (code === 'ERR_INVALID_URL') return 'it is not a valid URL. Percent-encode any /, #, ? or % in the password';
  if (/CERT|SIGNATURE/.test(code ?? '')) {
    // Unlike psql, the driver checks the certificate under sslmode=require too.
    return `${message}. Name its issuer with sslrootcert=FILE in the URL, or encrypt without checking with sslmode=no-verify`;
  }
  return message || code || 'unknown error';
}

export function createConnections(url: string, log: Logger) {
  const config = { ...clientConfig(url), connectionTimeoutMillis: CONNECT_TIMEOUT_MS, query_timeout: QUERY_TIMEOUT_MS };
  /** Keyed by our own SQL, so its size is bounded. */
  const names = new Map<string, string>();
  let loggedAt = Number.NEGATIVE_INFINITY;

  function unavailable(error: unknown): StoreUnavailable {
    if (performance.now() - loggedAt > LOG_EVERY_MS) {
      loggedAt = performance.now();
      log.error({ cause: causeOf(error) }, 'PostgreSQL is unavailable');
    }
    return new StoreUnavailable('the database is unavailable');
  }

  function fail(error: unknown): never {
    throw unavailable(error);
  }

  function senderOn(client: pg.Client, isPrepared = true): SendSql {
    const { stream } = client.connection;
    return async (text, values) => {
      // The statements of one tick leave in one write, which wakes the server once.
      if (stream.writableCorked === 0) {
        stream.cork();
        process.nextTick(() => stream.uncork());
      }
      if (isPrepared && values && !names.has(text)) names.set(text, `vitals_${names.size}`);
      const result = await client.query({ text, name: names.get(text), values: values && [...values] }).catch(fail);
      // In the old heap, the driver's list would keep every row until a full collection. A text with several statements
      // has no `rows`.
      return result.rows?.splice(0);
    };
  }

  function setUp(client: pg.Client, settings = SETTINGS): void {
    // After closing, the driver waits for the server to hang up, which a lost node never does.
    const { stream } = client.connection;
    stream.once('finish', () => stream.destroy());
    // Without a listener, a connection that breaks between two statements would end the process.
    client.on('error', unavailable);
    client.query(settings).catch(unavailable);
  }

  function createPool(max: number, settings: string, isPrepared = true) {
    const pool = new pg.Pool({ ...config, max, idleTimeoutMillis: IDLE_MS });
    pool.on('connect', (client) => setUp(client, settings)).on('error', unavailable);
    /** A connection on which anything failed is closed, which ends its transaction and frees its locks. */
    async function using<T>(work: (send: SendSql) => Promise<T>): Promise<T> {
      const client = await pool.connect().catch(fail);
      try {
        const result = await work(senderOn(client, isPrepared));
        client.release();
        return result;
      } catch (error) {
        client.release(true);
        throw error;
      }
    }
    return { using, close: () => pool.end() };
  }
  const general = createPool(POOL_SIZE, `${SETTINGS}; ${SKIP_DISK_WAIT}`);
  const writer = createPool(1, `${SETTINGS}; ${PLAN_ONCE}`);
  // A question about the history is put together from its filters, so it is planned anew and not kept.
  const aside = createPool(3, SETTINGS, false);

  return {
    using: general.using,
    /** Group commits have their own connection, so that a flood of reads cannot keep a hook waiting. */
    usingWriter: writer.using,
    query: ((sql, parameters = []) => general.using((send) => send(sql, parameters))) as SendSql,
    queryAside: ((sql, parameters = []) => aside.using((send) => send(sql, parameters))) as SendSql,
    /** A connection outside the pool, for locks and listeners that must last. */
    async dedicated(): Promise<{ client: pg.Client; send: SendSql }> {
      const client = new pg.Client(config);
      await client.connect().catch(fail);
      setUp(client);
      return { client, send: senderOn(client) };
    },
    close: () => Promise.all([general.close(), writer.close(), aside.close()]),
  };
}
