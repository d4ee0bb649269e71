// The parts that the panels of a session, a run and a job share.
import { CI_URL, type Context } from '../model/context.js';
import type { CheckView } from '../model/view.js';
import { type Child, h, icon } from './dom.js';
import { clock, dotted, spaced } from './format.js';

const CHECK_ICONS: Record<CheckView['status'], string> = {
  passed: 'complete',
  failed: 'failed',
  void: 'outcome_unknown',
  no_result: 'outcome_unknown',
};

export function section(title: string, content: Child): Child {
  return content && h('section', { 'data-key': title, 'aria-label': title }, h('h3', {}, title), content);
}

export type Pair = [name: Child, value: Child];

export function pairs(entries: Pair[], className = 'facts'): Child {
  const known = entries.filter(([, value]) => value);
  const lines = known.map(([name, value]) => h('div', {}, h('dt', {}, name), h('dd', {}, value)));
  return lines.length > 0 && h('dl', { class: className }, ...lines);
}

export function check({ name, status, exit_code, at }: CheckView): Pair {
  const label = h('span', { class: 'check', 'data-status': status }, icon(CHECK_ICONS[status]), name);
  const result = status === 'void' ? 'voided by later work' : spaced(status);
  return [label, dotted(result, exit_code !== null && `exit ${exit_code}`, at && clock(at))];
}

export function whereItRan(context: Context): Child {
  const shown = (key: string, value: string) =>
    key === CI_URL ? h('a', { href: value, rel: 'noreferrer' }, value) : value;
  return pairs(Object.entries(context).map(([key, value]) => [key, shown(key, value)]));
}
