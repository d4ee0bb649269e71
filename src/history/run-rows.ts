// A run as a row. The values that a filter or a summary needs have their own short columns.

import { ownJobId } from '../model/jobs.js';
import { ownershipText } from '../model/ownership.js';
import type { RunUpdate, RunView } from '../model/runs.js';
import { STATES } from '../model/states.js';

export const DAY_MS = 86_400_000;
export const RUN_KEY = 'started_at, session, attempt';
export const RUN_FIELDS = 'heard_at, state, version, whose, facts, models, body';

/** A change to a run of a finished day clears that day's sums, and cancels any summing in progress. */
export const CLAIM_DAY = `
  INSERT INTO vitals_run_days VALUES ($1, $2, '') ON CONFLICT (began_at) DO UPDATE SET claim = $2, kinds = ''`;

export const dayOf = (time: number) => Math.floor(time / DAY_MS) * DAY_MS;

/** Sorted, because each day takes a lock. */
export function pastDaysOf(rows: Iterable<RunRow>, now: number): number[] {
  const days = new Set(Array.from(rows, ([startedAt]) => dayOf(startedAt)));
  return [...days].filter((day) => day < dayOf(now)).sort((a, b) => a - b);
}

/** `state` is an index into `STATES`. The JSON columns are the rest of `RUN_FIELDS`. */
export type RunRow = [
  startedAt: number,
  session: string,
  attempt: number,
  heardAt: number,
  state: number,
  ...json: string[],
];

export interface FoundRun {
  started_at: number;
  session: string;
  attempt: number;
  version: string;
  whose: string;
  body: string;
}

export function runRow({ run, costByModel, heardAt }: RunUpdate): RunRow {
  const { id, attempt, started_at, owner, labels, claude_code_version, ...body } = run;
  const startedAt = Date.parse(started_at);
  const state = STATES.indexOf(run.state);
  const durationMs = run.ended_at === null ? null : Date.parse(run.ended_at) - startedAt;
  const costs = Object.values(costByModel).map((cost) => Number(cost.toFixed(9)));
  return [
    startedAt,
    id,
    attempt,
    Math.floor(heardAt),
    state,
    JSON.stringify(claude_code_version),
    ownershipText({ owner, labels }),
    JSON.stringify([run.usage.cost_usd, durationMs, ...costs]),
    JSON.stringify(Object.keys(costByModel)),
    JSON.stringify(body),
  ];
}

export function runOf({ started_at, session, attempt, version, whose, body }: FoundRun): RunView {
  const { owner = null, ...labels } = JSON.parse(whose);
  const start = { id: session, attempt, started_at: new Date(started_at).toISOString() };
  // A run that an earlier release stored has neither.
  const defaults = { job: ownJobId(session, attempt), context: {} };
  return { ...start, ...defaults, ...JSON.parse(body), owner, labels, claude_code_version: JSON.parse(version) };
}

/** A later row replaces an earlier one of the same run. A demo run has no row. */
export function addRunRows(rows: Map<string, RunRow>, changed: RunUpdate[]): void {
  for (const update of changed) {
    if (!update.demo) rows.set(`${update.run.id} ${update.run.attempt} ${update.run.started_at}`, runRow(update));
  }
}
