import { durationOf, shareText, successOf } from '../../model/figures.js';
import type { RunGrade, RunGroupView, RunView } from '../../model/runs.js';
import type { State } from '../../model/states.js';
import type { WorkloadStatus, WorkloadView } from '../../model/workloads.js';
import type { Fields } from '../api.js';
import { flag, stateBadge } from '../badges.js';
import { type Child, h, table } from '../dom.js';
import { count, dollars, dotted, duration, moment, shortId, spaced, totalCost } from '../format.js';
import { ackOf, causeText, incidentOf, titleOfWorkload } from '../incidents.js';
import { STATE_NAMES } from '../words.js';
import { dayFilter, linkWith, panelLink } from './route.js';

/** Each status borrows a state's colour and shape. */
const TONES: Record<WorkloadStatus, State> = {
  missed: 'failed',
  failing: 'failed',
  running: 'working',
  ok: 'complete',
  unknown: 'idle',
};
const COUNTED: RunGrade[] = ['verified', 'unverified', 'failed'];
/** Past this, a page would be slow to draw and nobody would read it. */
const MAX_GROUPS = 500;

export const took = (ms: number | null) => (ms === null ? '–' : duration(ms));
export const costOfRun = ({ usage }: RunView) => (usage.cost_usd === null ? 'unknown' : dollars(usage.cost_usd));

export function runLink({ id, attempt, started_at }: RunView, text: string): HTMLElement {
  return h('a', { href: panelLink({ run: `${id}.${attempt}`, began: started_at }) }, text);
}

/** A run that its job failed must not look green. */
export function verdictOfRun({ state, reason, job_verdict }: RunView): { state: State; reason: string } {
  return job_verdict?.exit_code ? job_verdict : { state, reason };
}

export function workloadTable(workloads: WorkloadView[]): HTMLElement {
  if (workloads.length === 0) return h('p', {}, 'No run has had the label "workload", and no schedule is declared.');
  // By name, so that no row moves when its status does.
  const rows = workloads
    .toSorted((a, b) => titleOfWorkload(a).localeCompare(titleOfWorkload(b)))
    .map((workload) => {
      const { name, status, last_run, schedule, next_due_at } = workload;
      const incident = incidentOf(workload);
      return [
        h('a', { href: linkWith({ workload: name }), 'data-follow': 'figures' }, titleOfWorkload(workload)),
        stateBadge(TONES[status], status),
        last_run && runLink(last_run, `${STATE_NAMES[verdictOfRun(last_run).state]}, ${moment(last_run.started_at)}`),
        workload.failures_in_a_row > 0 && count(workload.failures_in_a_row),
        schedule && h('code', {}, `${schedule.cron} ${schedule.timezone}`),
        next_due_at && moment(next_due_at, schedule?.timezone),
        incident ? h('span', {}, `${causeText(incident, workload)} `, ackOf(workload)) : ackOf(workload),
      ];
    });
  return table(['Workload', 'Status', 'Last run', 'Failures in a row', 'Schedule', 'Next due', 'Incident'], rows);
}

/** `filter` selects the runs that are counted. It is absent for those that have no value to group by. */
function countLink(runs: number, filter: Fields | undefined, more?: Fields): Child {
  if (runs === 0 || !filter) return count(runs);
  return h('a', { href: linkWith({ ...filter, ...more }), 'data-follow': 'runs' }, count(runs));
}

export function resultCounts({ runs, results, time_ms }: RunGroupView): HTMLElement[] {
  const counts = COUNTED.map((result) => h('span', {}, countLink(results[result], { result }), ` ${result}`));
  const waited = h('span', {}, `${duration(time_ms.human_wait)} waiting for people`);
  return [h('span', {}, h('b', {}, count(runs)), runs === 1 ? ' run' : ' runs'), ...counts, waited];
}

export function groupTable(by: string, groups: RunGroupView[]): Child[] {
  const rows = groups.slice(0, MAX_GROUPS).map((group) => {
    const { key, runs, results, duration_ms, time_ms, tool_calls, tool_failures } = group;
    const filter = key === null ? undefined : by === 'day' ? dayFilter(key) : { [by]: key };
    return [
      key ?? '(none)',
      totalCost(group),
      shareText(successOf(group)),
      countLink(runs, filter),
      ...COUNTED.map((result) => countLink(results[result], filter, { result })),
      took(duration_ms.p50),
      took(duration_ms.p95),
      duration(time_ms.human_wait),
      `${count(tool_failures)} of ${count(tool_calls)}`,
    ];
  });
  const headings = [by, 'Cost', 'Success', 'Runs', ...COUNTED, 'Median', '95th percentile', 'Waited', 'Failed calls'];
  const cut = groups.length > MAX_GROUPS && `These are ${MAX_GROUPS} of ${count(groups.length)} groups. Add a filter.`;
  return [table(headings, rows), cut && h('p', {}, cut)];
}

export function runTable(runs: RunView[]): HTMLElement {
  const rows = runs.map((run) => [
    runLink(run, moment(run.started_at)),
    stateBadge(verdictOfRun(run).state),
    h('span', {}, `${spaced(verdictOfRun(run).reason)} `, ...run.signals.map((signal) => flag(signal))),
    dotted(...Object.values(run.labels), run.owner),
    h('code', {}, shortId(run.id), run.attempt > 1 && ` try ${run.attempt}`),
    took(durationOf(run)),
    costOfRun(run),
  ]);
  return table(['Began', 'State', 'Reason', 'Whose', 'Session', 'Took', 'Cost'], rows);
}
