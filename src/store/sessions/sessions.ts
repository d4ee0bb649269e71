import type { SessionId } from '../../model/events.js';
import type { Database, StoreOptions } from '../database.js';
import type { Step, Update } from './group.js';
import type { ListQuery } from './reading.js';
import { detail, list, pages } from './reading.js';
import { createSweeps } from './sweeps.js';
import type { Submit } from './write-queue.js';

export function createSessions(database: Database, submit: Submit, options: StoreOptions) {
  return {
    ...createSweeps(database, submit, options),
    /** Steps the sessions in one transaction. A new session past the cap is left out of the result, and counted. */
    update: (ids: readonly SessionId[], step: Step, hints?: Pick<Update, 'bulk' | 'registers'>) =>
      submit({ ids, step, ...hints }),
    list: (query: ListQuery) => list(database, query),
    pages: (query: ListQuery) => pages(database, query),
    detail: (id: SessionId) => detail(database, id, options.record),
    watch: database.watchers.add,
  };
}
