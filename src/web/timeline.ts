import { STATES } from '../model/states.js';
import type { EvidenceView } from '../model/view.js';
import { stateBadge } from './badges.js';
import { h } from './dom.js';
import { clock, dollars, duration, plural, spaced } from './format.js';

const KIND_NAMES: Record<EvidenceView['kind'], string> = {
  transition: 'State',
  signal: 'Signal',
  delivery: 'Delivery',
  session_started: 'Session started',
  session_ended: 'Session ended',
  run_registered: 'Run registered',
  run_exited: 'Run exited',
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

function line(
  { at, kind, name, result, agent, duration_ms, cost_usd }: EvidenceView,
  subagents: unknown[],
): HTMLElement {
  const state = kind === 'transition' && STATES.find((known) => known === name);
  const amounts = [duration_ms !== undefined && duration(duration_ms), cost_usd !== undefined && dollars(cost_usd)];
  return h(
    'li',
    { 'data-kind': kind },
    h('time', { datetime: at, title: at }, clock(at)),
    h(
      'span',
      { class: 'what' },
      state ? stateBadge(state) : h('span', {}, KIND_NAMES[kind]),
      !state && name && h('b', {}, name),
      result && !IMPLIED_THREADS.includes(result) && h('span', { 'data-result': result }, spaced(result)),
      agent && h('i', {}, `subagent ${subagents.indexOf(agent) + 1}`),
    ),
    h('span', { class: 'amounts' }, amounts.filter(Boolean).join(' · ')),
  );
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
