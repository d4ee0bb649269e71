import type { HistoryTable, RunRows } from '../../history/run-rows.js';
import { HISTORY_TABLES } from '../../history/run-rows.js';
import type { SendSql } from './connections.js';

function insert(table: HistoryTable, onConflict: string): string {
  const columns = Object.entries(HISTORY_TABLES[table]);
  const names = columns.map(([name]) => name);
  const arrays = columns.map(([, type], index) => `$${index + 1}::${type}[]`);
  const update = `DO UPDATE SET (${names}) = (${names.map((name) => `excluded.${name}`)})`;
  // In a fixed order, so that two replicas cannot wait for each other.
  return `INSERT INTO ${table} (${names}) SELECT * FROM unnest(${arrays}) ORDER BY 1, 2, 3
    ON CONFLICT ${onConflict ? `(${onConflict}) ${update}` : 'DO NOTHING'}`;
}

const PUT: Record<HistoryTable, string> = {
  vitals_runs: insert('vitals_runs', 'session, attempt, started_at'),
  vitals_run_figures: insert('vitals_run_figures', ''),
  vitals_run_tags: insert('vitals_run_tags', ''),
};
const FORGET_FIGURES = 'DELETE FROM vitals_run_figures WHERE started_at = ANY($1) AND slot + 0 = ANY($2)';

/** Sends the statements without waiting. */
export function sendRuns(send: SendSql, runs: RunRows[]): Promise<unknown>[] {
  function columnsOf(table: HistoryTable): unknown[][] {
    const rows = runs.flatMap((run) => run[table]);
    return Object.keys(HISTORY_TABLES[table]).map((_, index) => rows.map((row) => row[index]));
  }
  if (runs.length === 0) return [];
  return [
    send(PUT.vitals_runs, columnsOf('vitals_runs')),
    send(FORGET_FIGURES, columnsOf('vitals_runs').slice(0, 2)),
    send(PUT.vitals_run_figures, columnsOf('vitals_run_figures')),
    send(PUT.vitals_run_tags, columnsOf('vitals_run_tags')),
  ];
}
