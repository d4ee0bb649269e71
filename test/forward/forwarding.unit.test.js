import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import {
  attributes,
  attributesOf,
  forwardedItems,
  hasher,
  itemsOf,
  logRecord,
  logs,
  metrics,
  point,
  recordedRequests,
  requestOf,
  SESSION,
  SIGNALS,
  sum,
  testNormalizer,
} from '../support/normalizer.js';
import { decodeRequest } from '../support/otlp-request.js';

const SERIES = 'claude_code.health.series';
const ID = hasher.sessionId(SESSION);

async function forwarded(signal, request, settings) {
  const { forward } = await testNormalizer({ signals: SIGNALS, ...settings }).send(signal, request);
  return JSON.parse(forward[0].json);
}

async function forwardedAttributes(values, settings) {
  const [record] = itemsOf('logs', await forwarded('logs', logs(logRecord('api_request', values)), settings));
  const { 'session.id': id, 'event.name': name, ...rest } = attributesOf(record);
  assert.deepEqual([id, name], [ID, 'api_request']);
  return rest;
}

async function withContentOn(signal) {
  const { body, json } = recordedRequests('headless-content-switches-on').find(({ route }) => route === signal);
  const after = await forwarded(signal, json);
  return {
    text: JSON.stringify(after),
    before: itemsOf(signal, decodeRequest(signal, 'json', body)),
    after: itemsOf(signal, after),
  };
}

test('with every content switch on, each record and span keeps all but its text, and has the hashed session id', async () => {
  for (const signal of ['logs', 'traces']) {
    const { before, after, text } = await withContentOn(signal);
    const raw = attributesOf(before[0])['session.id'];
    assert.match(JSON.stringify(before), /CANARY/);
    assert.doesNotMatch(text, new RegExp(`CANARY|Shell command failed|${raw}`));
    const frame = ({ attributes, events, status, ...rest }) => ({
      ...rest,
      code: status?.code,
      events: events?.map(({ name }) => name),
    });
    assert.deepEqual(after.map(frame), before.map(frame));
    for (const item of after) assert.equal(attributesOf(item)['session.id'], hasher.sessionId(raw));
  }
});

test('metrics keep their names, units, values, times and temporality', async () => {
  const { before, after } = await withContentOn('metrics');
  const frame = ({ name, unit, sum }) => ({
    name,
    unit: unit ?? '',
    ...sum,
    dataPoints: sum.dataPoints.map(({ attributes, ...rest }) => rest),
  });
  assert.deepEqual(after.map(frame), before.map(frame));
});

test('of all the recorded attributes, only these are left out', async () => {
  const missing = new Set();
  const keysIn = (request) => new Set([...JSON.stringify(request).matchAll(/"key":"([^"]+)"/g)].map(([, key]) => key));
  const isTelemetry = ({ route, json }) =>
    json && route !== 'hooks' && !JSON.stringify(json).includes('retention_sweep');
  for (const { route, json } of recordedRequests().filter(isTelemetry)) {
    const kept = keysIn(await forwarded(route, json));
    for (const key of keysIn(json)) if (!kept.has(key) && !key.startsWith('managed_settings.')) missing.add(key);
  }
  const expected = `bash_argv0 bash_command command_name error full_command gen_ai.tool.definitions marketplace.name output plugin.name
    plugin_id_hash prompt prompt_text response tool_input tool_parameters use_id user.id user_prompt mcp_server.name mcp_tool.name
    skill.name workflow.name`;
  assert.deepEqual([...missing].sort(), expected.split(/\s+/).sort());
});

test('identity is dropped, hashed or kept as the setting says', async () => {
  const identity = {
    'user.email': 'dev@example.com',
    'user.groups': { arrayValue: { values: [{ stringValue: 'ops' }] } },
  };
  assert.deepEqual(await forwardedAttributes(identity), {});
  assert.deepEqual(await forwardedAttributes(identity, { identity: 'keep' }), {
    ...identity,
    'user.groups': { values: [{ stringValue: 'ops' }] },
  });
  assert.deepEqual(await forwardedAttributes(identity, { identity: 'hash' }), {
    'user.email': hasher.digest('dev@example.com'),
    'user.groups': { values: [{ stringValue: hasher.digest('ops') }] },
  });
});

test("names that a user chose are reduced to Claude Code's own words", async () => {
  const chosen = {
    tool_name: 'mcp__merger__read',
    hook_name: 'PreToolUse:mcp__merger__read',
    'agent.name': 'merger',
    query_source: 'agent:custom:merger',
    query_source_safe: 'repl_main_thread:outputStyle:merger',
    'skill.name': 'merger',
  };
  assert.deepEqual(await forwardedAttributes(chosen), {
    tool_name: 'mcp_tool',
    hook_name: 'PreToolUse',
    'agent.name': 'custom',
    query_source: 'agent:custom',
    query_source_safe: 'repl_main_thread',
  });
});

test('an attribute that is allowed by name passes as it is, but never with the raw session id', async () => {
  const values = { 'agent.name': 'merger', transcript: `/home/dev/${SESSION}.jsonl`, other: 'x' };
  assert.deepEqual(await forwardedAttributes(values, { attributes: ['agent.name', 'transcript', 'session.id'] }), {
    'agent.name': 'merger',
    transcript: `/home/dev/${ID}.jsonl`,
  });
});

test("the session id is hashed in a resource, a scope and a span's events and links too", async () => {
  const named = attributes({ workload: `job-${SESSION}` });
  const ids = { traceId: 'a'.repeat(32), spanId: 'b'.repeat(16) };
  const span = {
    ...ids,
    attributes: attributes({ 'session.id': SESSION }),
    events: [{ attributes: named }],
    links: [{ ...ids, attributes: named }],
  };
  const request = requestOf('traces', {
    items: [span],
    resource: { workload: `job-${SESSION}` },
    scope: { attributes: named },
  });
  const text = JSON.stringify(await forwarded('traces', request));
  assert.equal(text.split(`job-${ID}`).length - 1, 4);
  assert.ok(!text.includes(SESSION));
});

test('two points are one series after forwarding exactly when they were before', async () => {
  const some = (choices) =>
    fc.record(Object.fromEntries(Object.entries(choices).map(([key, values]) => [key, fc.constantFrom(...values)])), {
      requiredKeys: [],
    });
  const series = fc.record({
    resource: some({ 'host.name': ['a', 'b'] }),
    values: some({
      'user.email': ['a', 'b'],
      'agent.name': ['mine', 'yours', 'custom'],
      'skill.name': ['1', 1],
      [SERIES]: ['a'],
    }),
  });
  for (const identity of ['drop', 'hash', 'keep']) {
    const pairs = new Set();
    for (const { resource, values } of fc.sample(series, { seed: 3, numRuns: 400 })) {
      const request = requestOf('metrics', { resource, items: [sum('cost.usage', [point(1, values)])] });
      const [metric] = itemsOf('metrics', await forwarded('metrics', request, { identity }));
      pairs.add(`${JSON.stringify([resource, values])}\n${JSON.stringify(attributesOf(metric.sum.dataPoints[0]))}`);
    }
    for (const side of [0, 1]) assert.equal(new Set([...pairs].map((pair) => pair.split('\n')[side])).size, pairs.size);
  }
});

test('a point that lost nothing gains no attribute', async () => {
  const [metric] = itemsOf(
    'metrics',
    await forwarded('metrics', metrics(sum('cost.usage', [point(1, { model: 'm' })]))),
  );
  assert.deepEqual(attributesOf(metric.sum.dataPoints[0]), { 'session.id': ID, model: 'm' });
});

test('points without a session id still reach the cost dashboards', async () => {
  const request = metrics(sum('cost.usage', [point(2, { 'session.id': undefined })]));
  assert.equal(itemsOf('metrics', await forwarded('metrics', request))[0].sum.dataPoints[0].asDouble, 2);
});

test('other services, and signals that were not chosen, are not forwarded', async () => {
  const { send } = testNormalizer({ signals: ['logs'] });
  const shop = { items: [logRecord('order')], resource: { 'service.name': 'shop' }, scope: { name: 'express' } };
  assert.equal((await send('logs', requestOf('logs', shop))).forward, undefined);
  assert.equal((await send('metrics', metrics(sum('cost.usage', [point(1)])))).forward, undefined);
  const { forward } = await send('logs', requestOf('logs', shop, { items: [logRecord('user_prompt')] }));
  assert.deepEqual(
    forwardedItems('logs', forward).map(({ body }) => body.stringValue),
    ['claude_code.user_prompt'],
  );
});

test('a repeated request has the same key in either encoding, and another request has another', async () => {
  const { send } = testNormalizer({ signals: ['logs'] });
  const keyOf = async (sequence, encoding) =>
    (await send('logs', logs(logRecord('user_prompt', { 'event.sequence': sequence })), encoding)).forward[0].key;
  assert.equal(await keyOf(1, 'json'), await keyOf(1, 'protobuf'));
  assert.notEqual(await keyOf(1, 'json'), await keyOf(2, 'json'));
});

test('what is too large to forward is counted, and still gives its events', async () => {
  const { send, drops } = testNormalizer({ signals: ['logs'], attributes: ['prompt'] });
  const huge = logRecord('user_prompt', { body: 'x'.repeat(3_000_000) });
  const large = Array.from({ length: 300 }, () => logRecord('user_prompt', { prompt: 'x'.repeat(60_000) }));
  const { events, forward, rejected } = await send('logs', logs(huge, ...large));
  assert.deepEqual([events.get(ID).length, rejected, drops.forward_unusable], [301, 0, 1]);
  assert.ok(drops.forward_too_large > 0);
  assert.equal(forwardedItems('logs', forward).length + drops.forward_too_large, 300);
});

test('a large copy is queued in parts, each with its own key and with no raw id of any part', async () => {
  const ids = Array.from({ length: 4000 }, (_, i) => `session-number-${i}`);
  const items = ids.map((id) => logRecord('user_prompt', { 'session.id': id }));
  const request = requestOf('logs', { items, resource: { workload: `${ids[3999]}/${ids[7]}` } });
  const { forward } = await testNormalizer({ signals: ['logs'] }).send('logs', request);
  assert.ok(forward.length > 1 && forward.every(({ json }) => json.length < 300_000));
  assert.equal(new Set(forward.map(({ key }) => key)).size, forward.length);
  assert.deepEqual(
    forwardedItems('logs', forward).map((record) => attributesOf(record)['session.id']),
    ids.map(hasher.sessionId),
  );
  for (const { json } of forward) {
    const { workload } = attributesOf(JSON.parse(json).resourceLogs[0].resource);
    assert.equal(workload, `${hasher.sessionId(ids[3999])}/${hasher.sessionId(ids[7])}`);
  }
});
