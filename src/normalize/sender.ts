import { hash } from 'node:crypto';
import { dropped, type Recorder } from '../model/catalogue.js';
import type { SessionId } from '../model/events.js';
import {
  CANARY_PREFIX,
  CANARY_UUID_PREFIX,
  DEMO_PREFIX,
  type Event,
  type EventOf,
  type Sender,
} from '../model/events.js';
import type { Labels } from '../model/labels.js';
import type { Origin } from '../model/workloads.js';
import { labelValue, rawId, version } from './allowlist.js';
import type { Hasher } from './hasher.js';
import type { NormalizerOptions } from './options.js';

/** A shorter id could be part of any word by chance. */
const MIN_EMBEDDED_ID_LENGTH = 8;

/** Hashes the session id inside text that the operator chose, such as a job named after its session. */
export function withHashedId(text: string, rawSessionId: string, hasher: Hasher): string {
  if (!holdsId(text, rawSessionId)) return text;
  return text.replace(new RegExp(rawSessionId.replace(/\W/g, '\\$&'), 'gi'), hasher.sessionId(rawSessionId));
}

/** A process that resumes the session which started it has no parent. */
export function parentOf(rawSessionId: string, written: unknown, hasher: Hasher): SessionId | undefined {
  const raw = rawId(written);
  return raw && raw !== rawSessionId ? hasher.sessionId(raw) : undefined;
}

export function dropIdFromModel(event: Event, rawSessionId: string): void {
  if ('model' in event && holdsId(event.model, rawSessionId)) event.model = 'other';
  if (event.kind !== 'report') return;
  for (const usage of event.usage) if (holdsId(usage.model, rawSessionId)) usage.model = 'other';
}

/** Ignores case, because macOS's uuidgen writes capitals. */
function holdsId(text: string | undefined, rawSessionId: string): boolean {
  const fits = rawSessionId.length >= MIN_EMBEDDED_ID_LENGTH && rawSessionId.length <= (text?.length ?? 0);
  return fits && !!text?.toLowerCase().includes(rawSessionId.toLowerCase());
}

/** Like `withHashedId` for many ids. Its time depends only on how many different lengths the ids have. */
export function hashingIds(rawSessionIds: ReadonlySet<string>, hasher: Hasher): (text: string) => string {
  const lengths = [...new Set(Array.from(rawSessionIds, ({ length }) => length))];
  const longestFirst = lengths.filter((length) => length >= MIN_EMBEDDED_ID_LENGTH).sort((a, b) => b - a);
  return (text) => {
    let [hashed, copied] = ['', 0];
    for (let at = 0; at < text.length; at = Math.max(at + 1, copied)) {
      const length = longestFirst.find(
        (each) => at + each <= text.length && rawSessionIds.has(text.slice(at, at + each)),
      );
      if (!length) continue;
      hashed += text.slice(copied, at) + hasher.sessionId(text.slice(at, at + length));
      copied = at + length;
    }
    return hashed + text.slice(copied);
  };
}

export function senderFrom(read: (name: string) => unknown, labelNames: string[], record: Recorder): Sender {
  function chosen(name: string): string | undefined {
    const value = read(name);
    if (value === undefined || value === '') return undefined;
    const label = labelValue(String(value));
    if (!label) record(dropped('bad_label'));
    return label;
  }
  const sender: Sender = {};
  const known = version(read('service.version'));
  if (known) sender.version = known;
  const owner = chosen('owner');
  if (owner) sender.owner = owner;
  for (const name of labelNames) {
    const value = chosen(name);
    if (value) sender.labels = { ...sender.labels, [name]: value };
  }
  return sender;
}

export function withoutRawId<T extends Partial<Origin>>(whose: T, raw: string, hasher: Hasher): T {
  const { owner, labels, context } = whose;
  const safe = (text: string) => withHashedId(text, raw, hasher);
  const allSafe = (texts: Labels) =>
    Object.fromEntries(Object.entries(texts).map(([name, value]) => [name, safe(value)]));
  return {
    ...whose,
    ...(owner && { owner: safe(owner) }),
    ...(labels && { labels: allSafe(labels) }),
    ...(context && { context: allSafe(context) }),
  };
}

/** The `sender` note that precedes a session's events, if it has any content. `given` are the request's labels. */
export function openingNotes(
  raw: string,
  { hasher, defaults, addsJoinKey }: NormalizerOptions,
  given?: Labels,
  sender: Sender = {},
  parent?: unknown,
): EventOf<'sender'>[] {
  const note: EventOf<'sender'> = { source: 'note', kind: 'sender' };
  // The sidecar's own owner and labels can hold the raw id too, in a pod that is named after its session.
  const owner = sender.owner ?? (holdsId(defaults?.owner, raw) ? defaults?.owner : undefined);
  const ownLabels = Object.entries(defaults?.labels ?? {}).filter(([, value]) => holdsId(value, raw));
  const labels = { ...Object.fromEntries(ownLabels), ...sender.labels, ...given };

  if (owner) note.owner = owner;
  if (Object.keys(labels).length > 0) note.labels = labels;
  if (sender.version && !holdsId(sender.version, raw)) note.version = sender.version;
  if (raw.startsWith(CANARY_PREFIX) || raw.startsWith(CANARY_UUID_PREFIX)) note.canary = true;
  if (raw.startsWith(DEMO_PREFIX)) note.demo = true;
  if (addsJoinKey) note.joinKey = hash('sha256', raw);
  if (hasher.seal) note.sealed = hasher.seal(raw);
  if (hasher.seal && rawId(parent)) note.sealedParent = hasher.seal(String(parent));
  return Object.keys(note).length > 2 ? [withoutRawId(note, raw, hasher)] : [];
}
