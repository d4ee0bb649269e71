import type { SessionId } from '../../model/events.js';
import type { Logger } from '../../model/logger.js';
import type { Session } from '../../model/session.js';

/** `session` is absent when it has expired or was evicted. */
type SessionWatcher = (id: SessionId, session: Session | undefined) => void;

export type Watchers = ReturnType<typeof createWatchers>;

export function createWatchers(log: Logger) {
  const watchers = new Set<{ listener: SessionWatcher; onMissed?: () => void }>();
  return {
    any: () => watchers.size > 0,
    /**
     * Reports each committed change, by any replica, until the returned function is called. Quick changes by another
     * replica are merged. `onMissed` is called when changes went unreported, as in a database restart.
     */
    add(listener: SessionWatcher, onMissed?: () => void): () => void {
      const watcher = { listener, onMissed };
      watchers.add(watcher);
      return () => void watchers.delete(watcher);
    },
    tell(id: SessionId, session: Session | undefined): void {
      for (const { listener } of watchers) {
        try {
          listener(id, session);
        } catch (err) {
          // The change is committed, so its sender must still get its reply.
          log.error({ err }, 'a watcher of the store failed');
        }
      }
    },
    tellMissed(): void {
      for (const { onMissed } of watchers) onMissed?.();
    },
  };
}
