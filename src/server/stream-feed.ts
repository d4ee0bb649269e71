// Turns the store's changes into the stream's events. It runs only while a client listens, and briefly afterwards.

import type { Recorder } from '../model/catalogue.js';
import type { SessionId } from '../model/events.js';
import type { Labels } from '../model/labels.js';
import type { Session } from '../model/session.js';
import type { Store } from '../store/open.js';
import { audienceOf } from './stream-audience.js';
import { createStreamHistory, encodeEvent } from './stream-history.js';
import { soundViewOf } from './views.js';

/** A session is sent at most this often, however busy it is. A person sees no delay this short. */
const COALESCE_MS = 250;
/** With this many sessions pending, send at once, so that no single send delays the hooks. */
const MAX_PENDING = 200;
/** Well inside the idle limit of common proxies, and the page calls itself stale after three are missed. */
const HEARTBEAT_MS = 5000;

export type StreamFeed = ReturnType<typeof startFeed>;

export function startFeed(store: Store, broadcast: (text: string) => void, record: Recorder, scope?: Labels) {
  let audience = audienceOf(store, scope);
  let history = createStreamHistory();
  const pending = new Map<SessionId, Session | undefined>();
  let sendTimer: NodeJS.Timeout | undefined;
  let askingStore = false;

  function sendPending(): void {
    clearTimeout(sendTimer);
    sendTimer = undefined;
    let text = '';
    for (const [id, session] of pending) {
      const view = session && soundViewOf(session, record);
      text += view ? history.append('session', view) : history.append('expired', { id });
    }
    pending.clear();
    if (text) broadcast(text);
  }

  async function sendHeartbeat(): Promise<void> {
    if (askingStore) return;
    askingStore = true;
    // A missing heartbeat tells the client that the store is down.
    const states = await audience.states().catch(() => undefined);
    askingStore = false;
    if (!states) return;
    sendPending();
    broadcast(encodeEvent('heartbeat', { now: new Date().toISOString(), states }));
  }

  function onChange(id: SessionId, session: Session | undefined): void {
    const seen = audience.sees(id, session);
    if (!seen) return;
    pending.set(id, seen === 'gone' ? undefined : session);
    if (pending.size >= MAX_PENDING) sendPending();
    else sendTimer ??= setTimeout(sendPending, COALESCE_MS);
  }

  /** A pending event may be older than the missed change, and must not overwrite the fresh list. */
  function onMissed(): void {
    pending.clear();
    audience = audienceOf(store, scope);
    history = createStreamHistory();
    broadcast(history.after(undefined));
  }

  const heartbeatTimer = setInterval(sendHeartbeat, HEARTBEAT_MS);
  const unwatch = store.sessions.watch(onChange, onMissed);

  return {
    /** Returns what to send a new client first. A heartbeat follows as soon as the store answers. */
    join(lastEventId: string | undefined): string {
      void sendHeartbeat();
      return history.after(lastEventId);
    },
    stop() {
      unwatch();
      clearInterval(heartbeatTimer);
      sendPending();
    },
  };
}
