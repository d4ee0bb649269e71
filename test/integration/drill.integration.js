// An on-call drill. The real Claude Code plays every story at once, and two stacks watch the same fleet:
// Prometheus scrapes it, and it pushes to VictoriaMetrics for vmalert. Each has an Alertmanager of its own.
import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { prepareClaude } from '../support/claude.js';
import { eventually } from '../support/eventually.js';
import { hookOf } from '../support/gateway.js';
import { bash } from '../support/model-stub.js';
import { startMonitoredFleet } from '../support/monitored-fleet.js';
import { rulesFile, startOnCall } from '../support/on-call.js';
import { freePort } from '../support/ports.js';
import { startPrometheus } from '../support/prometheus.js';
import { startRun } from '../support/run.js';
import { startVictoriaMetrics, startVmalert } from '../support/victoria-metrics.js';

const MINUTE_S = 10;
/** Both the time that a retry has, and how long a pushed sample counts. */
const FIVE_MINUTES_S = 5 * MINUTE_S;
const PATIENTLY = { timeoutMs: 240_000, intervalMs: 500 };

const WORKS = [bash('touch made')];
const IS_REFUSED = [{ status: 400, error: 'invalid_request_error' }];
/** In a tool call until the drill lets it go. */
const LINGERS = [bash('touch started; until [ -f go ]; do sleep 1; done; touch made', { timeout: 600_000 })];

/** Every page, by its workload. A story that is not here must page nobody. */
const PAGES = {
  'dies-at-once': 'ClaudeWorkloadStalled',
  fails: 'ClaudeWorkloadFailed',
  'never-fires': 'ClaudeWorkloadOverdue',
  'pod-lost': 'ClaudeWorkloadStalled',
  stalls: 'ClaudeWorkloadStalled',
};
/** With no gateway, only a push can tell of a pod that no scrape has seen. */
const PUSHED_PAGES = { ...PAGES, 'pushes-once': 'ClaudeWorkloadFailed' };

async function startStacks(t) {
  const ruleFile = rulesFile(MINUTE_S);
  const lookback = `${FIVE_MINUTES_S}s`;
  const [scraped, pushed, victoria] = await Promise.all([startOnCall(t), startOnCall(t), startVictoriaMetrics(t)]);
  const flags = [`--query.lookback-delta=${lookback}`];
  const prometheus = await startPrometheus(t, { ruleFiles: [ruleFile], alertmanager: scraped.url, flags });
  const vmalert = await startVmalert(t, { victoria, ruleFile, alertmanager: pushed.url, lookback });
  const stacks = [
    { name: 'Prometheus', ruler: prometheus, onCall: scraped, pages: PAGES },
    { name: 'vmalert', ruler: vmalert, onCall: pushed, pages: PUSHED_PAGES },
  ];
  return { prometheus, victoria, stacks };
}

const linesOf = (pages) =>
  Object.entries(pages)
    .map((page) => page.join(' '))
    .sort();
const pagesIn = (alerts) =>
  alerts
    .filter(({ labels }) => labels.notify === 'pager')
    .map(({ labels }) => `${labels.workload} ${labels.alertname}`)
    .sort();

test('an on-call drill', async (t) => {
  const { prometheus, victoria, stacks } = await startStacks(t);
  const { gateway, startPod } = await startMonitoredFleet(t, { prometheus, victoria });
  const onEachStack = (check) => Promise.all(stacks.map((stack) => eventually(() => check(stack), PATIENTLY)));

  async function job(workload, steps, { flags = [], env = { VITALS_URL: gateway.url }, command } = {}) {
    const claude = await prepareClaude(t, { plans: { main: steps }, allow: ['Bash'] });
    const declared = ['--labels', `workload=${workload},team=docs`, '--check', 'made=test -f made', ...flags];
    const { child, done } = startRun(claude, { flags: declared, env, command });
    return {
      child,
      started: () => eventually(() => assert.ok(existsSync(join(claude.cwd, 'started'))), PATIENTLY),
      letGo: () => writeFileSync(join(claude.cwd, 'go'), ''),
      async exits(expected) {
        const { code, stderr } = await done;
        assert.equal(code, expected, `${workload}: ${stderr}`);
      },
    };
  }
  const runs = async (code, ...story) => (await job(...story)).exits(code);

  // First and alone, since it alone is against the clock.
  await runs(11, 'retried', IS_REFUSED);
  await runs(0, 'retried', WORKS);

  const stories = {
    good: () => runs(0, 'good', WORKS),
    fails: () => runs(11, 'fails', IS_REFUSED),
    stalls: () => runs(124, 'stalls', [{ delayMs: 600_000 }], { flags: ['--stall-after', '20s', '--deadline', '80s'] }),
    async podLost() {
      const run = await job('pod-lost', [bash('touch started'), { delayMs: 600_000 }], {
        flags: ['--stall-after', '30s'],
      });
      await run.started();
      process.kill(-run.child.pid, 'SIGKILL');
    },
    diesAtOnce: () => runs(13, 'dies-at-once', [], { command: ['sh', '-c', 'exit 1'] }),
    pushesOnce: () => runs(11, 'pushes-once', IS_REFUSED, { env: victoria.env }),
    async neverFires() {
      const due = new Date(Date.now() + 75_000);
      const body = JSON.stringify({ cron: `${due.getUTCMinutes()} ${due.getUTCHours()} * * *`, grace: '5s' });
      const headers = { 'content-type': 'application/json' };
      assert.ok((await fetch(`${gateway.url}/v1/workloads/never-fires`, { method: 'PUT', headers, body })).ok);
    },
    async laptopCloses() {
      const run = { session_id: 'laptop', attended: true, owner: 'dev-1', stall_after: '5s' };
      await gateway.any().post('/v1/runs', { ...run, labels: { workload: 'at-a-desk' } });
      await gateway.any().post('/v1/hooks', hookOf('laptop', 'UserPromptSubmit'));
      await eventually(async () => {
        assert.equal(
          (await gateway.any().post('/v1/sessions/lookup', { session_id: 'laptop' })).body.state,
          'uncertain',
        );
      }, PATIENTLY);
    },
    async sidecarRestarts() {
      const env = { VITALS_HTTP_ADDR: `127.0.0.1:${await freePort()}`, VITALS_FINAL_ON_EXIT: 'true' };
      const sidecar = await startPod('worker', { env });
      const run = await job('sidecar-restarts', LINGERS, { env: { VITALS_URL: sidecar.url } });
      await run.started();
      await sidecar.stop();
      await startPod('worker', { env, dataDir: sidecar.dataDir });
      // Otherwise its pass would clear a false incident before that could page.
      await sleep((FIVE_MINUTES_S + MINUTE_S) * 1000);
      run.letGo();
      await run.exits(0);
    },
  };
  await Promise.all(Object.values(stories).map((play) => play()));

  await t.test('each failure pages, with its team and a link to its session', () =>
    onEachStack(({ name, onCall, pages }) => {
      assert.deepEqual(pagesIn(onCall.notified('firing')), linesOf(pages), name);
      const { labels, annotations } = onCall.notified('firing').find(({ labels }) => labels.workload === 'fails');
      assert.deepEqual([labels.team, new URL(annotations.session_url).hash], ['docs', `#session=${labels.session_id}`]);
    }),
  );

  await t.test(
    'a rollout under a healthy run pages nobody, and no page is repeated, let go or still to come',
    async () => {
      const run = await job('rolled-over', LINGERS);
      await run.started();
      await gateway.rollOut();
      run.letGo();
      await run.exits(0);
      await sleep((FIVE_MINUTES_S + MINUTE_S) * 1000);
      for (const { name, ruler, onCall, pages } of stacks) {
        assert.deepEqual(pagesIn(onCall.notified('firing')), linesOf(pages), name);
        assert.deepEqual(pagesIn(onCall.notified('resolved')), [], name);
        assert.deepEqual(pagesIn((await ruler.api('alerts')).alerts), linesOf(pages), name);
      }
    },
  );

  await t.test('a pass or an acknowledgement ends each page, and nothing takes its place', async () => {
    await Promise.all([runs(0, 'fails', WORKS), runs(0, 'pushes-once', WORKS, { env: victoria.env })]);
    const { labels } = stacks[0].onCall.notified('firing').find(({ labels }) => labels.workload === 'pod-lost');
    const acknowledged = ['workloads/stalls', 'workloads/dies-at-once', 'workloads/never-fires'];
    for (const path of [...acknowledged, `sessions/${labels.session_id}`]) {
      assert.ok((await fetch(`${gateway.url}/v1/${path}/ack`, { method: 'POST' })).ok, path);
    }
    await onEachStack(async ({ name, ruler, onCall, pages }) => {
      assert.deepEqual(pagesIn(onCall.notified('resolved')), linesOf(pages), name);
      assert.deepEqual(pagesIn(onCall.notified('firing')), linesOf(pages), name);
      assert.deepEqual(pagesIn((await ruler.api('alerts')).alerts), [], name);
    });
  });

  await t.test('every rule was evaluated', () =>
    onEachStack(async ({ ruler }) => {
      const rules = (await ruler.api('rules')).groups.flatMap((group) => group.rules);
      assert.deepEqual(new Set(rules.map(({ health }) => health)), new Set(['ok']));
    }),
  );
});
