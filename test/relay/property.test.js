// Random jobs behind a relay that meets random mishaps, against a gateway that heard everything directly.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { workloadView } from '#dist/workloads/view.js';
import { seeded } from '../campaign/random.js';
import { hook, logs } from '../server/requests.js';
import { HOUR, MINUTE, openRig } from './rig.js';

const SEEDS = Number(process.env.RELAY_SEEDS ?? 24);
const PAUSES_MS = [1000, 1000, 4000, 20_000, 3 * MINUTE];
const OUTAGES_MS = [5000, 2 * MINUTE, 40 * MINUTE, 13 * HOUR, 72 * HOUR];

/** One job's requests, as `[path, json]`. `json` may depend on the job's age. */
function jobOf(random, session_id) {
  const labels = { workload: random.pick(['build', 'docs']) };
  const checks = random.chance(0.7) ? ['tests'] : [];
  const job = random.chance(0.4) ? createHash('md5').update(session_id).digest('hex') : undefined;
  const hooks = (name, more) => ['/v1/hooks', hook(session_id, name, { prompt_id: 'p', ...more })];
  const call = { tool_name: 'Bash', tool_use_id: 'call', tool_input: { command: 'make' } };
  const report = (more) => (job ? [[`/v1/jobs/${job}`, (age_ms) => ({ age_ms, lease: '30m', labels, ...more })]] : []);
  const begins = [
    ...report(),
    ['/v1/runs', { session_id, checks, labels, job }],
    hooks('UserPromptSubmit'),
    hooks('PreToolUse', call),
    ['/v1/logs', () => logs([session_id])],
  ];
  const ending = random.pick(['passes', 'passes', 'passes', 'check fails', 'no result', 'api error', 'hangs']);
  if (ending === 'hangs') return begins;
  const results = { passes: [0], 'check fails': [1] }[ending] ?? [];
  const verdicts = {
    passes: checks.length > 0 ? [0, 'complete', 'verified'] : [0, 'outcome_unknown', 'no_checks'],
    'check fails': [20, 'outcome_missing', 'check_failed'],
    'no result': [21, 'outcome_missing', 'no_result'],
    'api error': [10, 'failed', 'rate_limit'],
  };
  const [exit_code, state, reason] = verdicts[ending];
  return [
    ...begins,
    hooks('PostToolUse', call),
    ending === 'api error' ? hooks('StopFailure', { error: 'rate_limit' }) : hooks('Stop'),
    hooks('SessionEnd'),
    ['/v1/runs/exit', { session_id, exit_code: 0 }],
    ...checks.flatMap((check) => results.map((code) => ['/v1/outcomes', { session_id, check, exit_code: code }])),
    ...report({ session_ids: [session_id], end: { ago_ms: 0, exit_code, state, reason } }),
  ];
}

const pass = (rig, ms) => rig.passTo(rig.time.now + ms, Math.max(10_000, ms / 6));

/** Both the relay and the direct gateway find a gap. */
function noteGap(rig, ms) {
  const { now, skewMs } = rig.time;
  rig.direct.gaps.push({ from: now - ms, to: now });
  rig.laptop.gaps.push({ from: now + skewMs - ms, to: now + skewMs });
}

/** None of these loses anything. */
const HARMLESS = {
  'the link goes': ({ link }) => Object.assign(link, { isDown: true }),
  'the link returns': ({ link }) => Object.assign(link, { isDown: false, isFull: false }),
  'replies are lost': ({ link }) => Object.assign(link, { losesReplies: !link.losesReplies }),
  'the gateway has no room': ({ link }) => Object.assign(link, { isFull: true }),
  'the gateway restarts': ({ gateway }) => gateway.restart(),
  async 'the relay restarts'(rig) {
    await rig.laptop.restart();
    noteGap(rig, 500);
  },
  'an outage'(rig, random) {
    rig.link.isDown = true;
    return pass(rig, random.pick(OUTAGES_MS));
  },
};

const restoring = (side) => async (rig, _, backups) => {
  if (side === 'laptop' && backups[side]) noteGap(rig, 500);
  backups[side] = await rig[side].restart(backups[side]);
};

/** What a kind of trial adds to the harmless mishaps. With `loses`, the gateway may know less, and never more. */
const TRIALS = {
  'outages, restarts and refusals': {},
  'a scoped token': { options: { stamp: { scope: { team: 'docs' } } } },
  'a full queue': { options: { maxOutboxItems: 12 }, dropsEntries: true },
  'a clock that is wrong, and then set back': {
    skewMs: 3 * HOUR,
    loses: true,
    async mishap(rig) {
      if (rig.time.skewMs === 0) return;
      await rig.laptop.engine.currentContext();
      rig.time.skewMs = 0;
      noteGap(rig, 1);
      // A real sidecar reviews its sessions then.
      const { sessions } = await rig.laptop.store.sessions.list({ limit: 100 });
      await rig.laptop.engine.ingest({
        events: new Map(sessions.map(({ id }) => [id, [{ source: 'note', kind: 'sender' }]])),
      });
    },
  },
  'a gateway that is restored': { mishap: restoring('gateway'), loses: true },
  'a relay that is restored': { mishap: restoring('laptop'), loses: true, mayMissRuns: true },
  'a token that cannot report outcomes': {
    options: { stamp: { mayReportRuns: false } },
    loses: true,
    neverVerifies: true,
  },
};

async function play(t, seed, { options, mishap, skewMs = 0 }) {
  const random = seeded(seed);
  const rig = await openRig(t, { now: Date.now(), isDurable: true, ...options });
  rig.time.skewMs = skewMs;
  const jobs = Array.from({ length: 5 }, (_, index) => ({ requests: jobOf(random, `session-${index}`) }));
  const backups = {};
  while (jobs.length > 0) {
    const job = random.pick(jobs.slice(0, 2));
    job.beganAt ??= rig.time.now;
    const [path, json] = job.requests.shift();
    if (job.requests.length === 0) jobs.splice(jobs.indexOf(job), 1);
    await rig.post(path, typeof json === 'function' ? json(rig.time.now - job.beganAt) : json);
    await pass(rig, random.pick(PAUSES_MS));
    if (random.chance(0.15)) await random.pick(Object.values(HARMLESS))(rig, random);
    if (mishap && random.chance(0.08)) await mishap(rig, random, backups);
  }
  await pass(rig, 20 * MINUTE);
  HARMLESS['the link returns'](rig);
  await pass(rig, 45 * MINUTE);
  assert.equal(rig.laptop.store.outbox.sizeOf('relay'), 0);
  return rig;
}

async function accountOf({ store, clock }) {
  const { runs } = await store.history.list({ limit: 100 });
  const { sessions } = await store.sessions.list({ limit: 100 });
  const workloads = [...(await store.workloads.all())].map(([key, workload]) =>
    workloadView(key, workload, clock(), ''),
  );
  return {
    runs,
    verdicts: sessions.map(({ id, status }) => `${id} ${status.state}/${status.reason}`).sort(),
    workloads: workloads.map(({ name, status, incident }) => ({ name, status, isPaging: !!incident })),
  };
}

const isPass = ({ state, reason }) => state === 'complete' || reason === 'no_checks';
const costOf = (totals) => totals.reduce((sum, total) => sum + total, 0);

for (const [index, [name, trial]] of Object.entries(TRIALS).entries()) {
  test(name, async (t) => {
    for (let seed = index; seed < SEEDS; seed += Object.keys(TRIALS).length) {
      const closers = [];
      const rig = await play({ after: (close) => closers.push(close) }, seed, trial);
      t.after(() => Promise.all(closers.map((close) => close())));
      const [got, expected] = await Promise.all([rig.gateway, rig.direct].map(accountOf));
      const dropped = costOf(
        rig.laptop.totals.map((total) => total('outboxDropped', { queue: 'relay', cause: 'full' })),
      );
      if (!trial.loses && dropped === 0) assert.deepEqual({ seed, ...got }, { seed, ...expected });

      const lastOf = ({ runs }, id) => runs.find((run) => run.id === id);
      for (const { id } of expected.runs) {
        const [run, truth] = [lastOf(got, id), lastOf(expected, id)];
        assert.ok(run || trial.loses, `seed ${seed}: a run is missing`);
        if (run && isPass(run) && !trial.mayMissRuns)
          assert.ok(isPass(truth) && !(trial.neverVerifies && run.state === 'complete'), `seed ${seed}: a false pass`);
      }
      for (const { name: workload, status } of trial.mayMissRuns ? [] : got.workloads) {
        const truth = expected.workloads.find((each) => each.name === workload);
        assert.ok(
          status !== 'ok' || truth.status === 'ok',
          `seed ${seed}: ${workload} is ok, and should be ${truth.status}`,
        );
      }
    }
  });
}
