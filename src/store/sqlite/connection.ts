import Libsql from 'libsql';
import type { Parameter } from '../../model/sql.js';

type SqlValue = Parameter | null;

export interface SqliteConnection {
  native: Libsql.Database;
  transaction<T>(work: () => T): T;
  /** Returns the number of rows changed. */
  run(sql: string, values: readonly SqlValue[]): number;
  writes(): number;
  /** The `SELECT` in SQLite's dialect, with all its rows as one JSON text. */
  asOneRow(select: string): string;
  text(sql: string, values: readonly SqlValue[]): string | null;
  query<T>(sql: string, values?: readonly SqlValue[]): T[];
}

/** Translates from PostgreSQL's dialect. SQLite has one writer, so row locks are dropped. */
function translate(sql: string): string {
  // The even parts are outside string literals.
  const parts = sql.split("'");
  return parts.map((part, index) => (index % 2 === 0 ? translateCode(part) : part)).join("'");
}

function translateCode(sql: string): string {
  return sql
    .replaceAll(/= ANY\((\$\d+)\)/g, 'IN (SELECT value FROM json_each($1))')
    .replaceAll('= ANY(ARRAY(', 'IN (SELECT * FROM (')
    .replaceAll(/FOR UPDATE( SKIP LOCKED)?/g, '')
    .replaceAll('strpos(', 'instr(')
    .replaceAll('$', '?');
}

// libsql aborts the process on text that is not UTF-8, which one flipped bit can cause. So all text is read as bytes.
const asBytes = (select: string) => `SELECT CAST((${select}) AS BLOB)`;
const asJson = (names: string[]) =>
  `json_object(${names.map((name) => `'${name}', iif(typeof(${name}) = 'blob', CAST(${name} AS TEXT), ${name})`)})`;
const returningBytes = (sql: string) =>
  sql.replace(/(?<=RETURNING ).*$/, (names) => `CAST(${asJson(names.split(', '))} AS BLOB) AS bytes`);

const bind = (values: readonly SqlValue[]) =>
  values.map((value) => (Array.isArray(value) ? JSON.stringify(value) : value));

export function connect(path: string): SqliteConnection {
  const native = new Libsql(path);
  /** Keyed by our own SQL, so its size is bounded. */
  const statements = new Map<string, Libsql.Statement<unknown[]>>();
  let writes = 0;

  function prepared(sql: string, rewrite = (text: string) => text): Libsql.Statement<unknown[]> {
    const statement = statements.get(sql) ?? native.prepare(rewrite(translate(sql)));
    statements.set(sql, statement);
    return statement;
  }

  /**
   * libsql's `all` holds a kilobyte until a full garbage collection, which an idle process never runs. `get` does not.
   */
  function asOneRow(select: string): string {
    const columns = native.prepare(select).columns();
    const names = columns.map(({ name }) => name);
    return asBytes(`SELECT json_group_array(${asJson(names)}) FROM (${select})`);
  }

  function text(sql: string, values: readonly SqlValue[], rewrite = asBytes): string | null {
    return (prepared(sql, rewrite).raw().get(bind(values)) as [Buffer | null])[0]?.toString() ?? null;
  }

  function transaction<T>(work: () => T): T {
    if (native.inTransaction) return work();
    native.exec('BEGIN IMMEDIATE');
    try {
      const result = work();
      native.exec('COMMIT');
      return result;
    } catch (error) {
      // After a full disk SQLite may have rolled back already.
      if (native.inTransaction) native.exec('ROLLBACK');
      throw error;
    }
  }

  return {
    native,
    transaction,
    run(sql, values) {
      writes++;
      return prepared(sql).run(bind(values)).changes;
    },
    writes: () => writes,
    asOneRow: (select) => asOneRow(translate(select)),
    text,
    query<T>(sql: string, values: readonly SqlValue[] = []): T[] {
      if (/^\s*SELECT/.test(sql)) return JSON.parse(text(sql, values, asOneRow) ?? '[]');
      const rows = transaction(() => prepared(sql, returningBytes).all(bind(values)) as { bytes: ArrayBuffer }[]);
      return rows.map(({ bytes }) => JSON.parse(Buffer.from(bytes).toString()));
    },
  };
}
