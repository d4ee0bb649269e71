import { STATES } from '../model/states.js';
import type { EvidenceView } from '../model/view.js';
import { stateBadge } from './badges.js';
import { h } from './dom.js';
import { clock, dollars, dotted, duration, plural, spaced } from './format.js';

const KIND_NAMES: Record<EvidenceView['kind'], string> = {
  transition: 'State',
  signal: 'Signal',
  delivery: 'Delivery',
  session_started: 'Session started',
  session_ended: 'Session ended',
  plugin_lost: 'The plugin stopped reporting',
  run_registered: 'Run registered',
  run_exited: 'Run exited',
  job_ended: 'Job ended',
  turn_started: 'Turn started',
  turn_ended: 'Turn ended',
  tool_started: 'Tool started',
  tool_ended: 'Tool ended',
  wait_started: 'Wait began',
  wait_ended: 'Wait ended',
  subagent_started: 'Subagent started',
  subagent_ended: 'Subagent ended',
  model_request: 'Model request',
  compaction: 'Compaction',
  check: 'Check',
  acknowledged: 'Acknowledged',
};

/** A model request's line already shows whether a subagent made it. */
const IMPLIED_THREADS = ['main', 'subagent'];

function line(evidence: EvidenceView, subagents: unknown[]): HTMLElement {
  const { at, kind, name, result, agent, duration_ms, cost_usd } = evidence;
  const state = kind === 'transition' && STATES.find((known) => known === name);
  const amounts = dotted(
    duration_ms !== undefined && duration(duration_ms),
    cost_usd !== undefined && dollars(cost_usd),
  );
  const what = [
    state ? stateBadge(state) : h('span', {}, KIND_NAMES[kind]),
    !state && name && h('b', {}, name),
    result && !IMPLIED_THREADS.includes(result) && h('span', { 'data-result': result }, spaced(result)),
    agent && h('i', {}, `subagent ${subagents.indexOf(agent) + 1}`),
  ];
  const time = h('time', { datetime: at, title: at }, clock(at));
  const parts = [time, h('span', { class: 'what' }, ...what), h('span', { class: 'amounts' }, amounts)];
  return h('li', { 'data-kind': kind }, ...parts);
}

/** Newest first, since the last lines explain the verdict. */
export function timeline(evidence: EvidenceView[], dropped: number): HTMLElement {
  const subagents = [...new Set(evidence.flatMap(({ agent }) => agent ?? []))];
  let turn: number | undefined;
  const lines = evidence.toReversed().flatMap((entry) => {
    if (entry.turn === undefined || entry.turn === turn) return line(entry, subagents);
    turn = entry.turn;
    return [h('li', { class: 'turn' }, `Turn ${turn}`), line(entry, subagents)];
  });
  const end = dropped > 0 && h('li', { class: 'turn' }, `The timeline has lost ${plural(dropped, 'older line')}.`);
  return h('ol', { class: 'timeline' }, ...lines, end);
}
