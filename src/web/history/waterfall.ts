// Each model request, tool call and wait as a bar on the run's clock.
import type { EvidenceView } from '../../model/view.js';
import { type Child, h, svg } from '../dom.js';
import { duration, spaced } from '../format.js';

const NAMES: Partial<Record<EvidenceView['kind'], string>> = {
  model_request: 'Model',
  tool_ended: 'Tool',
  wait_ended: 'Human wait',
  compaction: 'Compaction',
  check: 'Check',
};

/** A line is written when its work ends. */
export function waterfall(evidence: EvidenceView[], startedAt: string): Child {
  const steps = evidence
    .filter(({ kind, duration_ms }) => NAMES[kind] && duration_ms !== undefined)
    .map(({ at, duration_ms: ms = 0, ...line }) => ({ ...line, ms, from: Date.parse(at) - ms }))
    .sort((a, b) => a.from - b.from);
  const first = Math.min(Date.parse(startedAt), ...steps.map(({ from }) => from));
  const last = Math.max(first + 1, ...evidence.map(({ at }) => Date.parse(at)));
  const share = (ms: number) => `${(100 * ms) / (last - first)}%`;
  const items = steps.map(({ kind, name = '', ms, from }) => {
    const bar = svg('rect', { x: share(from - first), width: share(ms), height: '100%' });
    const label = `${NAMES[kind]} ${kind === 'wait_ended' ? spaced(name) : name}`;
    const parts = [
      h('span', { title: label }, label),
      svg('svg', { 'aria-hidden': 'true' }, bar),
      h('span', {}, duration(ms)),
    ];
    return h('li', { 'data-kind': kind }, ...parts);
  });
  return items.length > 0 && h('ol', { class: 'bars waterfall' }, ...items);
}
