// The Kubernetes examples' own scripts, variables and managed settings, with the real Claude Code.
// GitHub is a local repository and a stand-in for `gh`.

import assert from 'node:assert/strict';
import { chownSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { CATALOGUE, prometheusName } from '#dist/model/catalogue.js';
import { containerOf, EXAMPLES, envOf, pathOf, RULES_FILE, SECRET } from '../deploy/kit.js';
import { prepareClaude } from '../support/claude.js';
import { CLI, tempDir } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { prompt } from '../support/model-stub.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';
import { withEtc } from '../support/policy.js';
import { succeed } from '../support/programs.js';
import { yamlFile } from '../support/prometheus.js';
import { FREE_PORTS, startSidecar } from '../support/sidecar.js';

const GH = `case "$1 $2" in
  "auth setup-git") ;;
  "pr create") git ls-remote --exit-code origin "$BRANCH" && echo "$BRANCH" > "$HOME/pull-request" ;;
  "pr view") grep -qx "$3" "$HOME/pull-request" && echo OPEN ;;
  "issue list") echo 0 ;;
  *) exit 1 ;;
esac`;
/** The company's own, in the agent's image. */
const POLICY = { permissions: { deny: ['Bash(touch *)'] } };

const shell = (command, more) => ({ tools: [['Bash', { command }]], ...more });

const OPENS_PULL_REQUEST = ['git commit --allow-empty -m Update', 'git push origin HEAD', 'gh pr create --fill'];

async function prepareAgent(t, workload, sidecar, steps) {
  const claude = await prepareClaude(t, { plans: { task: steps } });
  // As with an emptyDir, the working directory is another user's.
  chownSync(claude.cwd, 65534, 65534);
  for (const [name, script] of Object.entries({ gh: GH, 'claude-vitals': `exec node '${CLI}' "$@"` })) {
    writeFileSync(join(claude.home, 'bin', name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  }
  const repository = tempDir();
  await succeed('git', ['init', '--bare', repository]);
  const own = envOf(containerOf(workload, 'agent'), [...EXAMPLES, SECRET]);
  if (own.OTEL_EXPORTER_OTLP_ENDPOINT) own.OTEL_EXPORTER_OTLP_ENDPOINT = sidecar.url;
  return { claude, env: { ...own, VITALS_URL: sidecar.url, REPOSITORY: repository, PROMPT: prompt('task') } };
}

async function startPod(t, kind, steps) {
  const workload = EXAMPLES.find((object) => object.kind === kind);
  const variables = (name) => envOf(containerOf(workload, name), [...EXAMPLES, SECRET]);
  const backend = await startOtlpReceiver(t);
  const local = { ...FREE_PORTS, ...backend.env, VITALS_DATA_DIR: join(tempDir(), 'data') };
  const sidecar = await startSidecar(t, { env: { ...variables('claude-vitals'), ...local } });

  const { args, volumeMounts } = containerOf(workload, 'agent');
  const { mountPath, subPath } = volumeMounts.find(({ name }) => name === 'claude-managed-settings');
  const { data } = EXAMPLES.find(({ metadata }) => metadata.name === 'claude-managed-settings');
  const etc = {
    '/etc/claude-code/managed-settings.json': JSON.stringify(POLICY),
    [mountPath]: data[subPath].replaceAll(new URL(variables('agent').VITALS_URL).port, new URL(sidecar.url).port),
  };

  const { claude, env } = await prepareAgent(t, workload, sidecar, steps);
  const startAgent = (argv = args) => claude.start('unshare', withEtc(etc, argv), { env });
  const session = async () => (await sidecar.get('/v1/sessions')).body.sessions[0];
  return { backend, sidecar, claude, startAgent, session };
}

/** Gives promtool the sidecar's last push as Prometheus would store it, and expects `alerts` after an hour's silence. */
async function assertFiresAnHourLater(backend, alerts) {
  const lastPush = backend.points(CATALOGUE.sessions.name).at(-1).timeUnixNano;
  const input_series = [CATALOGUE.attention, CATALOGUE.flagged, CATALOGUE.incident, CATALOGUE.lastCleared].flatMap(
    (spec) =>
      backend
        .points(spec.name)
        .filter(({ timeUnixNano }) => timeUnixNano === lastPush)
        .map(({ attributes, resource, value }) => {
          const labels = { ...attributes, job: resource['service.name'], instance: resource['service.instance.id'] };
          const pairs = Object.entries(labels).map(([name, text]) => `${name.replaceAll('.', '_')}="${text}"`);
          return { series: `${prometheusName(spec)}{${pairs}}`, values: `_ ${value}` };
        }),
  );
  const exp_samples = alerts.map((alert) => ({
    labels: `{alertname="${alert}", workload="nightly-update"}`,
    value: 1,
  }));
  const expr = 'count by (alertname, workload) (ALERTS{alertstate="firing"})';
  const tests = [{ interval: '1m', input_series, promql_expr_test: [{ expr, eval_time: '61m', exp_samples }] }];
  await succeed('promtool', ['test', 'rules', yamlFile({ rule_files: [pathOf(RULES_FILE)], tests })]);
}

test("the pod's settings alone connect both hooks and telemetry, and the image's policy holds", async (t) => {
  const pod = await startPod(t, 'Deployment', [shell('touch denied'), shell('mkdir allowed')]);
  assert.equal((await pod.startAgent(['claude', '-p', prompt('task'), '--allowedTools', 'Bash']).done).code, 0);
  assert.deepEqual(readdirSync(pod.claude.cwd), ['allowed']);
  await eventually(async () => {
    const { state, ended, delivery, labels, usage } = await pod.session();
    assert.deepEqual([state, ended, delivery, labels.workload], ['outcome_unknown', true, 'delivered', 'issue-triage']);
    assert.ok(usage.cost_usd > 0);
  });
});

test('the nightly run that opens its pull request succeeds, pushes its completion, and pages nobody', async (t) => {
  const pod = await startPod(
    t,
    'CronJob',
    OPENS_PULL_REQUEST.map((step) => shell(step)),
  );
  const { code, stderr } = await pod.startAgent().done;
  assert.equal(code, 0, stderr);
  const { id, state, delivery, signals } = await pod.session();
  assert.deepEqual([state, delivery, signals], ['complete', 'healthy', []]);
  // Both the managed settings and `run` connect the hooks, and still each call counts once.
  const { evidence } = (await pod.sidecar.get(`/v1/sessions/${id}`)).body;
  assert.equal(evidence.filter(({ kind }) => kind === 'tool_ended').length, OPENS_PULL_REQUEST.length);

  assert.equal(await pod.sidecar.stop(), 0);
  const { attributes, resource } = pod.backend.points(CATALOGUE.lastCompleted.name).at(-1);
  assert.deepEqual([attributes.workload, resource['k8s.pod.name']], ['nightly-update', 'pod-1']);
  assert.deepEqual(pod.backend.points(CATALOGUE.toolCalls.name), [], 'a short-lived pod has few series');
  await assertFiresAnHourLater(pod.backend, []);
});

test('the nightly run that only says it is done fails, and its last push still pages an hour later', async (t) => {
  const pod = await startPod(t, 'CronJob', []);
  const { code, stderr } = await pod.startAgent().done;
  assert.notEqual(code, 0);
  assert.match(stderr, /outcome_missing/);
  await pod.sidecar.stop();
  await assertFiresAnHourLater(pod.backend, ['ClaudeWorkloadOutcomeMissing']);
});

test('the nightly run that passes its budget is stopped, and pages', async (t) => {
  const costly = shell('git status', { usage: { output_tokens: 5_000_000 } });
  const more = Array.from({ length: 30 }, (_, index) => shell(`git log -${index + 1}`, { delayMs: 1000 }));
  const pod = await startPod(t, 'CronJob', [costly, ...more]);
  assert.match((await pod.startAgent().done).stderr, /budget_exceeded/);
  await pod.sidecar.stop();
  await assertFiresAnHourLater(pod.backend, ['ClaudeWorkloadFailed']);
});

test('the nightly run that is killed in mid-turn pages from what the sidecar pushes on SIGTERM', async (t) => {
  const pod = await startPod(t, 'CronJob', [{ delayMs: 600_000 }]);
  const agent = pod.startAgent();
  await eventually(async () => assert.equal((await pod.session())?.state, 'working'), { timeoutMs: 60_000 });
  // As the kubelet does, this ends the whole container, so `run` has no chance to report.
  process.kill(-agent.child.pid, 'SIGKILL');
  await pod.sidecar.stop();
  await assertFiresAnHourLater(pod.backend, ['ClaudeWorkloadFailed']);
});

test('the worker that is told to stop in mid-run completes that run first', async (t) => {
  const pod = await startPod(t, 'Deployment', [{ delayMs: 3000 }]);
  const agent = pod.startAgent();
  await eventually(async () => assert.ok(await pod.session()), { timeoutMs: 60_000 });
  agent.child.kill('SIGTERM');
  const { stderr } = await agent.done;
  assert.equal((await pod.session()).state, 'complete', stderr);
});

test('the run that reports to a gateway, with tokens of its team, has its verdict there once its pod has gone', async (t) => {
  const workload = EXAMPLES.find(({ metadata }) => metadata.name === 'nightly-docs');
  const keys = { ingest: 'token', outcome: 'outcome-token', read: 'read-token' };
  const tokens = Object.entries(keys).map(([can, name]) => ({
    name,
    token: atob(SECRET.data[name]),
    can,
    labels: { team: 'docs' },
  }));
  const gateway = await startSidecar(t, { env: { VITALS_GATEWAY: 'true', VITALS_TOKENS: JSON.stringify(tokens) } });
  const [program, ...args] = containerOf(workload, 'agent').args;
  for (const steps of [OPENS_PULL_REQUEST, []]) {
    const { claude, env } = await prepareAgent(
      t,
      workload,
      gateway,
      steps.map((step) => shell(step)),
    );
    const { code, stderr } = await claude.start(program, args, { env }).done;
    assert.equal(code === 0, steps.length > 0, stderr);
  }
  const { sessions } = (await gateway.get('/v1/sessions', { authorization: `Bearer ${tokens.at(-1).token}` })).body;
  const labels = { workload: 'nightly-docs', team: 'docs' };
  assert.deepEqual(
    sessions.map((one) => [one.state, one.labels]),
    [
      ['outcome_missing', labels],
      ['complete', labels],
    ],
  );
  assert.doesNotMatch(gateway.output(), /refused/);
});
