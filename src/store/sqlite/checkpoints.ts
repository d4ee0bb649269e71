// A checkpoint waits for the disk for tens of milliseconds, so a second connection does nearly all of it on another
// thread. The writer does the last few pages, because only then can the write-ahead log restart.
import LibsqlAsync from 'libsql/promise';
import type { DatabaseFile } from './file.js';

/** About 40 MiB of log. */
const CHECKPOINT_AFTER_WRITES = 4000;
/** Each round copies what was written during the round before. */
const ROUNDS = 3;
const CHECKPOINT = 'PRAGMA wal_checkpoint(PASSIVE)';

export function createCheckpoints(path: string, { connection, fault, sync }: DatabaseFile) {
  let writesAtLast = 0;
  let running: Promise<void> | undefined;

  async function checkpoint(last: string): Promise<void> {
    if (fault()) return;
    const background = new LibsqlAsync(path, {});
    try {
      for (let round = 0; round < ROUNDS; round++) {
        await background.exec(CHECKPOINT);
        // SQLite would leave the sync to the last checkpoint, which is the writer's.
        await sync();
      }
      if (!fault()) connection.native.exec(last);
    } finally {
      background.close();
    }
  }

  function start(last = CHECKPOINT): void {
    if (running) return;
    writesAtLast = connection.writes();
    running = checkpoint(last)
      // The log keeps every commit. A disk that fails here also fails the next write, which reports it.
      .catch(() => {})
      .finally(() => {
        running = undefined;
      });
  }

  return {
    start,
    startIfDue(): void {
      if (connection.writes() - writesAtLast >= CHECKPOINT_AFTER_WRITES) start();
    },
    /** Leaves the database file complete and its log empty, for whoever copies or replaces it. */
    async finish(): Promise<void> {
      await running;
      start('PRAGMA wal_checkpoint(TRUNCATE)');
      await running;
    },
  };
}
