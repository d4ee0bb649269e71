import { viewOf } from '../health/view.js';
import { dropped, type Recorder } from '../model/catalogue.js';
import { tryOr } from '../model/json.js';
import type { Session } from '../model/session.js';
import type { SessionsView, SessionView } from '../model/view.js';
import type { Store } from '../store/open.js';
import type { ListQuery } from '../store/sessions/reading.js';

/** Undefined for a session that is damaged in a part that only its view reads. */
export function soundViewOf(session: Session, record: Recorder): SessionView | undefined {
  const view = tryOr(() => viewOf(session));
  if (!view) record(dropped('damaged_view'));
  return view;
}

export async function listViews(store: Store, query: ListQuery, record: Recorder): Promise<SessionsView> {
  // By id, because a session whose state changes between two reads can be in both.
  const views = new Map<string, SessionView>();
  let { cursor } = query;
  // A damaged session leaves a place on the page, which the next read fills.
  do {
    const rest = { ...query, cursor, limit: query.limit - views.size };
    const page = await store.sessions.listAs(rest, (session) => soundViewOf(session, record));
    for (const view of page.sessions) views.set(view.id, view);
    cursor = page.nextCursor;
  } while (cursor && views.size < query.limit);
  return { sessions: [...views.values()], next_cursor: cursor };
}
