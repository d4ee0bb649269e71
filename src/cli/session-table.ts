import { formatDuration } from '../config/format.js';
import { ATTENTION_STATES, BROKEN_DELIVERIES } from '../model/states.js';
import type { SessionView } from '../model/view.js';
import { columns, dollars } from './columns.js';

/** Enough of the hash for `explain` to tell tens of thousands of sessions apart. */
export const SHORT_ID_DIGITS = 10;

export function age(since: string, now: number): string {
  const ms = now - Date.parse(since);
  return ms < 1000 ? '0s' : formatDuration(ms - (ms % 1000));
}

export const labelList = ({ labels }: Pick<SessionView, 'labels'>) =>
  Object.entries(labels)
    .map(([name, value]) => `${name}=${value}`)
    .join(' ');

function notes({ signals, delivery, ended }: SessionView): string {
  return [signals, BROKEN_DELIVERIES.includes(delivery) ? delivery : [], ended ? 'ended' : []].flat().join(' ');
}

/** Keeps the order given, which is by urgency. Each session that needs attention has its next action under it. */
export function sessionTable(sessions: SessionView[], now: number): string {
  const needsAttention = ({ state, acknowledged }: SessionView) => ATTENTION_STATES.includes(state) && !acknowledged;
  const [heading, ...lines] = columns([
    ['ID', 'STATE', 'REASON', 'FOR', 'COST', 'OWNER', 'LABELS', 'NOTES'],
    ...sessions.map((session) => [
      session.id.slice(0, SHORT_ID_DIGITS),
      session.state,
      session.reason,
      age(session.since, now),
      dollars(session.usage.cost_usd),
      session.owner ?? '-',
      labelList(session) || '-',
      notes(session),
    ]),
  ]);
  const body = sessions.flatMap((session, i) => [
    lines[i],
    ...(needsAttention(session) ? columns([[session.next_action]], '  -> ') : []),
  ]);
  return [heading, ...body, '', `Need attention: ${sessions.filter(needsAttention).length} of ${sessions.length}`].join(
    '\n',
  );
}
