// A workload on the real engine and store, with a clock that the test moves, and the notices that it sends.
import assert from 'node:assert/strict';
import { readRequest } from '#dist/config/fields.js';
import { SCHEDULE } from '#dist/config/schedules.js';
import { HEARTBEAT_MS } from '#dist/model/jobs.js';
import { parseDurationMs } from '#dist/model/time.js';
import { workloadKey } from '#dist/model/workloads.js';
import { declare, newWorkload } from '#dist/workloads/commands.js';
import { workloadView } from '#dist/workloads/view.js';
import { openEngine } from '../engine/rig.js';
import { exit, hook, outcome, register, sessionEnd, stop } from '../support/timeline.js';

export const KEY = workloadKey('nightly');
const LABELS = { workload: 'nightly' };
export const PASSED = { exitCode: 0, state: 'complete', reason: 'verified' };
export const UNCHECKED = { exitCode: 0, state: 'outcome_unknown', reason: 'no_checks' };
export const LOOPED = { exitCode: 19, state: 'failed', reason: 'looping' };

export async function nightly(t, schedule, options) {
  const notices = [];
  function notify({ event, incident }) {
    notices.push(`${event} ${incident.reason}`);
    return [];
  }
  const engine = await openEngine(t, { notify, ...options });
  const { store, time } = engine;
  const heartbeats = new Set();
  let count = 0;
  const newId = () => String(++count).padStart(32, '0');

  const self = {
    engine,
    notices,
    pages: () => notices.filter((notice) => notice.startsWith('opened')).map((notice) => notice.slice(7)),
    apply: (update) => store.workloads.update([KEY, update]),
    declare: (given) => self.apply(declare(readRequest(SCHEDULE, given))),
    view: async () => workloadView(KEY, (await store.workloads.one(KEY)) ?? newWorkload(), time.now, 'http://page'),
    async is(status, isOpen = false) {
      const view = await self.view();
      assert.deepEqual([view.status, view.incident !== null], [status, isOpen]);
      return view;
    },
    async wait(duration) {
      const until = time.now + parseDurationMs(duration);
      do {
        time.now = Math.min(until, heartbeats.size > 0 ? time.now + HEARTBEAT_MS : until);
        for (const beat of heartbeats) await beat();
        await engine.tick();
      } while (time.now < until);
    },
    /** A session in its first turn. */
    async start({ checks = ['tests'], parent, ...run } = {}) {
      const id = newId();
      const send = async (...events) => {
        for (const event of events) await engine.send(id, event);
      };
      if (!parent) await send(register({ attended: false, checks, labels: LABELS, ...run }));
      await engine.send(
        id,
        { source: 'note', kind: 'sender', labels: LABELS },
        hook('session_start', { cause: 'startup', parent }),
      );
      await send(hook('prompt'));
      const results = (exitCode) => checks.map((name) => outcome(name, exitCode));
      return { id, send, finish: (exitCode = 0) => send(stop(), sessionEnd(), exit(0), ...results(exitCode)) };
    },
    async run(exitCode, given) {
      const session = await self.start(given);
      await self.wait('1m');
      await session.finish(exitCode);
      await self.wait('1s');
      return session;
    },
    /** A job as `run` reports it. */
    async open() {
      const [id, startedAt, sessions] = [newId(), time.now, []];
      const state = () => ({ id, ageMs: time.now - startedAt, leaseMs: 900_000 });
      const report = (given) =>
        engine.takeJob(KEY, given, { labels: LABELS, context: { 'k8s.pod.name': `pod-${id}` } });
      const beat = () => report(state());
      heartbeats.add(beat);
      await beat();
      return {
        id,
        kill: () => heartbeats.delete(beat),
        async start(given) {
          sessions.push(await self.start({ job: id, ...given }));
          return sessions.at(-1);
        },
        async close(verdict, agoMs = 0) {
          heartbeats.delete(beat);
          const ended = { ...state(), end: { ...verdict, agoMs, session: sessions[0]?.id } };
          for (const each of sessions)
            await each.send({ source: 'run', kind: 'job_ended', report: ended, decides: true });
          await report(ended);
        },
      };
    },
  };
  if (schedule) await self.declare(schedule);
  return self;
}
