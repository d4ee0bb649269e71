import { setImmediate as nextTurn } from 'node:timers/promises';
import { viewOf } from '../health/view.js';
import { dropped, type Recorder } from '../model/catalogue.js';
import { tryOr } from '../model/json.js';
import type { Session } from '../model/session.js';
import type { SessionsView, SessionView } from '../model/view.js';
import type { Store } from '../store/open.js';
import type { ListQuery } from '../store/sessions/reading.js';

/** A session can be a hundred times the size of its view, so a list holds only this many at once. */
const SESSIONS_AT_ONCE = 50;

/** Undefined for a session that is damaged in a part that only its view reads. */
export function soundViewOf(session: Session, record: Recorder): SessionView | undefined {
  const view = tryOr(() => viewOf(session));
  if (!view) record(dropped('damaged_view'));
  return view;
}

export async function listViews(store: Store, query: ListQuery, record: Recorder): Promise<SessionsView> {
  // By id, because a session whose state changes meanwhile can appear twice.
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
