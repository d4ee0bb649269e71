// Where a span sits. Every id is a hash of the evidence, so that a step that is run again makes the same span.
import { hash } from 'node:crypto';
import type { Span } from '../../model/outbox.js';
import type { Session, Subagent, Turn } from '../../model/session.js';
import type { Context } from '../context.js';

type TurnRef = Pick<Turn, 'number' | 'prompt'>;

export interface Parent {
  turn?: TurnRef;
  subagent?: Subagent;
}

/** `key` tells a span from every other in its trace. */
type SpanContent = Omit<Span, 'traceId' | 'spanId' | 'parentSpanId' | 'endedAt' | 'kind'> & {
  key: string;
  durationMs: number;
  kind?: Span['kind'];
};

export const TURN_KEY = 'turn';

export function subagentKey({ id, startedAt }: Subagent): string {
  return `subagent ${id} ${startedAt}`;
}

function traceIdOf({ id, firstSeenAt }: Session, turn: TurnRef | undefined, rootKey: string): string {
  const name = turn ? `${turn.prompt ?? firstSeenAt} ${turn.number}` : `${firstSeenAt} ${rootKey}`;
  return hash('sha256', `${id} ${name}`).slice(0, 32);
}

function spanIdOf(traceId: string, key: string): string {
  return hash('sha256', `${traceId} ${key}`).slice(0, 16);
}

/** What happens outside any turn is the root of a trace of its own. */
export function addSpan({ session, change }: Context, parent: Parent, content: SpanContent): void {
  const { key, durationMs, name, kind = 'internal', startedAt, failed, attributes, event, link } = content;
  const turn = parent.subagent ? parent.subagent.turn : parent.turn;
  const parentKey = parent.subagent ? subagentKey(parent.subagent) : turn && key !== TURN_KEY ? TURN_KEY : undefined;
  const traceId = traceIdOf(session, turn, parentKey ?? key);
  attributes['session.id'] = session.id;
  if (session.sender.canary) attributes['claude_code.health.canary'] = true;
  const spanId = spanIdOf(traceId, key);
  const parentSpanId = parentKey && spanIdOf(traceId, parentKey);
  const endedAt = startedAt + durationMs;
  const span = { traceId, spanId, parentSpanId, name, kind, startedAt, endedAt, failed, attributes, event, link };
  change.outbox.push({ queue: 'spans', session: session.id, span });
}

/** For what has no identifier of its own: its place among this session's steps, which a retry does not repeat. */
export function placeKey({ session, change }: Context): string {
  return `step ${session.revision} ${change.outbox.length}`;
}
