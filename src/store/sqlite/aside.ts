// Long reads run on a second connection. Only its `exec` works on another thread, and that takes no parameters and
// returns no rows. So the values go into the statement as literals, and the result into a temporary table.

import { dirname } from 'node:path';
import LibsqlAsync from 'libsql/promise';
import pLimit from 'p-limit';
import type { Parameter } from '../../model/sql.js';
import type { SqliteConnection } from './connection.js';

/** An open connection holds its page cache. */
const IDLE_MS = 5000;

/** In hex, no text can end its literal. */
function literal(value: Parameter | undefined): string {
  if (typeof value === 'number') return `(${value})`;
  return `CAST(x'${Buffer.from(typeof value === 'string' ? value : JSON.stringify(value)).toString('hex')}' AS TEXT)`;
}

export function createAside(path: string, { asOneRow }: SqliteConnection) {
  const inTurn = pLimit(1);
  let connection: InstanceType<typeof LibsqlAsync> | undefined;
  let idle: NodeJS.Timeout | undefined;

  function close(): void {
    clearTimeout(idle);
    connection?.close();
    connection = undefined;
  }

  async function read(sql: string, values: Parameter[]): Promise<string> {
    clearTimeout(idle);
    if (!connection) {
      connection = new LibsqlAsync(path, {});
      // A large sort then goes beside the database, which may be the only folder that we can write.
      await connection.exec(
        `PRAGMA temp_store = FILE; PRAGMA temp_store_directory = '${dirname(path).replaceAll("'", "''")}'`,
      );
    }
    try {
      const select = asOneRow(sql).replace(/\?(\d+)/g, (_, number) => literal(values[number - 1]));
      await connection.exec(`DROP TABLE IF EXISTS temp.result; CREATE TEMP TABLE result AS ${select}`);
      const [bytes] = (await (await connection.prepare('SELECT * FROM temp.result')).raw().get()) as [Buffer];
      return Buffer.from(bytes).toString();
    } finally {
      idle = setTimeout(close, IDLE_MS).unref();
    }
  }

  return {
    query: async <T>(sql: string, values: Parameter[]): Promise<T[]> => JSON.parse(await inTurn(read, sql, values)),
    close: () => inTurn(close),
  };
}
