// The panel of one run or one job. Both come from the history, so they outlive their sessions.
import type { Reply } from '../../model/api.js';
import { durationOf } from '../../model/figures.js';
import type { RunDetailView, RunView } from '../../model/runs.js';
import { SIGNAL_ADVICE } from '../../model/signals.js';
import type { State } from '../../model/states.js';
import { type Fields, getJson, messageOf } from '../api.js';
import { flag, stateBadge } from '../badges.js';
import { timeSpent } from '../breakdown.js';
import { byId, type Child, h, show } from '../dom.js';
import { check, type Pair, pairs, section, whereItRan } from '../facts.js';
import { count, dotted, moment, percent, plural, shortId, spaced, totalCost } from '../format.js';
import { timeline } from '../timeline.js';
import { panelLink } from './route.js';
import { costOfRun, runLink, took, verdictOfRun } from './tables.js';
import { waterfall } from './waterfall.js';

/** Each takes a request. */
const MAX_WATERFALLS = 8;
const MAX_JOB_RUNS = '1000';

type Panel = [title: string, ...body: Child[]];

const nameOfRun = ({ labels, owner, id }: RunView) => labels.workload ?? owner ?? shortId(id);

function loadRun(id: string, attempt: string | number, since: string | undefined): Promise<RunDetailView> {
  return getJson(`v1/history/${encodeURIComponent(id)}/${encodeURIComponent(attempt)}`, { since });
}

function standing({ state, reason }: { state: State; reason: string }, ...notes: unknown[]): HTMLElement {
  return h(
    'div',
    { class: 'standing', 'data-state': state },
    h('p', {}, stateBadge(state), h('span', {}, dotted(spaced(reason), ...notes))),
  );
}

function runPanel(run: RunDetailView): Panel {
  const { evidence, evidence_dropped, started_at, ended_at } = run;
  const figures: Pair[] = [
    ['Cost', costOfRun(run)],
    ['Cache hits', percent(run.usage.cache_hit_ratio)],
    ['Took', took(durationOf(run))],
    ['Result', run.result],
  ];
  const failing = run.tools.filter(({ failures }) => failures > 0);
  const identity: Pair[] = [
    ['Job', h('a', { href: panelLink({ job: run.job }) }, h('code', {}, run.job))],
    ['Session', h('a', { href: `./#session=${run.id}` }, h('code', {}, run.id))],
    ['Attempt', `${run.attempt}`],
    ['Began', moment(started_at)],
    ['Ended', ended_at && moment(ended_at)],
    ['Owner', run.owner],
    ...Object.entries(run.labels),
    ['Claude Code', run.claude_code_version],
    ['Exit code', run.exit_code?.toString()],
  ];
  return [
    `Run of ${nameOfRun(run)}`,
    standing(verdictOfRun(run)),
    pairs(figures, 'figures'),
    section('Where it ran', whereItRan(run.context)),
    section('Checks', pairs(run.checks.map(check))),
    section('Signals', pairs(run.signals.map((signal) => [flag(signal), SIGNAL_ADVICE[signal]]))),
    section(
      'Failed calls',
      pairs(failing.map(({ tool, calls, failures }) => [tool, `${count(failures)} of ${count(calls)}`])),
    ),
    section('Where the time went', timeSpent(run.time_ms)),
    section('Waterfall', waterfall(evidence, started_at)),
    section('Run', pairs(identity)),
    section('Timeline', evidence.length > 0 ? timeline(evidence, evidence_dropped) : 'Its timeline is no longer kept.'),
  ];
}

async function jobPanel(job: string): Promise<Panel> {
  const runs = (await getJson<Reply<'history'>>('v1/history', { job, limit: MAX_JOB_RUNS })).runs.reverse();
  const last = runs.at(-1);
  if (!last)
    return [
      'Job',
      h('p', { class: 'notice' }, 'The history has no run of this job. Claude Code may never have started in it.'),
    ];
  const detailed = await Promise.all(
    runs.slice(-MAX_WATERFALLS).map((run) => loadRun(run.id, run.attempt, run.started_at)),
  );
  const verdict = runs.findLast((run) => run.job_verdict)?.job_verdict;
  const deciding = runs.find(({ result }) => result === 'failed') ?? last;
  const costs = runs.flatMap(({ usage }) => usage.cost_usd ?? []);
  const cost_usd = costs.length > 0 ? costs.reduce((sum, cost) => sum + cost) : null;
  const figures: Pair[] = [
    ['Cost', totalCost({ cost_usd, unknown_cost: runs.length - costs.length })],
    ['Runs', count(runs.length)],
  ];
  const line = (run: RunView): Pair => [
    runLink(run, moment(run.started_at)),
    h('span', {}, stateBadge(run.state), ` ${dotted(spaced(run.reason), took(durationOf(run)), costOfRun(run))}`),
  ];
  return [
    `Job of ${nameOfRun(last)}`,
    verdict
      ? standing(verdict, verdict.check, `exit ${verdict.exit_code}`)
      : standing(deciding, `by its ${plural(runs.length, 'run')}, with no verdict from run or gate`),
    pairs(figures, 'figures'),
    section('Where it ran', whereItRan(last.context)),
    section('Checks', pairs((runs.findLast(({ checks }) => checks.length > 0)?.checks ?? []).map(check))),
    section('Runs', pairs(runs.map(line))),
    ...detailed.map((run) =>
      section(`Waterfall of ${shortId(run.id)}, attempt ${run.attempt}`, waterfall(run.evidence, run.started_at)),
    ),
  ];
}

function showPanel([title, ...body]: Panel): void {
  show(byId('detail-title'), title);
  show(byId('detail-body'), ...body);
}

let shownKey = '';
let opener: Element | null = null;

/** The focus goes to the panel when it opens, and back to its link when it closes. */
export async function loadPanel({ run, began, job }: Fields): Promise<void> {
  const panel = byId('detail');
  const key = dotted(run, began, job);
  const isOther = key !== shownKey;
  if (!shownKey) opener = document.activeElement;
  shownKey = key;
  panel.hidden = !key;
  byId('close').setAttribute('href', panelLink({}));
  if (!key) return isOther && opener instanceof HTMLElement ? opener.focus() : undefined;

  const title = run ? 'Run' : 'Job';
  if (isOther) {
    showPanel([title, h('p', { class: 'notice' }, 'Loading…')]);
    panel.scrollTo(0, 0);
    panel.focus();
  }
  const [id = '', attempt = '1'] = run?.split('.') ?? [];
  const loaded = await (run ? loadRun(id, attempt, began).then(runPanel) : jobPanel(job ?? '')).catch(
    (error): Panel => [title, h('p', { class: 'notice' }, messageOf(error))],
  );
  if (shownKey === key) showPanel(loaded);
}
