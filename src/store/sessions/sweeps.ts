// The updates that no request causes. Each takes a few sessions at a time, so that a hook never waits long.

import { dropped } from '../../model/catalogue.js';
import type { Change } from '../../model/change.js';
import { StoreUnavailable } from '../../model/errors.js';
import type { SessionId } from '../../model/events.js';
import type { Sql } from '../../model/sql.js';
import { firstInOutbox, type StoreOptions } from '../database.js';
import type { Step } from './group.js';
import type { Submit } from './write-queue.js';

/** Sessions in one transaction: about a millisecond of work. */
export const SLICE = 8;
/** PostgreSQL works in parallel with us, and there a transaction costs as much as several sessions. */
const SHARED_SLICE = 64;
const LAG_PAGE = 256;
/** A claimed session wakes again after this, in case its step throws or its replica dies. */
const CLAIM_MS = 5000;

const ANY_DUE = 'SELECT id FROM vitals_sessions WHERE wake_at <= $1 ORDER BY wake_at LIMIT 1';
const CLAIM_DUE = `
  WITH chosen AS MATERIALIZED (
    SELECT id FROM vitals_sessions WHERE wake_at <= $1 ORDER BY wake_at LIMIT $2 FOR UPDATE SKIP LOCKED)
  UPDATE vitals_sessions SET wake_at = $3 WHERE id = ANY(ARRAY(SELECT id FROM chosen)) RETURNING id`;
const NEXT_IDS = `SELECT id FROM vitals_sessions WHERE id > $1 ORDER BY id LIMIT ${SLICE}`;
const IS_SWEPT = 'SELECT edition FROM vitals_pulse WHERE edition = $1';
const OLD_SPANS = `
  SELECT id, session, (SELECT behind FROM vitals_sessions WHERE id = next.session) AS behind
  FROM (SELECT id, session, queued_at FROM vitals_outbox WHERE queue = 'spans' AND id > $1 ORDER BY id LIMIT ${LAG_PAGE}) AS next
  WHERE queued_at < $2 ORDER BY id`;
const TROUBLED = `
  SELECT id, behind, refused,
    (SELECT queued_at ${firstInOutbox('session', 'vitals_sessions.id')} LIMIT 1) AS queued_at
  FROM vitals_sessions WHERE behind + refused > 0 AND id > $1 ORDER BY id LIMIT ${LAG_PAGE}`;

const idsOf = (rows: { id: SessionId }[]) => rows.map(({ id }) => id);

export function createSweeps(database: Sql, submit: Submit, { record, log }: StoreOptions) {
  let lastOldSpan = 0;
  let lastTroubled = '';

  /** Each session is its own update, so that a faulty one blocks no other. */
  async function stepEach(ids: SessionId[], step: Step, wokenAt?: number): Promise<Change[]> {
    const results = await Promise.allSettled(ids.map((id) => submit({ ids: [id], step, wokenAt })));
    return results.flatMap((result, index) => {
      if (result.status === 'fulfilled') return [...result.value.values()];
      if (result.reason instanceof StoreUnavailable) throw result.reason;
      record(dropped('failed_step'));
      log.error({ err: result.reason, session: ids[index] }, 'could not step a session');
      return [];
    });
  }

  async function* stepInSlices(ids: SessionId[], step: Step): AsyncIterable<Change[]> {
    for (let start = 0; start < ids.length; start += SLICE) yield stepEach(ids.slice(start, start + SLICE), step);
  }

  return {
    /** The `limit` for `updateDue` that keeps no hook waiting long. */
    dueAtOnce: database.shared ? SHARED_SLICE : SLICE,

    /** May step a session before it is due. A session whose step throws is logged, and tried again later. */
    async updateDue(now: number, limit: number, step: Step): Promise<Change[]> {
      if ((await database.query(ANY_DUE, [now])).length === 0) return [];
      return stepEach(idsOf(await database.query(CLAIM_DUE, [now, limit, now + CLAIM_MS])), step, now);
    },

    /** Steps the sessions whose `exportBehind` is out of date. A long list takes several calls. */
    async *updateLagging(queuedBefore: number, stepFor: (behind: boolean) => Step): AsyncIterable<Change[]> {
      type OldSpan = { id: number; session: SessionId; behind: number | null };
      const spans = await database.query<OldSpan>(OLD_SPANS, [lastOldSpan, queuedBefore]);
      const unmarked = new Set(spans.filter(({ behind }) => behind === 0).map(({ session }) => session));
      yield* stepInSlices([...unmarked], stepFor(true));
      lastOldSpan = spans.at(-1)?.id ?? lastOldSpan;

      type Troubled = { id: SessionId; behind: number; refused: number; queued_at: number | null };
      const troubled = await database.query<Troubled>(TROUBLED, [lastTroubled]);
      const lags = (row: Troubled) => row.refused === 1 || (row.queued_at ?? queuedBefore) < queuedBefore;
      for (const behind of [true, false]) {
        const wrong = troubled.filter((row) => lags(row) === behind && row.behind !== Number(behind));
        yield* stepInSlices(idsOf(wrong), stepFor(behind));
      }
      lastTroubled = troubled[LAG_PAGE - 1]?.id ?? '';
    },

    /** Steps every session. Skipped if the last sweep had the same `rulesHash`, unless the clock was set back. */
    async *updateAll(step: Step, rulesHash?: string): AsyncIterable<Change[]> {
      if (rulesHash && (await database.query(IS_SWEPT, [rulesHash])).length > 0) return;
      for (let after: SessionId | undefined = ''; after !== undefined; ) {
        const ids = idsOf(await database.query(NEXT_IDS, [after]));
        yield stepEach(ids, step);
        after = ids.at(-1);
      }
      if (rulesHash) await database.query('UPDATE vitals_pulse SET edition = $1', [rulesHash]);
    },
  };
}
