import type { Labels, SessionId } from '../model/events.js';
import type { Store } from '../store/open.js';
import { Refusal } from './refusal.js';

const ID_DIGITS = 32;

/** `others` have the prefix too, and may have expired. A whole id comes back unchecked, whatever its `labels`. */
export async function idByPrefix(
  store: Store,
  prefix: string,
  labels: Labels | undefined,
  others: SessionId[] = [],
): Promise<SessionId | undefined> {
  if (!/^[\da-f]+$/.test(prefix) || prefix.length > ID_DIGITS) {
    throw new Refusal('not_found', 'this is no hashed id or prefix of one; a raw id goes to POST /v1/sessions/lookup');
  }
  if (prefix.length === ID_DIGITS) return prefix;
  const { sessions } = await store.sessions.list({ idPrefix: prefix, whose: { labels }, limit: 2 });
  const [id, another] = new Set([...sessions.map((session) => session.id), ...others]);
  if (another) throw new Refusal('ambiguous', 'several sessions have this prefix; give more of the id');
  return id;
}
