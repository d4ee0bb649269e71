import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { test } from 'node:test';
import { createClient } from '#dist/client/api.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';
import { startSidecar } from '../support/sidecar.js';
import { hook, logs } from './requests.js';

const KEY = 'a key that is long enough';
const hashOf = (raw) => createHmac('sha256', KEY).update(raw).digest('hex').slice(0, 32);
const toolCall = (id, n) => hook(id, 'PreToolUse', { tool_name: 'Bash', tool_use_id: `t${n}`, tool_input: { n } });

test('the API', async (t) => {
  const sidecar = await startSidecar(t, { env: { VITALS_HASH_KEY: KEY, VITALS_BUDGET_USD: '0.1' } });
  const api = createClient({ url: sidecar.url });
  const rawIds = Array.from({ length: 20 }, (_, i) => `session-${i}`);
  for (const id of rawIds) await api.hook(hook(id));
  await api.hook(hook('session-7', 'StopFailure', { error: 'rate_limit' }));

  await t.test('pages through every session once, the urgent first', async () => {
    const ids = [];
    let cursor;
    do {
      const page = await api.sessions({ limit: 7, cursor });
      ids.push(...page.sessions.map(({ id }) => id));
      cursor = page.next_cursor;
    } while (cursor);
    assert.equal(ids[0], hashOf('session-7'));
    assert.deepEqual(ids.toSorted(), rawIds.map(hashOf).sort());
  });

  await t.test('filters by state, and refuses a query that it cannot honour', async () => {
    assert.equal((await api.sessions({ state: ['failed', 'stalled'] })).sessions.length, 1);
    for (const query of ['state=CANARY', 'limit=0', 'limit=1001', 'limit=CANARY', 'cursor=CANARY']) {
      const { status, body, text } = await sidecar.get(`/v1/sessions?${query}`);
      assert.deepEqual([status, body.error], [400, 'bad_input'], query);
      assert.doesNotMatch(text, /CANARY/);
    }
  });

  await t.test('finds a session by its hash, a prefix or its raw id', async () => {
    const id = hashOf('session-3');
    assert.equal((await api.session(id)).id, id);
    assert.equal((await api.session(id.slice(0, 8).toUpperCase())).id, id);
    assert.equal((await api.lookup('session-3')).id, id);
    for (const absent of ['0'.repeat(32), '0'.repeat(12), 'session-3', '%'])
      assert.equal(await api.session(absent), undefined);
    assert.equal(await api.lookup('never-seen'), undefined);
    const digits = rawIds.map((raw) => hashOf(raw)[0]);
    await assert.rejects(api.session(digits.find((digit, i) => digits.indexOf(digit) < i)), { status: 409 });
  });

  await t.test('reads back a receipt that it gave, and none that it did not', async () => {
    const { receipt } = await api.hook(toolCall('session-1', 1));
    assert.deepEqual(await api.receipt(receipt), { receipt, session_id: hashOf('session-1'), export: 'none' });
    for (const forged of [`${receipt}0`, `${'0'.repeat(32)}.1`, 'nonsense'])
      assert.equal(await api.receipt(forged), undefined);
  });

  await t.test('takes a run from its registration to a verified outcome', async () => {
    const { id } = await api.registerRun({ session_id: 'run', checks: ['tests'] });
    assert.equal(id, hashOf('run'));
    await api.hook(hook('run'));
    await api.hook(hook('run', 'Stop'));
    await api.reportExit({ session_id: 'run', exit_code: 0 });
    await api.reportOutcome({ session_id: 'run', check: 'tests', exit_code: 0 });
    assert.equal((await api.session(id)).state, 'complete');
  });

  await t.test('streams a change as it is committed', async (t) => {
    const connection = new AbortController();
    t.after(() => connection.abort());
    const events = await api.stream(connection.signal);
    await api.hook(hook('streamed'));
    for await (const { event, data } of events) if (event === 'session' && data.id === hashOf('streamed')) return;
    assert.fail('the stream ended');
  });

  await t.test('lets a session over its budget go on unless told to enforce it', async () => {
    await api.otlp('logs', logs(['session-2']));
    assert.deepEqual((await api.hook(toolCall('session-2', 1))).reply, {});
    assert.deepEqual((await api.lookup('session-2')).signals, ['over_budget']);
  });
});

test('the breaker denies the next tool and stops the agent, and no other reply says anything', async (t) => {
  const { url } = await startSidecar(t, { args: ['--budget-usd', '0.1', '--budget-enforce'] });
  const api = createClient({ url });
  const replyTo = async (body) => (await api.hook(body)).reply;
  assert.deepEqual([await replyTo(hook('s')), await replyTo(toolCall('s', 1))], [{}, {}]);
  await api.otlp('logs', logs(['s']));
  assert.deepEqual(await replyTo(hook('s', 'PostToolUse', { tool_name: 'Bash', tool_use_id: 't1' })), {});

  const reason = 'Claude Vitals stopped this session: it has cost $0.25, over its budget of $0.10.';
  assert.deepEqual(await replyTo(toolCall('s', 2)), {
    continue: false,
    stopReason: reason,
    hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'deny', permissionDecisionReason: reason },
  });
  assert.equal((await api.lookup('s')).reason, 'budget_exceeded');
  assert.deepEqual(await replyTo(toolCall('another', 1)), {});
});

test("after a flush, a receipt and the status show the backend's acknowledgement", async (t) => {
  const receiver = await startOtlpReceiver(t);
  const { url } = await startSidecar(t, { env: { OTEL_EXPORTER_OTLP_ENDPOINT: receiver.url, VITALS_FORWARD: 'logs' } });
  const api = createClient({ url });
  const { receipt } = await api.hook(hook('s'));
  assert.ok((await api.flush()).export.traces.last_acknowledged_at);
  assert.equal((await api.receipt(receipt)).export, 'acknowledged');
  assert.deepEqual((await api.info()).forward, ['logs']);
});
