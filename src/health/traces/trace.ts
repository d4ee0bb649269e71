// Places a span in its trace. Every id is a hash of the evidence, so a repeated step makes the same span.
import { hash } from 'node:crypto';
import type { Span } from '../../model/outbox.js';
import type { Session, Subagent, Turn } from '../../model/session.js';
import type { SessionStep } from '../context.js';

type TurnRef = Pick<Turn, 'number' | 'prompt'>;

export interface Parent {
  turn?: TurnRef;
  subagent?: Subagent;
}

/** `key` is unique within the span's trace. */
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

/** A span outside any turn is the root of its own trace. */
export function addSpan({ session, change }: SessionStep, parent: Parent, content: SpanContent): void {
  const { key, durationMs, name, kind = 'internal', startedAt, failed, attributes, event, link } = content;
  const turn = parent.subagent ? parent.subagent.turn : parent.turn;
  const parentKey = parent.subagent ? subagentKey(parent.subagent) : turn && key !== TURN_KEY ? TURN_KEY : undefined;
  const traceId = traceIdOf(session, turn, parentKey ?? key);
  for (const [name, value] of Object.entries(session.context ?? {})) attributes[name] ??= value;
  attributes['session.id'] = session.id;
  if (session.sender.canary) attributes['claude_code.health.canary'] = true;
  const spanId = spanIdOf(traceId, key);
  const parentSpanId = parentKey && spanIdOf(traceId, parentKey);
  const endedAt = startedAt + durationMs;
  const span = { traceId, spanId, parentSpanId, name, kind, startedAt, endedAt, failed, attributes, event, link };
  change.outbox.push({ queue: 'spans', session: session.id, span });
}

/** A key for a span with no id of its own: its position among the session's steps. */
export function placeKey({ session, change }: SessionStep): string {
  return `step ${session.revision} ${change.outbox.length}`;
}
