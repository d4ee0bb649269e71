import { setImmediate as nextTurn } from 'node:timers/promises';
import { dropped, type Recorder } from '../../model/catalogue.js';
import type { Change } from '../../model/change.js';
import { StoreUnavailable } from '../../model/errors.js';
import type { SessionId } from '../../model/events.js';
import type { GroupWrites, Update } from './group.js';

/** About a second of work. A longer wait would outlast the hooks' timeouts, so a refusal serves the sender better. */
const MAX_PENDING = 4096;
/** Keeps a transaction, and the locks that it holds, to some tens of milliseconds. */
const MAX_GROUP = 256;
/**
 * The bulk work that one transaction takes on, in events. It is a few milliseconds while agents wait for hooks, and
 * while the export needs its share of the event loop's turns.
 */
const MAX_BULK = { shared: 256, alone: 4096 };
/** After this many groups with no hook, nobody is taken to be waiting. */
const QUIET_GROUPS = 64;

export type Submit = (update: Update) => Promise<Map<SessionId, Change>>;

interface Pending extends Update {
  resolve(changes: Map<SessionId, Change>): void;
  reject(error: unknown): void;
}

/** Updates that arrive in one turn of the event loop, or during a commit, share the next transaction. */
export function createWriteQueue(
  commit: (updates: Update[]) => Promise<GroupWrites>,
  record: Recorder,
  hasBacklog: () => boolean,
) {
  let pending: Pending[] = [];
  let flushing: Promise<void> | undefined;
  let groupsSinceHook = QUIET_GROUPS;

  /** Hooks overtake the bulk work that does not fit. */
  function takeGroup(): Pending[] {
    const [group, left]: [Pending[], Pending[]] = [[], []];
    const hasHook = pending.some(({ bulk, wokenAt }) => !bulk && wokenAt === undefined);
    groupsSinceHook = hasHook ? 0 : groupsSinceHook + 1;
    const maxBulk = groupsSinceHook < QUIET_GROUPS || hasBacklog() ? MAX_BULK.shared : MAX_BULK.alone;
    let taken = 0;
    for (const update of pending) {
      const fits = group.length < MAX_GROUP && (!update.bulk || taken < maxBulk);
      if (fits) taken += update.bulk ?? 0;
      (fits ? group : left).push(update);
    }
    pending = left;
    return group;
  }

  async function flush(): Promise<void> {
    while (pending.length > 0) {
      await nextTurn();
      const group = takeGroup();
      try {
        const { results } = await commit(group);
        for (const [index, result] of results.entries()) {
          if (result instanceof Error) group[index]?.reject(result);
          else group[index]?.resolve(result);
        }
      } catch (error) {
        // The waiting updates would only run into the same timeout.
        for (const update of [...group, ...pending.splice(0)]) update.reject(error);
      }
    }
    flushing = undefined;
  }

  return {
    submit(update: Update): Promise<Map<SessionId, Change>> {
      if (pending.length >= MAX_PENDING) {
        record(dropped('pending_write'));
        return Promise.reject(new StoreUnavailable(`the store is overloaded: ${MAX_PENDING} writes are waiting`));
      }
      return new Promise((resolve, reject) => {
        pending.push({ ...update, resolve, reject });
        flushing ??= flush();
      });
    },
    settled: () => flushing,
  };
}
