import assert from 'node:assert/strict';
import { test } from 'node:test';
import { readRequest } from '#dist/config/fields.js';
import { SCHEDULE } from '#dist/config/schedules.js';
import { nextTime } from '#dist/model/schedule.js';
import { parseDurationMs } from '#dist/model/time.js';
import { acknowledge, declare, forget } from '#dist/workloads/commands.js';
import { takeRun } from '#dist/workloads/reports.js';
import { asOf } from '#dist/workloads/rules.js';
import { workloadView } from '#dist/workloads/view.js';
import * as on from '../support/timeline.js';

const { exit, hook, outcome, register, sessionEnd, stop } = on;

/** A workload and its runs on one clock, which starts at midnight. */
function nightly(schedule) {
  let record = {};
  const sessions = [];
  const incidents = new Set();
  let now = on.START;
  const apply = (rule, at = now) => {
    record = (rule ?? asOf)(record, at);
    const { incident } = record;
    if (incident) incidents.add(JSON.stringify(incident));
    assert.ok(!incident || incident.atS > (record.clearedAtS ?? 0), 'an open incident is later than the last clearing');
    return self;
  };
  const self = {
    apply,
    pages: () => [...incidents].map((each) => JSON.parse(each).reason),
    get view() {
      return workloadView('nightly', structuredClone(record), now);
    },
    start(attended = false) {
      const id = String(sessions.length);
      const onRun = (news, at) => apply(takeRun({ ...news, run: { ...news.run, id } }), at);
      const session = Object.assign(on.timeline(), { now, onRun });
      sessions.push(session);
      return session.send(register({ attended, checks: ['tests'], labels: { workload: 'nightly' } }), hook('prompt'));
    },
    run(exitCode) {
      const session = self.start();
      self.wait('1m');
      session.send(stop(), sessionEnd(), exit(0), outcome('tests', exitCode));
      return self.wait('1s');
    },
    wait(duration) {
      for (const session of sessions) session.wait(duration);
      now += parseDurationMs(duration);
      return apply();
    },
    is(status, isOpen = false) {
      assert.deepEqual([self.view.status, self.view.incident !== null], [status, isOpen]);
      return self;
    },
  };
  return schedule ? apply(declare(readRequest(SCHEDULE, schedule))) : self;
}

test('failures in a row are one incident, which a pass ends', () => {
  const workload = nightly().is('unknown').run(0).is('ok').run(1).is('failing', true).wait('1d').run(1);
  assert.equal(workload.view.failures_in_a_row, 2);
  workload.start();
  workload.is('failing', true).wait('1s').run(0).is('ok');
  assert.deepEqual([workload.pages(), workload.view.failures_in_a_row], [['check_failed'], 0]);
  assert.equal(workload.run(1).pages().length, 2);
});

test('a pod that vanishes fails its workload for good, unless a retry has passed since', () => {
  const lost = nightly().run(0);
  lost.start();
  lost.is('running').wait('16m').is('failing', true).wait('2d').is('failing', true);
  assert.deepEqual([lost.pages(), lost.view.failures_in_a_row], [['model'], 1]);

  const retried = nightly({ cron: '0 0 1 6 *', max_duration: '30m' });
  retried.start();
  assert.deepEqual(retried.wait('2m').run(0).is('ok').wait('2d').is('ok').pages(), []);
});

test('a stalled run that is then killed is one incident, and a chosen stop hides no real failure', () => {
  const workload = nightly();
  const session = workload.start();
  workload.wait('20m');
  session.send(sessionEnd(), exit(143));
  assert.deepEqual([workload.wait('1m').pages(), workload.view.failures_in_a_row], [['model'], 1]);

  const stopped = nightly();
  stopped.start().send(sessionEnd(), { ...exit(143), stoppedBy: 'cancelled' });
  assert.deepEqual(stopped.run(1).pages(), ['cancelled', 'check_failed']);
});

test('a person who walks away pages nobody, and an unattended wait does once it is overdue', () => {
  const laptop = nightly();
  laptop.start(true).send(on.toolStart('c1'), on.asks('c1'));
  assert.deepEqual(laptop.wait('2d').pages(), []);
  const job = nightly();
  job.start().send(on.toolStart('c1'), on.asks('c1'));
  job.wait('29m').is('running').wait('2m').is('failing', true);
});

test('a run is missed after its grace, and the page lasts until one passes', () => {
  const workload = nightly({ cron: '0 2 * * *', grace: '10m' })
    .wait('2h9m')
    .is('unknown')
    .wait('1m')
    .is('missed', true);
  const { overdue_since, next_due_at } = workload.view;
  assert.deepEqual([overdue_since, next_due_at], ['2026-01-01T02:00:00.000Z', '2026-01-02T02:00:00.000Z']);
  workload
    .apply(declare(readRequest(SCHEDULE, { cron: '0 2 * * *' })))
    .wait('1h')
    .is('missed', true);
  const late = workload.start();
  workload.is('running', true);
  late.send(stop(), sessionEnd(), exit(0), outcome('tests', 0));
  workload.is('ok').wait('22h').is('ok').wait('2h').is('missed', true);
});

test('a run a moment early serves its time, and one by hand hours before does not', () => {
  nightly({ cron: '0 2 * * *' }).wait('1h59m58s').run(0).wait('1h').is('ok');
  nightly({ cron: '0 2 * * *' }).run(0).wait('3h').is('missed', true);
});

test('a run past max_duration fails while it lasts', () => {
  const workload = nightly({ cron: '0 2 * * *', max_duration: '5m' });
  const session = workload.start();
  workload.wait('4m').is('running').wait('1m').is('failing', true);
  session.send(stop(), sessionEnd(), exit(0), outcome('tests', 0));
  assert.deepEqual(workload.is('ok').pages(), ['max_duration']);
});

test('an acknowledgement ends the incident without calling it ok, and new trouble begins another', () => {
  const workload = nightly({ cron: '0 2 * * *' }).run(0).run(1).apply(acknowledge).is('unknown');
  workload.wait('3h').is('missed', true).apply(acknowledge).wait('20h').is('unknown').wait('4h').is('missed', true);
  workload.apply(forget).wait('3d').is('unknown');
  assert.deepEqual(workload.pages(), ['check_failed', 'missed', 'missed']);

  const overlapping = nightly();
  overlapping.start();
  overlapping.run(1).apply(acknowledge).is('running').wait('15m').is('failing', true);
});

test('a deleted workload does not come back when its lost run expires', () => {
  const workload = nightly();
  workload.start();
  workload.wait('1h').apply(forget).wait('1d').is('unknown');
});

test('a daily run is due once on each day on which the clocks change', () => {
  const timesFrom = (cron, start) => {
    const schedule = readRequest(SCHEDULE, { cron, timezone: 'Europe/Berlin' });
    let at = Date.parse(start);
    return [1, 2, 3].map(() => {
      // As the fold asks: just after a run has begun.
      at = nextTime(schedule, at + 6000);
      return new Date(at).toISOString().slice(5, 16);
    });
  };
  assert.deepEqual(timesFrom('30 2 * * *', '2026-03-27T12:00Z'), ['03-28T01:30', '03-29T01:00', '03-30T00:30']);
  assert.deepEqual(timesFrom('30 2 * * *', '2026-10-23T12:00Z'), ['10-24T00:30', '10-25T00:30', '10-26T01:30']);
  assert.deepEqual(timesFrom('0 9 * * *', '2026-10-23T12:00Z'), ['10-24T07:00', '10-25T08:00', '10-26T08:00']);
  const often = readRequest(SCHEDULE, { cron: '*/20 * * * *', timezone: 'Europe/Berlin' });
  for (let at = Date.parse('2026-10-24T23:00Z'); at < Date.parse('2026-10-25T03:00Z'); at += 7 * 60_000) {
    assert.ok(nextTime(often, at) > at, `the time after ${new Date(at).toISOString()} lies ahead`);
  }
});
