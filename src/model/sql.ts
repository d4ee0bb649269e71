export type Parameter = string | number | readonly (string | number)[];

/** Runs statements in PostgreSQL's dialect, on either database. Each statement is its own transaction. */
export interface Sql {
  /** Other processes write to the database too. */
  readonly shared: boolean;
  /**
   * Write `= ANY(ARRAY(SELECT …))` and not `IN (SELECT …)`. PostgreSQL plans the latter as a join, which reads the
   * whole table when the statistics say that it is empty.
   */
  query<T>(sql: string, parameters?: Parameter[]): Promise<T[]>;
  /** For a `SELECT` that may take long. SQLite runs it on another thread, so that no hook waits for it. */
  queryAside<T>(sql: string, parameters: Parameter[]): Promise<T[]>;
  /** For a statement that selects one text, which SQLite returns without the cost of rows. */
  text(sql: string, parameters: Parameter[]): Promise<string | null>;
  /** Resolves to the number of rows changed. */
  change(sql: string, parameters: Parameter[]): Promise<number>;
}
