import Libsql from 'libsql';
import type { Parameter } from '../database.js';

type Value = Parameter | null;

export interface Connection {
  native: Libsql.Database;
  transaction<T>(work: () => T): T;
  /** Returns how many rows it changed. */
  run(sql: string, values: readonly Value[]): number;
  writes(): number;
  text(sql: string, values: readonly Value[]): string | null;
  query<T>(sql: string, values?: readonly Value[]): T[];
}

/** Takes statements in PostgreSQL's dialect. With one writer, its row locks have nothing to do here. */
function translate(sql: string): string {
  // Every other part is outside a string.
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

const bind = (values: readonly Value[]) =>
  values.map((value) => (Array.isArray(value) ? JSON.stringify(value) : value));

export function connect(path: string): Connection {
  const native = new Libsql(path);
  /** Keyed by our own SQL, of which there is a fixed amount. */
  const statements = new Map<string, Libsql.Statement<unknown[]>>();
  let writes = 0;

  function prepared(sql: string, rewrite = (text: string) => text): Libsql.Statement<unknown[]> {
    const statement = statements.get(sql) ?? native.prepare(rewrite(translate(sql)));
    statements.set(sql, statement);
    return statement;
  }

  /** libsql's `all` holds a kilobyte until a full garbage collection, which an idle process never has. `get` holds none. */
  function asOneRow(select: string): string {
    const fields = native.prepare(select).columns();
    return `SELECT json_group_array(json_object(${fields.map(({ name }) => `'${name}', ${name}`)})) AS rows FROM (${select})`;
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
    text: (sql, values) => (prepared(sql).raw().get(bind(values)) as [string | null])[0],
    query<T>(sql: string, values: readonly Value[] = []): T[] {
      if (!/^\s*SELECT/.test(sql)) return transaction(() => prepared(sql).all(bind(values)) as T[]);
      return JSON.parse((prepared(sql, asOneRow).get(bind(values)) as { rows: string }).rows);
    },
  };
}
