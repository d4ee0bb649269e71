// The real Claude Code, whose telemetry already goes to a company's Collector.
import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { telemetryEnv } from '../support/claude.js';
import { CLI } from '../support/cli.js';
import { startCompany } from '../support/company.js';
import { eventually } from '../support/eventually.js';
import { createJob } from '../support/github-runner.js';
import { prompt } from '../support/model-stub.js';
import { PROTOCOLS, startOtlpReceiver } from '../support/otlp-receiver.js';
import { withEtc } from '../support/policy.js';
import { prepareJob, startRun, verdictOf } from '../support/run.js';
import { startSidecar } from '../support/sidecar.js';
import { startVictoriaMetrics } from '../support/victoria-metrics.js';

const PAGE = readFileSync(new URL('../../docs/reference/logs.md', import.meta.url), 'utf8');
const queriesIn = (language) =>
  [...PAGE.matchAll(new RegExp(`^\`{3}${language}\n(.*)`, 'gm'))].map(([, query]) => query);
const PATIENT = { timeoutMs: 60_000, intervalMs: 300 };

const idsIn = (records) => [...new Set(records.map(({ attributes }) => attributes['session.id']))];
const costIn = (records) => records.reduce((sum, { attributes }) => sum + Number(attributes.cost_usd ?? 0), 0);
const ofSession = (receiver, id) => receiver.logs().filter(({ attributes }) => attributes['session.id'] === id);

/** Claude Code numbers its records, so a gap is a loss and a repeat is a double. */
function assertEachOnce(records) {
  const numbers = records.map(({ attributes }) => Number(attributes['event.sequence'])).sort((a, b) => a - b);
  assert.deepEqual(numbers, [...numbers.keys()]);
}

/** The fields of the records of a prompt, a request and a call. Plugins and hooks add records of other kinds. */
const shapeOf = (records) =>
  records
    .filter(({ attributes }) => /^(user_prompt|api_request|tool_result)$/.test(attributes['event.name']))
    .map(({ body, attributes }) => [body, Object.keys(attributes).sort()]);

test('under a policy, init, run and the Action leave the telemetry alone, and verdicts join it', async (t) => {
  const { collector, copy, policy, ask } = await startCompany(t);
  const victoria = await startVictoriaMetrics(t);
  const exporting = { ...collector.env(), ...victoria.env, OTEL_METRIC_EXPORT_INTERVAL: '1000' };
  const sidecar = await startSidecar(t, { env: { ...exporting, VITALS_JOIN_KEY: 'true' } });
  const etc = { '/etc/claude-code/managed-settings.json': JSON.stringify(policy) };

  /** Resolves to the session's records at the Collector, and to its run in the sidecar. */
  async function played(act) {
    const claude = await prepareJob(t);
    const start = (command, args, options) => claude.start('unshare', withEtc(etc, [command, ...args]), options);
    const before = idsIn(copy.logs());
    await act({ ...claude, start });
    return eventually(async () => {
      const [id, ...others] = idsIn(copy.logs()).filter((each) => !before.includes(each));
      assert.deepEqual(others, []);
      const records = ofSession(copy, id);
      assert.equal(shapeOf(records).length, 4);
      const session = (await sidecar.post('/v1/sessions/lookup', { session_id: id })).body;
      const [run] = session.id ? (await sidecar.get(`/v1/history?session=${session.id}`)).body.runs : [];
      return { id, records, run };
    }, PATIENT);
  }
  const agent = ['-p', prompt('works')];
  const fails = 'report=test -s other.md';

  const alone = await played((claude) => claude.start('claude', agent).done);
  const cases = {
    init: await played(async (claude) => {
      const flags = ['--url', sidecar.url, '--yes', '--owner', 'init-owner', '--labels', 'team=init'];
      const { code, stdout, stderr } = await claude.start('node', [CLI, 'init', ...flags]).done;
      assert.equal(code, 0, stdout + stderr);
      await claude.start('claude', agent).done;
    }),
    run: await played(async (claude) => {
      const flags = ['--owner', 'run-owner', '--labels', 'team=run', '--check', fails];
      const result = await startRun(claude, { flags, command: ['claude', ...agent], env: { VITALS_URL: sidecar.url } })
        .done;
      assert.equal(verdictOf(result), '10 outcome_missing check_failed');
    }),
    action: await played(async (claude) => {
      const job = createJob(claude);
      await job.uses('connect', { url: sidecar.url, owner: 'action-owner', labels: 'team=action', check: fails });
      await job.run(`claude -p '${prompt('works')}'`);
      assert.equal((await job.uses('gate')).outputs.verdict, 'outcome_missing');
    }),
  };

  for (const [name, { records, run }] of Object.entries(cases)) {
    assertEachOnce(records);
    assert.deepEqual(shapeOf(records), shapeOf(alone.records), name);
    assert.deepEqual(
      [run.state, run.owner, run.labels.team, run.usage.cost_usd.toFixed(6)],
      [name === 'init' ? 'outcome_unknown' : 'outcome_missing', `${name}-owner`, name, costIn(records).toFixed(6)],
    );
  }

  const counted = copy.points('claude_code.session.count');
  assert.deepEqual(idsIn(counted).sort(), idsIn(copy.logs()).sort());

  const [failures, joined] = queriesIn('logsql');
  const teams = ['action', 'run'];
  await eventually(async () => {
    const rows = (await ask(failures)).sort((a, b) => a.team.localeCompare(b.team));
    assert.deepEqual(
      rows,
      teams.map((team) => ({ team, reason: 'check_failed', runs: '1' })),
    );
    const own = await ask(joined);
    for (const { id } of teams.map((team) => cases[team])) {
      const found = own.filter((row) => row['session.id'] === id && row['session.id.sha256'] === hash('sha256', id));
      assert.equal(found.length, ofSession(copy, id).length);
    }
    assert.equal(new Set(own.map((row) => row['session.id'])).size, 2);
    const series = await victoria.query(queriesIn('promql')[0]);
    assert.deepEqual(
      series.map(({ labels, value }) => [labels.team, labels.reason, value]).sort(),
      teams.map((team) => [team, 'check_failed', 1]),
    );
  }, PATIENT);
});

for (const protocol of PROTOCOLS) {
  test(`with no plugin, run passes an exact copy of the logs on over ${protocol}`, async (t) => {
    const theirs = await startOtlpReceiver(t, { protocol });
    const env = { ...telemetryEnv(theirs.url, protocol), OTEL_EXPORTER_OTLP_HEADERS: 'x-company=1' };
    const claude = await prepareJob(t, { settings: { env } });
    const result = await startRun(claude, {
      flags: ['--claude-version', '2.1.240'],
      command: ['claude', '-p', prompt('works')],
    }).done;
    assert.equal(verdictOf(result), '0 outcome_unknown no_checks');
    const records = theirs.logs();
    assertEachOnce(records);
    assert.match(idsIn(records).join(), /^[0-9a-f-]{36}$/);
    assert.equal(result.report.usage.cost_usd.toFixed(6), costIn(records).toFixed(6));
    assert.ok(theirs.accepted('metrics').length > 0);
    assert.ok(theirs.requests.every(({ headers }) => headers['x-company'] === '1'));
  });
}

test('--redirect takes the telemetry away', async (t) => {
  const theirs = await startOtlpReceiver(t);
  const claude = await prepareJob(t, { settings: { env: telemetryEnv(theirs.url) } });
  const result = await startRun(claude, { flags: ['--redirect'], command: ['claude', '-p', prompt('works')] }).done;
  assert.deepEqual([verdictOf(result), theirs.requests.length], ['0 outcome_unknown no_checks', 0]);
});
