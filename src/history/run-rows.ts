// A run as rows of three tables:
// - vitals_runs has the run itself, and what a list filters by.
// - vitals_run_figures has what a summary adds up: one row for the run, and one for each of its models and tools. Its
//   key is in the order of the summary's groups, so that the database sums it with no sort.
// - vitals_run_tags has the labels, the owner, the version and the repository. Runs that agree in them share a `whose`.

import { hash } from 'node:crypto';
import { durationOf } from '../model/figures.js';
import { RESERVED_LABELS } from '../model/labels.js';
import type { RunUpdate } from '../model/runs.js';
import { RESULTS } from '../model/runs.js';
import type { Signal } from '../model/states.js';
import { SIGNALS, STATES } from '../model/states.js';

export const DAY_MS = 86_400_000;
export const dayOf = (time: number) => Math.floor(time / DAY_MS);

/** These numbers are stored. */
export const PART = { run: 0, model: 1, tool: 2 };
export const signalBit = (signal: Signal) => 2 ** SIGNALS.indexOf(signal);

/** PostgreSQL's text cannot hold NUL. */
export const storable = (text: string) => text.replaceAll('\0', '\ufffd');

const SHARED = {
  started_at: 'float8',
  slot: 'int',
  whose: 'bigint',
  result: 'int',
  state: 'int',
  reason: 'text',
  signals: 'int',
};
const FIGURES = {
  cost_usd: 'float8',
  duration_ms: 'float8',
  model_ms: 'float8',
  tool_ms: 'float8',
  wait_ms: 'float8',
  calls: 'int',
  failures: 'int',
};

/** Each table's columns, with their types in PostgreSQL. */
export const HISTORY_TABLES = {
  vitals_runs: { ...SHARED, session: 'text', attempt: 'int', heard_at: 'float8', job: 'text', body: 'text' },
  vitals_run_figures: { ...SHARED, part: 'int', day: 'int', name: 'text', ...FIGURES },
  vitals_run_tags: { day: 'int', name: 'text', whose: 'bigint', value: 'text' },
};

export type HistoryTable = keyof typeof HISTORY_TABLES;
export type RunRows = { [Table in HistoryTable]: (string | number | null)[][] };

/** The rows' values are in the order of `HISTORY_TABLES`. */
export function rowsOfRun({ run, costByModel, heardAt }: Pick<RunUpdate, 'run' | 'costByModel' | 'heardAt'>): RunRows {
  const { id, attempt, owner, labels, context, usage, time_ms, tools } = run;
  const startedAt = Date.parse(run.started_at);
  const day = dayOf(startedAt);
  // A run of an earlier release may have a label with a field's name.
  const named = Object.entries(labels).filter(([name]) => !RESERVED_LABELS.includes(name));
  const fields = Object.entries({
    owner,
    version: run.claude_code_version,
    repository: context['vcs.repository.name'],
  });
  const tags = [...named.sort(), ...fields].filter((tag): tag is [string, string] => !!tag[1]);
  const whose = String(hash('sha256', JSON.stringify(tags), 'buffer').readBigInt64BE());
  // With the start, this identifies the run in fewer bytes than its id.
  const slot = hash('sha256', `${id} ${attempt}`, 'buffer').readInt32BE();
  const signals = run.signals.reduce((bits, signal) => bits | signalBit(signal), 0);
  const shared = [startedAt, slot, whose, RESULTS.indexOf(run.result), STATES.indexOf(run.state), run.reason, signals];

  const times = [durationOf(run), time_ms.model, time_ms.tool, time_ms.human_wait];
  function figures(part: number, name: string, costUsd = usage.cost_usd, own = tools) {
    const sum = (field: 'calls' | 'failures') => own.reduce((total, tool) => total + tool[field], 0);
    return [...shared, part, day, name, costUsd, ...times, sum('calls'), sum('failures')];
  }
  const models = Object.entries(costByModel).map(([model, cost]) => figures(PART.model, model, cost));
  return {
    vitals_runs: [[...shared, id, attempt, Math.floor(heardAt), run.job, JSON.stringify(run)]],
    vitals_run_figures: [
      figures(PART.run, ''),
      ...(models.length > 0 ? models : [figures(PART.model, '')]),
      ...tools.map((each) => figures(PART.tool, each.tool, usage.cost_usd, [each])),
    ],
    vitals_run_tags: tags.map(([name, value]) => [day, name, whose, storable(value)]),
  };
}

/** A later update replaces an earlier one of the same run. A demo run has no rows. */
export function addRunUpdates(latest: Map<string, RunUpdate>, updates: RunUpdate[]): void {
  for (const update of updates)
    if (!update.demo) latest.set(`${update.run.id} ${update.run.attempt} ${update.run.started_at}`, update);
}
