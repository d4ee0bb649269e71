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
  const { sessions, nextCursor } = await store.sessions.listAs(query, (session) => soundViewOf(session, record));
  return { sessions, next_cursor: nextCursor };
}
