import type { HistoryTable, RunRows } from '../../history/run-rows.js';
import { HISTORY_TABLES } from '../../history/run-rows.js';
import type { SqliteConnection } from './connection.js';

const insert = (verb: string, table: HistoryTable) => {
  const columns = Object.keys(HISTORY_TABLES[table]);
  return `${verb} INTO ${table} (${columns}) VALUES (${columns.map((_, index) => `$${index + 1}`)})`;
};
const PUT_RUN = insert('REPLACE', 'vitals_runs');
/** It leaves alone the two indexes whose keys are random, where each change costs a page. */
const UPDATE_RUN = `
  UPDATE vitals_runs SET whose = $3, result = $4, state = $5, reason = $6, signals = $7, heard_at = $10, body = $12
  WHERE started_at = $1 AND slot = $2 AND session = $8 AND attempt = $9 AND job || '' = $11`;
const PUT_FIGURES = insert('REPLACE', 'vitals_run_figures');
const PUT_TAG = insert('INSERT OR IGNORE', 'vitals_run_tags');
const FORGET_FIGURES = 'DELETE FROM vitals_run_figures WHERE started_at = $1 AND slot = $2';

export function putRun(
  { run }: SqliteConnection,
  { vitals_runs: [row = []], vitals_run_figures, vitals_run_tags }: RunRows,
): void {
  if (run(UPDATE_RUN, row) === 0) run(PUT_RUN, row);
  run(FORGET_FIGURES, row.slice(0, 2));
  for (const figures of vitals_run_figures) run(PUT_FIGURES, figures);
  // A run's tags are written together, so the first shows whether the rest are there.
  for (const tag of vitals_run_tags) if (run(PUT_TAG, tag) === 0) return;
}
