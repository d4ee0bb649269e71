import { setImmediate as nextTurn } from 'node:timers/promises';
import { viewOf } from '../health/view.js';
import { dropped, type Recorder } from '../model/catalogue.js';
import type { Session } from '../model/session.js';
import type { SessionView } from '../model/view.js';
import type { Store } from '../store/open.js';
import type { ListQuery } from '../store/sessions/reading.js';

/** A session can weigh a hundred times its view, so only this many are in memory for one list. */
const SESSIONS_AT_ONCE = 50;

/** Undefined for a session that is damaged in a part that only its view reads. */
export function soundViewOf(session: Session, record: Recorder): SessionView | undefined {
  try {
    return viewOf(session);
  } catch {
    record(dropped('damaged_view'));
    return undefined;
  }
}

export async function listViews(store: Store, query: ListQuery, record: Recorder) {
  // By id, since a session that changes its state meanwhile can come twice.
  const views = new Map<string, SessionView>();
  let { cursor } = query;
  do {
    if (views.size > 0) await nextTurn();
    const page = await store.sessions.list({
      ...query,
      cursor,
      limit: Math.min(SESSIONS_AT_ONCE, query.limit - views.size),
    });
    for (const session of page.sessions) {
      const view = soundViewOf(session, record);
      if (view) views.set(view.id, view);
    }
    cursor = page.nextCursor;
  } while (cursor && views.size < query.limit);
  return { sessions: [...views.values()], next_cursor: cursor };
}
