import { causeOf, durationOf, successOf } from '../../model/figures.js';
import type { RunGroupView, RunView } from '../../model/runs.js';
import type { State } from '../../model/states.js';
import { tenantText, type WorkloadStatus, type WorkloadView } from '../../model/workloads.js';
import { ackButton } from '../ack.js';
import { type Child, h, table } from '../dom.js';
import { count, dollars, dotted, duration, percent, shortId, spaced } from '../format.js';
import { STATE_NAMES } from '../words.js';

/** Each status borrows a state's colour. */
const TONES: Record<WorkloadStatus, State> = {
  missed: 'failed',
  failing: 'failed',
  running: 'working',
  ok: 'complete',
  unknown: 'idle',
};
const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short', hourCycle: 'h23' });

const time = (iso: string | null) => (iso ? TIME.format(new Date(iso)) : '–');
const took = (ms: number | null) => (ms === null ? '–' : duration(ms));
const cost = (usd: number | null) => (usd === null ? 'unknown' : dollars(usd));
const badge = (tone: State, text: string) => h('span', { class: 'state', 'data-state': tone }, text);

function tableOr(headings: string[], rows: Child[][], empty: string): HTMLElement {
  const cells = rows.map((row) => row.map((cell) => h('td', {}, cell)));
  return rows.length > 0 ? table(headings, cells) : h('p', {}, empty);
}

export function workloadTable(workloads: WorkloadView[]): HTMLElement {
  const rows = workloads.map(
    ({ name, tenant, status, last_run, failures_in_a_row, schedule, next_due_at, ...more }) => [
      h('a', { href: `#${new URLSearchParams({ workload: name })}` }, dotted(name, tenantText(tenant))),
      badge(TONES[status], status),
      last_run ? `${STATE_NAMES[last_run.state]}, ${time(last_run.started_at)}` : '–',
      count(failures_in_a_row),
      schedule ? h('code', {}, `${schedule.cron} ${schedule.timezone}`) : '–',
      time(next_due_at),
      more.incident
        ? h(
            'span',
            {},
            `${spaced(causeOf(more.incident))} `,
            ackButton(`v1/incidents/${more.incident.id}`, `?until=${more.as_of}`),
          )
        : more.acknowledged && 'acknowledged',
    ],
  );
  const headings = ['Workload', 'Status', 'Last run', 'Failures in a row', 'Schedule', 'Next due', 'Incident'];
  return tableOr(headings, rows, 'No run has had the label "workload", and no schedule is declared.');
}

export function groupTable(by: string, groups: RunGroupView[]): HTMLElement {
  const rows = groups.map((group) => {
    const { key, runs, cost_usd, unknown_cost, duration_ms } = group;
    const unknown = cost_usd !== null && unknown_cost > 0 ? ` + ${count(unknown_cost)} unknown` : '';
    const figures = [count(runs), percent(successOf(group)), took(duration_ms.p50), took(duration_ms.p95)];
    return [key ?? '(none)', ...figures, cost(cost_usd) + unknown];
  });
  return tableOr([by, 'Runs', 'Success', 'Median', '95th percentile', 'Cost'], rows, 'No run matches.');
}

export function runTable(runs: RunView[]): HTMLElement {
  const rows = runs.map((run) => [
    time(run.started_at),
    h('a', { href: `./#session=${run.id}` }, h('code', {}, shortId(run.id)), run.attempt > 1 && ` try ${run.attempt}`),
    badge(run.state, STATE_NAMES[run.state]),
    spaced(run.reason),
    dotted(...Object.values(run.labels), run.owner),
    took(durationOf(run)),
    cost(run.usage.cost_usd),
  ]);
  return tableOr(['Began', 'Session', 'State', 'Reason', 'Whose', 'Took', 'Cost'], rows, 'No run matches.');
}
