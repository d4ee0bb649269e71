// Places a span in its trace. Every id is a hash of the evidence, so a repeated step makes the same span.

import { hash } from 'node:crypto';
import { klona } from 'klona/json';
import type { Span, SpanContent, SpanParent } from '../../model/outbox.js';
import type { Session } from '../../model/session.js';
import type { SessionStep } from '../context.js';
import { sessionAttributes } from '../ownership.js';

export const TURN_KEY = 'turn';

export function subagentKey({ id, startedAt }: NonNullable<SpanParent['subagent']>): string {
  return `subagent ${id} ${startedAt}`;
}

function traceIdOf({ id, firstSeenAt }: Session, turn: SpanParent['turn'], rootKey: string): string {
  const name = turn ? `${turn.prompt ?? firstSeenAt} ${turn.number}` : `${firstSeenAt} ${rootKey}`;
  return hash('sha256', `${id} ${name}`).slice(0, 32);
}

function spanIdOf(traceId: string, key: string): string {
  return hash('sha256', `${traceId} ${key}`).slice(0, 16);
}

export const tracesWork = ({ policy }: SessionStep) => policy.exportSpans || policy.relays;

/** A relay's gateway places such a span by itself, since its ids differ. */
export function addWorkSpan(step: SessionStep, parent: SpanParent, content: SpanContent): void {
  const { change, policy } = step;
  if (policy.relays) change.work = [...(change.work ?? []), klona([parent, content])];
  if (policy.exportSpans) addSpan(step, parent, content);
}

/** A span outside any turn is the root of its own trace. */
export function addSpan({ session, change }: SessionStep, parent: SpanParent, content: SpanContent): void {
  change.outbox.push({ queue: 'spans', session: session.id, span: placedSpan(session, parent, content) });
}

export function placedSpan(session: Session, parent: SpanParent, content: SpanContent): Span {
  const { key, durationMs, name, kind = 'internal', startedAt, failed, attributes, event, link } = content;
  const turn = parent.subagent ? parent.subagent.turn : parent.turn;
  const parentKey = parent.subagent ? subagentKey(parent.subagent) : turn && key !== TURN_KEY ? TURN_KEY : undefined;
  const traceId = traceIdOf(session, turn, parentKey ?? key);
  for (const [name, value] of Object.entries(sessionAttributes(session))) attributes[name] ??= value;
  attributes['session.id'] = session.id;
  if (session.sender.canary) attributes['claude_code.health.canary'] = true;
  const spanId = spanIdOf(traceId, key);
  const parentSpanId = parentKey && spanIdOf(traceId, parentKey);
  const endedAt = startedAt + durationMs;
  return { traceId, spanId, parentSpanId, name, kind, startedAt, endedAt, failed, attributes, event, link };
}

/** A key for a span with no id of its own: its position among the session's steps. */
export function placeKey({ session, change }: SessionStep): string {
  return `step ${session.revision} ${change.outbox.length + change.records.length + (change.work?.length ?? 0)}`;
}
