// Workloads whose runs nothing wraps.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { acknowledge, acknowledgeIncident, acknowledgeSession, forget } from '#dist/workloads/commands.js';
import { asks, exit, hook, outcome, sessionEnd, stop, toolStart } from '../support/timeline.js';
import { nightly } from './rig.js';

test('failures in a row are one incident, which a pass resolves', async (t) => {
  const workload = await nightly(t);
  await workload.is('unknown');
  await workload.run(0);
  await workload.is('ok');
  const failed = await workload.run(1);
  await workload.wait('1d');
  await workload.run(1);
  const { failures_in_a_row, incident } = await workload.is('failing', true);
  assert.deepEqual(
    [failures_in_a_row, incident.check, incident.url],
    [2, 'tests', `http://page/#session=${failed.id}`],
  );
  await workload.run(0);
  assert.equal((await workload.is('ok')).failures_in_a_row, 0);
  await workload.run(1);
  assert.deepEqual(workload.notices, ['opened check_failed', 'resolved check_failed', 'opened check_failed']);
  assert.notEqual((await workload.view()).incident.id, incident.id);
});

test('a pod that vanishes fails its workload for good, unless a retry has passed since', async (t) => {
  const lost = await nightly(t);
  await lost.start();
  await lost.is('running');
  await lost.wait('2d');
  assert.deepEqual([(await lost.is('failing', true)).failures_in_a_row, lost.pages()], [1, ['model']]);

  const retried = await nightly(t, { cron: '0 0 1 6 *', max_duration: '30m' });
  await retried.start();
  await retried.wait('2m');
  await retried.run(0);
  await retried.wait('2d');
  await retried.is('ok');
  assert.deepEqual(retried.pages(), []);
});

test('runs side by side do not cover for each other, whichever ends last', async (t) => {
  for (const order of [
    [1, 0],
    [0, 1],
  ]) {
    const workload = await nightly(t);
    const shards = [await workload.start(), await workload.start()];
    for (const exitCode of order) {
      await workload.wait('1s');
      await shards[exitCode].finish(exitCode);
    }
    await workload.is('failing', true);
  }
  const workload = await nightly(t);
  const passes = await workload.start();
  await workload.wait('1s');
  await workload.start();
  await passes.finish();
  await workload.wait('16m');
  await workload.is('failing', true);
});

test("a session that a run starts is in that run's job, so its pass clears nothing", async (t) => {
  const workload = await nightly(t);
  const failed = await workload.run(1);
  await workload.run(0, { parent: failed.id, checks: [] });
  assert.equal((await workload.is('failing', true)).last_run.id, failed.id);
  const { runs } = await workload.engine.store.history.list({ limit: 9 });
  assert.deepEqual(
    runs.map(({ job }) => job),
    [failed.id, failed.id],
  );

  await workload.run(0, { parent: 'a session of no workload' });
  await workload.is('ok');
});

test('a workload remembers that it has checks, until it is declared anew', async (t) => {
  const workload = await nightly(t);
  await workload.run(0);
  const late = await workload.run(0, { checks: [] });
  assert.equal(await workload.engine.verdictOf(late.id), 'outcome_unknown/pending');
  await workload.is('running');
  await late.send(outcome('tests', 0));
  await workload.is('ok');

  await workload.run(0, { checks: [] });
  await workload.wait('2m');
  const { incident } = await workload.is('failing', true);
  assert.deepEqual([incident.reason, incident.check], ['no_result', null]);
  assert.match(incident.next_action, /has checks, and this job reported none/);

  await workload.declare({ cron: '0 0 1 6 *' });
  await workload.wait('1s');
  await workload.run(0, { checks: [] });
  assert.equal((await workload.is('ok')).has_checks, false);
});

test('a check that a workload gains later changes no run that had finished', async (t) => {
  const workload = await nightly(t);
  const earlier = await workload.run(0, { checks: [] });
  await workload.run(0);
  await workload.wait('1h');
  assert.deepEqual([await workload.engine.verdictOf(earlier.id), workload.notices], ['outcome_unknown/no_checks', []]);
});

test('a stalled run that is then killed is one incident, and a chosen stop hides no real failure', async (t) => {
  const workload = await nightly(t);
  const session = await workload.start();
  await workload.wait('20m');
  await session.send(sessionEnd(), exit(143));
  await workload.wait('1m');
  assert.deepEqual([workload.pages(), (await workload.view()).failures_in_a_row], [['model'], 1]);

  const stopped = await nightly(t);
  await (await stopped.start()).send(sessionEnd(), { ...exit(143), stoppedBy: 'cancelled' });
  assert.equal((await stopped.view()).incident.severity, 'warning');
  await stopped.run(1);
  assert.deepEqual(stopped.notices, ['opened cancelled', 'resolved cancelled', 'opened check_failed']);
});

test('a person who walks away pages nobody, and an unattended wait does once it is overdue', async (t) => {
  const laptop = await nightly(t);
  await (await laptop.start({ attended: true })).send(toolStart('c1'), asks('c1'));
  await laptop.wait('2d');
  assert.deepEqual(laptop.pages(), []);
  const job = await nightly(t);
  await (await job.start()).send(toolStart('c1'), asks('c1'));
  await job.wait('29m');
  await job.is('running');
  await job.wait('2m');
  await job.is('failing', true);
});

test('a run is missed after its grace, and the page lasts until one passes', async (t) => {
  const workload = await nightly(t, { cron: '0 2 * * *', grace: '10m' });
  await workload.wait('2h9m');
  await workload.is('unknown');
  await workload.wait('1m');
  const { overdue_since, next_due_at, incident } = await workload.is('missed', true);
  const due = '2026-01-01T02:00:00.000Z';
  assert.deepEqual([overdue_since, incident.due_at, next_due_at], [due, due, '2026-01-02T02:00:00.000Z']);
  await workload.declare({ cron: '0 2 * * *' });
  await workload.wait('1h');
  await workload.is('missed', true);
  const late = await workload.start();
  await workload.is('running', true);
  await late.finish();
  await workload.wait('22h');
  await workload.is('ok');
  await workload.wait('2h');
  await workload.is('missed', true);
  assert.deepEqual(workload.notices, ['opened missed', 'resolved missed', 'opened missed']);
});

test('a run a moment early serves its time, and one by hand hours before does not', async (t) => {
  for (const [before, status] of [
    ['1h59m58s', 'ok'],
    ['0s', 'missed'],
  ]) {
    const workload = await nightly(t, { cron: '0 2 * * *' });
    await workload.wait(before);
    await workload.run(0);
    await workload.wait('3h');
    await workload.is(status, status === 'missed');
  }
});

test('an interval counts from each start, wherever in the hour that falls', async (t) => {
  const workload = await nightly(t, { cron: '@every 1h', grace: '5m' });
  for (const pause of ['20m', '58m30s', '59m20s']) {
    await workload.wait(pause);
    await workload.run(0);
  }
  await workload.wait('1h3m');
  assert.deepEqual(workload.notices, []);
  await workload.wait('1m');
  await workload.is('missed', true);
});

test('a run past max_duration fails while it lasts', async (t) => {
  const workload = await nightly(t, { cron: '0 2 * * *', max_duration: '5m' });
  const session = await workload.start();
  await workload.wait('4m');
  await workload.is('running');
  await workload.wait('1m');
  await workload.is('failing', true);
  await session.finish();
  await workload.is('ok');
  assert.deepEqual(workload.pages(), ['max_duration']);
});

test('an acknowledgement ends the incident without calling it ok, and the next pass resolves it', async (t) => {
  const workload = await nightly(t, { cron: '0 2 * * *' });
  await workload.run(0);
  await workload.run(1);
  await workload.apply(acknowledge);
  await workload.is('unknown');
  await workload.wait('3h');
  await workload.is('missed', true);
  await workload.apply(acknowledge);
  await workload.wait('20h');
  await workload.is('unknown');
  await workload.run(0);
  const events = ['opened', 'acknowledged'];
  const acknowledged = ['check_failed', 'missed'].flatMap((reason) => events.map((event) => `${event} ${reason}`));
  assert.deepEqual(workload.notices, [...acknowledged, 'resolved check_failed', 'resolved missed']);
});

test('an acknowledgement covers nothing that came after what it names', async (t) => {
  const bySession = await nightly(t, { cron: '0 2 * * *' });
  const failed = await bySession.run(1);
  await bySession.wait('3h');
  await bySession.apply(acknowledgeSession(failed.id));
  assert.equal((await bySession.is('missed', true)).incident.state, 'missed');

  const workload = await nightly(t);
  await workload.run(1);
  const first = (await workload.view()).incident;
  const second = await workload.run(1);
  await workload.apply(acknowledgeIncident(first.id));
  assert.equal((await workload.is('failing', true)).incident.session_id, second.id);
  await workload.apply(acknowledgeIncident(first.id, Infinity));
  await workload.run(1);
  const seen = await workload.is('failing', true);
  await workload.apply(acknowledgeIncident(seen.incident.id, Date.parse(seen.as_of)));
  await workload.is('unknown');
});

test('a wait that opens after an acknowledgement needs attention again', async (t) => {
  const workload = await nightly(t);
  const session = await workload.start();
  await session.send(hook('subagent_start', { agent: 'helper' }), toolStart('c1'), asks('c1'));
  await workload.engine.acknowledge(session.id);
  assert.equal((await workload.engine.statusOf(session.id)).acknowledged, true);
  await session.send({ ...toolStart('c2'), agent: 'helper' }, { ...asks('c2'), agent: 'helper' });
  assert.equal((await workload.engine.statusOf(session.id)).acknowledged, undefined);
});

test('deleting a workload resolves its incident, and its lost run does not bring it back', async (t) => {
  const workload = await nightly(t);
  await workload.start();
  await workload.wait('1h');
  await workload.apply(forget);
  await workload.wait('1d');
  await workload.is('unknown');
  assert.deepEqual(workload.notices, ['opened model', 'resolved model']);
});

test('a run whose tenant becomes known leaves no workload behind', async (t) => {
  const workload = await nightly(t);
  const session = await workload.start();
  await session.send({ source: 'note', kind: 'sender', scope: { team: 'docs' } }, stop());
  const kept = [...(await workload.engine.store.workloads.all())].filter(([, { deleted }]) => !deleted);
  assert.deepEqual(
    kept.map(([key]) => key),
    ['["nightly",{"team":"docs"}]'],
  );
});
