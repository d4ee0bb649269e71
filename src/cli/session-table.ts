import type { Names } from '../local/names.js';
import { contextUsed, planUsed } from '../model/figures.js';
import { SIGNAL_ADVICE } from '../model/signals.js';
import { ATTENTION_STATES, BROKEN_DELIVERIES } from '../model/states.js';
import { formatDuration } from '../model/time.js';
import type { LocalName, SessionView } from '../model/view.js';
import { columns, cost } from './columns.js';

/** Enough of the hash for `explain` to tell tens of thousands of sessions apart. */
export const SHORT_ID_DIGITS = 10;

export function age(since: string, now: number): string {
  const ms = now - Date.parse(since);
  return ms < 1000 ? '0s' : formatDuration(ms - (ms % 1000));
}

export function pairList(values: object): string {
  return Array.from(Object.entries(values), ([name, value]) => `${name}=${value}`).join(' ');
}

function notes({ ready, acknowledged, signals, delivery, ended }: SessionView): string {
  const broken = BROKEN_DELIVERIES.includes(delivery) && delivery;
  return [ready && 'ready', acknowledged && 'acknowledged', ...signals, broken, ended && 'ended']
    .filter(Boolean)
    .join(' ');
}

/**
 * Keeps the order given, which is by urgency. Each session that needs attention has its next action under it.
 * A column that would be empty is left out.
 */
export function sessionTable(sessions: SessionView[], now: number, names?: Names): string {
  const needsAttention = ({ state, acknowledged }: SessionView) => ATTENTION_STATES.includes(state) && !acknowledged;
  const cells: Record<string, (session: SessionView, local?: LocalName) => string | null | undefined> = {
    ID: ({ id }) => id.slice(0, SHORT_ID_DIGITS),
    PROJECT: (_, local) => local?.project,
    NAME: (_, local) => local?.name,
    TERMINAL: (_, local) => local?.terminal,
    STATE: ({ state }) => state,
    REASON: ({ reason }) => reason,
    FOR: ({ since }) => age(since, now),
    COST: ({ usage }) => cost(usage),
    CONTEXT: contextUsed,
    PLAN: (session) => planUsed(session, now),
    OWNER: ({ owner }) => owner,
    LABELS: ({ labels }) => pairList(labels),
  };
  const filled = Object.entries(cells).filter(([, cell]) => sessions.some((one) => cell(one, names?.get(one.id))));
  const [heading, ...lines] = columns([
    [...filled.map(([title]) => title), 'NOTES'],
    ...sessions.map((session) => [
      ...filled.map(([, cell]) => cell(session, names?.get(session.id)) || '-'),
      notes(session),
    ]),
  ]);
  const body = sessions.flatMap((session, i) => {
    const resume = session.ended && names?.get(session.id)?.resume;
    const wasCut = needsAttention(session) || session.reason === 'interrupted';
    const warnings = session.ended ? [] : session.signals.map((signal) => SIGNAL_ADVICE[signal]);
    const advice = [needsAttention(session) && session.next_action, ...warnings, wasCut && resume];
    return [lines[i], ...advice.flatMap((line) => (line ? columns([[line]], '  -> ') : []))];
  });
  const ready = sessions.filter((session) => session.ready).length;
  const total = `Need attention: ${sessions.filter(needsAttention).length} of ${sessions.length}`;
  return [heading, ...body, '', ready > 0 ? `${total}. Ready: ${ready}` : total].join('\n');
}
