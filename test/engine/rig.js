import { createEngine } from '#dist/engine/engine.js';
import { DEFAULT_POLICY } from '#dist/model/policy.js';
import { openTestStore } from '../store/steps.js';

export const MINUTE = 60_000;
export const START = Date.UTC(2026, 0, 1);
export const PROMPT = { source: 'hook', kind: 'prompt', prompt: 'p1' };
export const STOP = { source: 'hook', kind: 'stop', prompt: 'p1' };
/** Proves that the session is alive, but is no progress. */
export const NOTICE = { source: 'hook', kind: 'other_hook' };

/** The real engine, rules and store, on a clock that the test sets through `time.now`. */
export async function openEngine(t, { location = { sqlite: ':memory:' }, time = { now: START }, ...options } = {}) {
  const { monitorGaps = false, policy, ...storeOptions } = options;
  const clock = () => time.now;
  let engine;
  const stop = async (final = false) => {
    await engine?.stop({ final });
    engine = undefined;
  };
  t.after(() => stop());
  const store = await openTestStore(t, location, { clock, ...storeOptions });
  const { record, log } = store.options;
  engine = createEngine({ store, policy: { ...DEFAULT_POLICY, ...policy }, record, log, clock, monitorGaps });
  const statusOf = async (id) => (await store.sessions.detail(id)).session.status;
  return {
    ...engine,
    stop,
    store,
    time,
    statusOf,
    verdictOf: (id) => statusOf(id).then(({ state, reason }) => `${state}/${reason}`),
    send: (ids, ...events) => engine.ingest({ events: new Map([ids].flat().map((id) => [id, events])), rejected: 0 }),
    /** Lets time pass with the process awake. */
    async live(ms) {
      for (const end = time.now + ms; time.now < end; await engine.tick()) time.now += 1000;
    },
  };
}
