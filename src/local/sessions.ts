// Joins a sidecar's sessions to this machine's names. Only the sidecar has the hash key, so we ask it for each hash.
import pLimit from 'p-limit';
import type { Api } from '../client/api.js';
import { UserError } from '../model/errors.js';
import { STATES_BY_URGENCY, type State } from '../model/states.js';
import type { LocalName, SessionView } from '../model/view.js';
import { findNames, livingProcesses, type Names } from './names.js';
import { claudeDir } from './processes.js';

const PAGE_SIZE = 500;
const LOOKUPS_AT_ONCE = 8;

export async function listSessions(api: Api, state?: State[], limit = Number.POSITIVE_INFINITY) {
  // A session whose state changes between two pages may be on both.
  const found = new Map<string, SessionView>();
  let cursor: string | undefined;
  do {
    const page = await api.sessions({ state, limit: Math.min(limit - found.size, PAGE_SIZE), cursor });
    if (!Array.isArray(page.sessions)) throw new UserError(`${api.url} answers, but it is not Claude Vitals`);
    for (const session of page.sessions) found.set(session.id, session);
    cursor = page.next_cursor;
  } while (cursor && found.size < limit);
  return { sessions: [...found.values()], hasMore: cursor !== undefined };
}

/** On a gateway, only this machine's sessions, for which a sender's token is enough. */
export async function ownSessions(api: Api, isGateway: boolean): Promise<SessionView[]> {
  if (!isGateway) return (await listSessions(api)).sessions;
  const dir = claudeDir(process.env);
  const rawIds = new Set((dir ? await livingProcesses(dir) : []).map(({ sessionId }) => sessionId));
  const found = await pLimit(LOOKUPS_AT_ONCE).map(rawIds, (id) => api.lookup(id));
  const rank = ({ state }: SessionView) => STATES_BY_URGENCY.indexOf(state);
  return found.filter((session) => session !== undefined).sort((a, b) => rank(a) - rank(b));
}

/** `brief` leaves out what is slow to find: terminals, and sessions with no process. */
export async function namesFor(api: Api, sessions: SessionView[], brief = false): Promise<Names> {
  const dir = claudeDir(process.env);
  if (!dir || sessions.length === 0) return new Map();
  const limit = pLimit(LOOKUPS_AT_ONCE);
  // A name is not worth an error.
  const hashOf = async (rawId: string) => (await limit(api.lookup, rawId).catch(() => undefined))?.id;
  const firstSeenAt = sessions.reduce((first, each) => Math.min(first, Date.parse(each.first_seen_at)), Infinity);
  return findNames(dir, { hashOf, withTerminals: !brief, endedSince: brief ? undefined : firstSeenAt });
}

/** Whether each word is in the session's project or name, or starts its hash. */
export function isCalled(words: string[], { id }: SessionView, local: LocalName | undefined): boolean {
  const text = `${local?.project ?? ''}\n${local?.name ?? ''}`.toLowerCase();
  return words.map((word) => word.toLowerCase()).every((word) => text.includes(word) || id.startsWith(word));
}
