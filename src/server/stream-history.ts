// Events for a client that reconnects. Only each session's newest is kept, so a busy session pushes out no other.
import { randomBytes } from 'node:crypto';
import type { SessionId } from '../model/events.js';
import type { StreamEvents } from '../model/view.js';

/** About a megabyte. A client that has missed more sessions than this should list them again. */
const MAX_SESSIONS = 2000;

export function encodeEvent<Name extends keyof StreamEvents>(name: Name, data: StreamEvents[Name], id?: string) {
  return `${id === undefined ? '' : `id: ${id}\n`}event: ${name}\ndata: ${JSON.stringify(data)}\n\n`;
}

export function createStreamHistory() {
  // Each history has its own prefix, so that ids from another process or replica never match.
  const prefix = `${randomBytes(6).toString('hex')}-`;
  const newest = new Map<SessionId, { position: number; text: string }>();
  let position = 0;
  let forgottenUpTo = 0;

  return {
    /** Gives the event its id, and returns it as it is sent. */
    append<Name extends 'session' | 'expired'>(name: Name, data: StreamEvents[Name]): string {
      position += 1;
      const text = encodeEvent(name, data, prefix + position);
      newest.delete(data.id);
      newest.set(data.id, { position, text });
      for (const [id, oldest] of newest) {
        if (newest.size <= MAX_SESSIONS) break;
        newest.delete(id);
        forgottenUpTo = oldest.position;
      }
      return text;
    },

    /** The events after that id, or a `reset` if some of them are no longer kept. */
    after(lastEventId: string | undefined): string {
      const seen = Number.parseInt(lastEventId?.slice(prefix.length) ?? '', 10);
      const replayable = lastEventId === prefix + seen && seen >= forgottenUpTo && seen <= position;
      if (!replayable) return encodeEvent('reset', {}, prefix + position);
      return Array.from(newest.values(), (event) => (event.position > seen ? event.text : '')).join('');
    },
  };
}
