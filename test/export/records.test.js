import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import { describe, test } from 'node:test';
import { eventually } from '../support/eventually.js';
import { PROTOCOLS, startOtlpReceiver } from '../support/otlp-receiver.js';
import { startSidecar } from '../support/sidecar.js';
import { scrape } from './helpers.js';

const WHOSE = { owner: 'oncall', labels: { workload: 'nightly', team: 'docs' } };
const named = (backend, kind) =>
  backend.verdicts().filter(({ eventName }) => eventName === `claude_code.health.${kind}`);

async function start(t, script, env) {
  const backend = await startOtlpReceiver(t, script);
  const sidecar = await startSidecar(t, { env: { ...backend.env, ...env } });
  await sidecar.post('/v1/runs', { session_id: 'raw-id', ...WHOSE });
  await sidecar.post('/v1/hooks', { session_id: 'raw-id', hook_event_name: 'UserPromptSubmit' });
  await sidecar.post('/v1/hooks', { session_id: 'raw-id', hook_event_name: 'StopFailure', error: 'billing_error' });
  await sidecar.post('/v1/runs/exit', { session_id: 'raw-id', exit_code: 1 });
  return { backend, sidecar };
}

describe('log records', { concurrency: 3 }, () => {
  for (const protocol of PROTOCOLS) {
    test(`a failed run's verdict, run and incident arrive over ${protocol}, with the ids of their spans`, async (t) => {
      const { backend } = await start(t, { protocol });
      await eventually(() => {
        const records = [named(backend, 'transition').at(-1), ...named(backend, 'run'), ...named(backend, 'incident')];
        assert.deepEqual(
          records.map(({ severityText, attributes: { reason, owner, team } }) => [severityText, reason, owner, team]),
          Array(3).fill(['ERROR', 'billing_error', 'oncall', 'docs']),
        );
        const span = backend.spans().find(({ name }) => name === 'run failed');
        assert.deepEqual([records[1].traceId, records[1].spanId, span.status.code], [span.traceId, span.spanId, 2]);
      });
      assert.ok(backend.spans().every(({ attributes }) => attributes.owner === 'oncall' && attributes.team === 'docs'));
      assert.doesNotMatch(backend.text(), /raw-id|sha256/);
    });

    test(`a ${protocol} backend that takes no logs costs a counted drop and one line in the log`, async (t) => {
      const fault = ({ signal }) => (signal === 'logs' ? { status: 404 } : {});
      const { backend, sidecar } = await start(t, { protocol, fault });
      await eventually(async () => {
        const { sum } = await scrape(sidecar);
        const [enqueued, dropped] = ['enqueued', 'dropped'].map((name) =>
          sum(`outbox_${name}_total`, { queue: 'records' }),
        );
        assert.ok(enqueued >= 4);
        assert.equal(dropped, enqueued);
      });
      assert.equal(backend.requests.filter(({ signal }) => signal === 'logs').length, 1);
      assert.equal(sidecar.output().match(/"signal":"logs"/g).length, 1);
      assert.equal((await sidecar.get('/v1/info')).body.export.logs?.last_error, undefined);
    });
  }

  test('the join key is the plain SHA-256 of the id, and a forwarded record gains the verdict', async (t) => {
    const { backend, sidecar } = await start(t, {}, { VITALS_JOIN_KEY: 'true', VITALS_FORWARD: 'logs' });
    const attributes = Object.entries({ 'event.name': 'auth', 'session.id': 'raw-id' }).map(([key, stringValue]) => ({
      key,
      value: { stringValue },
    }));
    const scopeLogs = [{ scope: { name: 'com.anthropic.claude_code.events' }, logRecords: [{ attributes }] }];
    await sidecar.post('/v1/logs', { resourceLogs: [{ scopeLogs }] });
    await eventually(() => {
      const forwarded = backend.logs().find((record) => record.attributes['event.name'] === 'auth').attributes;
      assert.deepEqual(
        [forwarded['claude_code.health.state'], forwarded.owner, forwarded.team],
        ['failed', 'oncall', 'docs'],
      );
      assert.equal(named(backend, 'run')[0].attributes['session.id.sha256'], hash('sha256', 'raw-id'));
    });
  });

  test('OTEL_LOGS_EXPORTER=none turns them off', async (t) => {
    const { backend, sidecar } = await start(t, {}, { OTEL_LOGS_EXPORTER: 'none' });
    await sidecar.post('/v1/flush', {});
    assert.deepEqual([backend.spans().length > 0, backend.verdicts()], [true, []]);
  });
});
