// Workloads whose jobs report themselves, as those of `run`, `gate` and the Action do.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { detailOf } from '#dist/health/view.js';
import { DEFAULT_POLICY } from '#dist/model/policy.js';
import { judge, worstOf } from '#dist/run/exit-codes.js';
import { acknowledge } from '#dist/workloads/commands.js';
import { exit, hook, outcome, sessionEnd } from '../support/timeline.js';
import { LOOPED, nightly, PASSED, UNCHECKED } from './rig.js';

const fails = (session) => session.send(hook('stop_failure', { error: 'overloaded' }), sessionEnd(), exit(1));

test("the job's verdict is the workload's, whatever its sessions did", async (t) => {
  const workload = await nightly(t);
  const job = await workload.open();
  await (await job.start()).finish();
  await workload.is('running');
  await job.close(LOOPED);
  const { incident, last_job } = await workload.is('failing', true);
  assert.deepEqual([incident.reason, incident.job, last_job.exit_code], ['looping', job.id, 19]);
  assert.deepEqual(incident.context, { 'k8s.pod.name': `pod-${job.id}` });

  await workload.wait('1s');
  const mended = await workload.open();
  await fails(await mended.start());
  await workload.wait('1m');
  await mended.close(PASSED);
  await workload.is('ok');
  assert.deepEqual(workload.notices, ['opened looping', 'resolved looping']);
});

test('a job that stops reporting is lost, also before its first session and after its last', async (t) => {
  for (const sessions of [0, 1]) {
    const workload = await nightly(t);
    const job = await workload.open();
    if (sessions > 0) await (await job.start()).finish();
    await workload.wait('1h');
    job.kill();
    await workload.wait('14m');
    await workload.is('running');
    await workload.wait('2m');
    assert.equal((await workload.is('failing', true)).incident.reason, 'job_lost');
  }
});

test('a retry clears a job that was killed, and not one that hangs and lives', async (t) => {
  for (const isKilled of [true, false]) {
    const workload = await nightly(t);
    const first = await workload.open();
    await first.start();
    await workload.wait('20m');
    if (isKilled) first.kill();
    await workload.wait('1s');
    await (await workload.open()).close(PASSED);
    await workload.is('failing', true);
    await workload.wait('1m');
    await workload.is(isKilled ? 'ok' : 'failing', !isKilled);
    assert.deepEqual(workload.pages(), ['model']);
  }
});

test('an end that arrives late counts at its own time', async (t) => {
  const workload = await nightly(t);
  const delayed = await workload.open();
  delayed.kill();
  await workload.wait('2m');
  await (await workload.open()).close(PASSED);
  await delayed.close(LOOPED, 60_000);
  await workload.is('ok');
  assert.deepEqual(workload.notices, []);
});

test("a later step's check decides a job that passed without one", async (t) => {
  const workload = await nightly(t);
  for (const exitCode of [1, 1, 0]) {
    await workload.wait('1s');
    const job = await workload.open();
    const session = await job.start({ checks: [] });
    await session.finish();
    await job.close(UNCHECKED);
    await workload.wait('30s');
    await session.send(outcome('tests', exitCode));
  }
  await workload.is('ok');
  assert.deepEqual(workload.notices, ['opened check_failed', 'resolved check_failed']);
});

test('a sidecar that stops with its pod ends the jobs that are open', async (t) => {
  const workload = await nightly(t);
  (await workload.open()).kill();
  await workload.wait('1s');
  await workload.engine.stop(true);
  await workload.is('failing', true);
});

test('more shards than a workload keeps still page for the one that fails', async (t) => {
  const workload = await nightly(t);
  const shards = [];
  for (let count = 0; count < 150; count++) shards.push(await workload.open());
  workload.engine.time.now += 1000;
  for (const [index, shard] of shards.entries()) await shard.close(index === 0 ? LOOPED : PASSED);
  await workload.is('failing', true);
  assert.ok(workload.engine.store.total('dropped', { what: 'open_job' }) > 0);
});

const ENDINGS = {
  passes: (session) => session.finish(0),
  'fails its check': (session) => session.finish(1),
  'is refused': fails,
  'is killed': (session) => session.send(exit(137)),
  hangs() {},
};
const oneAction = fc.oneof(
  fc.record({ kind: fc.constant('open') }),
  fc.record({
    kind: fc.constant('session'),
    job: fc.nat(),
    ending: fc.constantFrom('passes', 'passes', ...Object.keys(ENDINGS)),
    checks: fc.constantFrom([], ['tests']),
  }),
  fc.record({
    kind: fc.constant('close'),
    job: fc.nat(),
    more: fc.constantFrom(
      {},
      {},
      { requireChecks: true },
      { tripped: ['looping'] },
      { interruption: 'SIGTERM' },
      { agentExitCode: 3 },
    ),
  }),
  fc.record({ kind: fc.constant('helper'), job: fc.nat() }),
  fc.record({ kind: fc.constant('acknowledge') }),
  fc.record({ kind: fc.constant('wait'), duration: fc.constantFrom('1s', '10s', '3m') }),
);

/** A job that begins and passes at once, beside any that are open. */
const RETRY = [
  { kind: 'open' },
  { kind: 'session', job: -1, ending: 'passes', checks: ['tests'] },
  { kind: 'close', job: -1 },
];
const script = fc
  .array(fc.oneof({ arbitrary: oneAction, weight: 4 }, fc.constant(RETRY)), { minLength: 5, maxLength: 16 })
  .map((actions) => actions.flat());

test('a workload is never ok while its latest job exited non-zero, and each incident opens once', async (t) => {
  const seen = { ok: 0, failed: 0 };
  async function play(actions) {
    const workload = await nightly(t);
    const { store } = workload.engine;
    const jobs = [];
    const exits = [];
    for (const { kind, job: number = 0, ending, checks, more, duration = '1s' } of actions) {
      const open = jobs.filter(({ exitCode }) => exitCode === undefined);
      const job = open.at(number < 0 ? number : number % open.length);
      if (kind === 'open' || (kind === 'session' && !job)) jobs.push({ ...(await workload.open()), sessions: [] });
      if (kind === 'session') {
        const own = job ?? jobs.at(-1);
        own.sessions.push(await own.start({ checks }));
        await ENDINGS[ending](own.sessions.at(-1));
      }
      const parent = jobs.at(-1)?.sessions[0]?.id;
      if (kind === 'helper' && parent) await (await workload.start({ parent, checks: [] })).finish();
      if (kind === 'acknowledge') await workload.apply(acknowledge);
      if (kind === 'close' && job) {
        const details = await Promise.all(job.sessions.map(({ id }) => store.sessions.detail(id)));
        const views = details.map(({ session }) => ({ view: detailOf(session, [], DEFAULT_POLICY) }));
        const { why, ...verdict } = judge({ session: worstOf(views)?.view, results: [], ...more });
        await job.close(verdict);
        job.exitCode = verdict.exitCode;
        exits.push(job.exitCode);
      }
      await workload.wait(duration);

      const { status, incident } = await workload.view();
      // The latest by its start, and the latest by its end.
      const hasFailed = !!(jobs.at(-1)?.exitCode || exits.at(-1));
      assert.ok(!(hasFailed && status === 'ok'));
      assert.ok(status !== 'failing' || incident);
      if (hasFailed || status === 'ok') seen[hasFailed ? 'failed' : 'ok']++;
    }
    const told = (event) => workload.notices.filter((notice) => notice.startsWith(event)).length;
    const { incident, seen: acknowledged = [] } = (await store.workloads.all()).values().next().value ?? {};
    assert.equal(told('opened'), told('resolved') + acknowledged.length + Number(!!incident));
    await workload.engine.stop();
  }
  await fc.assert(fc.asyncProperty(script, play), {
    seed: 25,
    numRuns: 100,
  });
  assert.ok(seen.ok > 20 && seen.failed > 200, JSON.stringify(seen));
});
