// Runs and their sums, for a terminal and for a spreadsheet.

import { stringify } from 'csv-stringify/sync';
import { printable } from '../client/printable.js';
import { durationOf, shareText, successOf } from '../model/figures.js';
import type { RunGroupView, RunView } from '../model/runs.js';
import { RESULTS } from '../model/runs.js';
import { STATES } from '../model/states.js';
import { formatDuration } from '../model/time.js';
import { columns, dollars } from './columns.js';
import { pairList, SHORT_ID_DIGITS } from './session-table.js';

const cost = (usd: number | null) => (usd === null ? 'unknown' : dollars(usd));
const time = (ms: number | null) => (ms === null ? '-' : formatDuration(ms));
export const inUtc = (iso: string) => `${iso.slice(0, 10)} ${iso.slice(11, 19)}Z`;

const timeColumns = (times: object) =>
  Object.fromEntries(Object.entries(times).map(([kind, ms]) => [`${kind}_ms`, ms]));

export function runTable(runs: RunView[]): string {
  return columns([
    ['STARTED', 'ID', 'TRY', 'STATE', 'REASON', 'TOOK', 'COST', 'OWNER', 'LABELS'],
    ...runs.map((run) => [
      inUtc(run.started_at),
      run.id.slice(0, SHORT_ID_DIGITS),
      String(run.attempt),
      run.state,
      run.reason,
      time(durationOf(run)),
      cost(run.usage.cost_usd),
      run.owner ?? '-',
      pairList(run.labels) || '-',
    ]),
  ]).join('\n');
}

export function groupTable(by: string, groups: RunGroupView[]): string {
  return columns([
    [
      by.toUpperCase(),
      'RUNS',
      'SUCCESS',
      'VERIFIED',
      'UNVERIFIED',
      'FAILED',
      'COST',
      'P50',
      'P95',
      'WAITED',
      'FAILED CALLS',
    ],
    ...groups.map((group) => {
      const { key, runs, results, cost_usd, unknown_cost, duration_ms, time_ms, tool_calls, tool_failures } = group;
      return [
        key ?? '(none)',
        String(runs),
        shareText(successOf(group)),
        ...[results.verified, results.unverified, results.failed].map(String),
        cost(cost_usd) + (cost_usd !== null && unknown_cost > 0 ? ` + ${unknown_cost} unknown` : ''),
        time(duration_ms.p50),
        time(duration_ms.p95),
        time(time_ms.human_wait),
        `${tool_failures} of ${tool_calls}`,
      ];
    }),
  ]).join('\n');
}

export function runRecord(run: RunView): object {
  const { labels, checks, usage, context, signals, time_ms, tools, job_verdict, ...row } = run;
  const fields = {
    ...row,
    duration_ms: durationOf(run),
    cost_usd: usage.cost_usd,
    ...Object.fromEntries(
      Object.entries(usage.tokens).map(([type, count]) => [`${type}_tokens`, usage.cost_usd === null ? null : count]),
    ),
    checks: checks.map(({ name, status }) => `${name}=${status}`).join(' '),
    signals: signals.join(' '),
    ...timeColumns(time_ms),
    failed_tools: tools.flatMap(({ tool, failures }) => (failures > 0 ? tool : [])).join(' '),
    job_exit_code: job_verdict?.exit_code ?? null,
  };
  const named = Object.entries({ ...context, ...labels }).map(([name, value]) => [
    name in fields ? `label_${name}` : name,
    value,
  ]);
  return { ...fields, ...Object.fromEntries(named) };
}

export function groupRecord(by: string, group: RunGroupView): object {
  const { key, states, results, duration_ms, time_ms, ...sums } = group;
  const counts = Object.fromEntries(STATES.map((state) => [state, states[state] ?? 0]));
  const byResult = Object.fromEntries(RESULTS.map((result) => [`result_${result}`, results[result]]));
  const fields = {
    ...sums,
    success: successOf(group),
    p50_ms: duration_ms.p50,
    p95_ms: duration_ms.p95,
    ...counts,
    ...byResult,
    ...timeColumns(time_ms),
  };
  return { [by in fields ? `label_${by}` : by]: key, ...fields };
}

/** An unknown value is an empty cell. A semicolon is quoted, because some spreadsheets split cells at it. */
export function csvOf(records: object[]): string {
  return stringify(records, {
    header: true,
    columns: [...new Set(records.flatMap(Object.keys))],
    escape_formulas: true,
    quoted_match: ';',
    cast: { boolean: String, string: printable },
  });
}
