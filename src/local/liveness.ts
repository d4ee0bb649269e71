// Reports each listed process that has gone. A process that was never listed is never reported.
import { repeat } from '../client/waiting.js';
import type { EventOf } from '../model/events.js';
import { type ClaudeProcess, listProcesses, mayBeAlive } from './processes.js';

/** A death is reported one poll after it is found, so that the last telemetry and a run's exit code arrive first. */
const LOOK_EVERY_MS = 5000;

/** If it rejects, the death is reported again at the next poll. */
export type TellDeath = (rawSessionId: string, event: EventOf<'process_gone'>) => Promise<unknown>;

interface KnownProcess {
  listed: ClaudeProcess;
  aliveAt?: number;
  goneAt?: number;
  isTold?: boolean;
}

/** Returns the poll function. It remembers only the listed processes, and those that have just left the list. */
export function createLiveness(dir: string, tell: TellDeath): (now: number) => Promise<void> {
  const known = new Map<number, KnownProcess>();

  return async (now) => {
    const list = new Map((await listProcesses(dir)).map((listed) => [listed.pid, listed]));
    for (const [pid, listed] of list) {
      const earlier = known.get(pid);
      known.set(pid, earlier?.listed.startedAt === listed.startedAt ? { ...earlier, listed } : { listed });
    }
    for (const one of known.values()) {
      if (one.goneAt !== undefined) continue;
      if (mayBeAlive(one.listed)) one.aliveAt = now;
      else one.goneAt = now;
    }

    for (const [pid, one] of known) {
      const { listed, aliveAt, goneAt } = one;
      if (goneAt === now) continue;
      // A pid that may belong to another machine proves nothing, unless we saw it alive before.
      if (goneAt !== undefined && !one.isTold && (listed.isHere || aliveAt !== undefined)) {
        const others = [...known.values()].filter((each) => !each.goneAt && each.listed.sessionId === listed.sessionId);
        await tell(listed.sessionId, {
          source: 'note',
          kind: 'process_gone',
          goneAt,
          startedAt: listed.startedAt,
          aliveAt: aliveAt ?? listed.updatedAt,
          killedAtWork: list.has(pid) && !listed.atRest,
          othersStartedAt: others.map((other) => other.listed.startedAt),
        });
        one.isTold = true;
      }
      // A process removes its file a moment before it exits.
      if (!list.has(pid) && (goneAt !== undefined || listed.isHere === false)) known.delete(pid);
    }
  };
}

export function watchLiveness(dir: string, tell: TellDeath, onError: (error: unknown) => void): () => Promise<void> {
  const look = createLiveness(dir, tell);
  return repeat(() => look(Date.now()).catch(onError), LOOK_EVERY_MS);
}
