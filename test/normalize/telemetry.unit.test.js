import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  attributes,
  ENCODINGS,
  eventsOf,
  hasher,
  hookOf,
  logRecord,
  logs,
  metrics,
  NANOS,
  point,
  recordedRequests,
  requestOf,
  SESSION,
  sum,
  testNormalizer,
  withoutNotes,
} from '../support/normalizer.js';

const SENT_AT = 1798218139499;
const NO_TOKENS = { input: 0, output: 0, cacheRead: 0, cacheCreation: 0 };
const call = { tool_name: 'Bash', tool_use_id: 't1' };
const called = { tool: 'Bash', call: hasher.digest('t1') };

async function eventOf(record, encoding) {
  return withoutNotes(await testNormalizer().send('logs', logs(record), encoding))[0];
}

for (const encoding of ENCODINGS) {
  test(`each kind of log record becomes its event (${encoding})`, async () => {
    const model = { model: 'claude-opus-5[1m]', thread: 'main', durationMs: 0 };
    for (const [name, values, expected] of [
      [
        'user_prompt',
        { 'event.sequence': 0, 'prompt.id': 'p' },
        { command: false, sequence: 0, prompt: hasher.digest('p') },
      ],
      ['user_prompt', { command_name: 'compact', 'event.sequence': '7' }, { command: true, sequence: 7 }],
      [
        'api_request',
        {
          model: model.model,
          cost_usd: '0.25',
          input_tokens: '1',
          output_tokens: 2,
          cache_read_tokens: 3,
          cache_creation_tokens: 4,
        },
        { ...model, costUsd: 0.25, tokens: { input: 1, output: 2, cacheRead: 3, cacheCreation: 4 } },
      ],
      ['api_error', { model: model.model, status_code: 529 }, { ...model, error: 'overloaded', tooLong: false }],
      [
        'api_error',
        { model: model.model, status_code: 400, error: 'prompt is too long: 9 tokens' },
        { ...model, error: 'invalid_request', tooLong: true },
      ],
      [
        'api_request',
        { model: model.model, request_status: 'failed' },
        { ...model, costUsd: 0, tokens: NO_TOKENS, cutBy: 'server_error' },
      ],
      ['api_refusal', { query_source: 'sdk' }, { thread: 'main' }],
      ['subagent_completed', { agent_id: 'a' }, { agent: hasher.digest('a') }],
      ['user_prompt', { 'app.entrypoint': 'claude-vscode' }, { command: false, attended: true }],
      ['user_prompt', { 'app.entrypoint': 'sdk-ts' }, { command: false, attended: false }],
      ['assistant_response', { query_source: 'compact' }, { thread: 'auxiliary' }],
      [
        'tool_decision',
        { ...call, decision: 'reject', source: 'user_abort' },
        { ...called, accepted: false, byPerson: true },
      ],
      [
        'tool_decision',
        { ...call, decision: 'accept', source: 'config' },
        { ...called, accepted: true, byPerson: false },
      ],
      ['tool_result', { ...call, success: 'false', duration_ms: '9' }, { ...called, failed: true, durationMs: 9 }],
      ['tool_result', { tool_name: 'mcp__crm__find', success: true }, { tool: 'mcp_tool', failed: false }],
      ['compaction', { success: false, duration_ms: 70 }, { failed: true, durationMs: 70 }],
      ['hook_registered', { hook_event: 'Stop' }, { event: 'Stop' }],
      ['hook_registered', { hook_event: 'FileChanged' }, { kind: 'other_log' }],
      [
        'hook_execution_complete',
        { hook_event: 'Stop', num_hooks: '2', num_blocking: '1' },
        { kind: 'hook_ran', event: 'Stop', vetoed: true, shared: true },
      ],
      ['hook_execution_start', { hook_event: 'UserPromptSubmit' }, { kind: 'prompt_hooks_started', shared: false }],
      ['hook_execution_start', { hook_event: 'Stop' }, { kind: 'other_log' }],
      ['from_the_future', { 'event.sequence': 1.5 }, { kind: 'other_log' }],
    ]) {
      const event = await eventOf(logRecord(name, values), encoding);
      assert.deepEqual(event, { source: 'log', sentAt: SENT_AT, kind: name, ...expected });
    }
  });

  test(`a record's name and time are found wherever they are (${encoding})`, async () => {
    const session = { 'session.id': SESSION };
    for (const record of [
      { timeUnixNano: NANOS, body: { stringValue: 'claude_code.user_prompt' }, attributes: attributes(session) },
      { observedTimeUnixNano: NANOS, eventName: 'claude_code.user_prompt', attributes: attributes(session) },
      {
        attributes: attributes({
          ...session,
          'event.name': 'user_prompt',
          'event.timestamp': new Date(SENT_AT).toISOString(),
        }),
      },
    ]) {
      assert.deepEqual(await eventOf(record, encoding), {
        source: 'log',
        sentAt: SENT_AT,
        kind: 'user_prompt',
        command: false,
      });
    }
  });

  test(`a number that cannot be true is counted, and costs its record nothing else (${encoding})`, async () => {
    for (const bad of [-1, Number.NaN, Number.POSITIVE_INFINITY, 1e300, 'lots', true]) {
      const { send, drops } = testNormalizer();
      const record = logRecord('api_request', { cost_usd: bad, input_tokens: bad, output_tokens: 5 });
      const [{ costUsd, tokens }] = withoutNotes(await send('logs', logs(record), encoding));
      assert.deepEqual({ costUsd, tokens }, { costUsd: 0, tokens: { ...NO_TOKENS, output: 5 } });
      const points = metrics(sum('cost.usage', [point(typeof bad === 'number' ? String(bad) : 'NaN'), point(2)]));
      assert.deepEqual(
        withoutNotes(await send('metrics', points, encoding)).map(({ value }) => value),
        [2],
      );
      assert.deepEqual(drops, { bad_number: 3 });
    }
  });

  test(`one batch may mix sessions, services and records without a session (${encoding})`, async () => {
    const { send, drops } = testNormalizer();
    const of = (id) => logRecord('user_prompt', { 'session.id': id });
    const batch = await send(
      'logs',
      requestOf(
        'logs',
        {
          items: [of('a'), of('b'), of(undefined), of(''), of('a')],
          resource: { 'service.version': '2.1.358', team: 'docs', host: 'h' },
        },
        { items: [of('a'), of(undefined)], resource: { 'service.name': 'shop' }, scope: { name: 'express' } },
        { items: [of('c')], resource: { 'service.name': 'renamed', owner: 'ci/7', team: 'two\nlines' } },
        { items: [of(undefined)], resource: { 'session.id': 'vitals-canary-d' }, scope: {} },
      ),
      encoding,
    );
    const story = (id) =>
      batch.events.get(hasher.sessionId(id)).map(({ source, kind, ...note }) => (source === 'note' ? note : kind));
    assert.deepEqual(story('a'), [{ version: '2.1.358', labels: { team: 'docs' } }, 'user_prompt', 'user_prompt']);
    assert.deepEqual(story('b'), [{ version: '2.1.358', labels: { team: 'docs' } }, 'user_prompt']);
    assert.deepEqual(story('c'), [{ owner: 'ci/7' }, 'user_prompt']);
    assert.deepEqual(story('vitals-canary-d'), [{ canary: true }, 'user_prompt']);
    assert.equal(batch.events.size, 4);
    assert.equal(batch.rejected, 2);
    assert.deepEqual(drops, { no_session_id: 2, bad_label: 1 });
  });

  test(`cost and token points become usage, with a series that ignores the order of attributes (${encoding})`, async () => {
    const { asDouble, ...whole } = point(0, { type: 'cacheRead', model: 'm' });
    const request = metrics(
      sum('cost.usage', [
        point(1, { a: 1, b: 2 }),
        point(1, { b: 2, a: 1 }),
        point(1, { a: 1, b: 3 }),
        { ...point(0), flags: 1 },
      ]),
      sum('token.usage', [{ ...whole, asInt: '3000' }, point(1, { type: 'new' })], 2),
      sum('session.count', [point(1), point(1, { 'session.id': undefined })]),
    );
    const batch = await testNormalizer().send('metrics', request, encoding);
    const [first, same, other, { series, ...tokens }, ...rest] = eventsOf(batch);
    assert.equal(first.series, same.series);
    assert.notEqual(first.series, other.series);
    assert.deepEqual([first.measure, first.cumulative], ['costUsd', false]);
    const times = { startedAt: SENT_AT, sentAt: SENT_AT };
    assert.deepEqual(tokens, {
      source: 'metric',
      kind: 'usage_point',
      measure: 'cacheRead',
      model: 'm',
      value: 3000,
      cumulative: true,
      ...times,
    });
    assert.deepEqual([rest, batch.rejected], [[], 1]);
  });
}

test('query_source tells the thread and whether a person is there', async () => {
  for (const [query_source, expected] of [
    [undefined, ['main', undefined]],
    ['sdk', ['main', false]],
    ['repl_main_thread', ['main', true]],
    ['repl_main_thread:outputStyle:custom', ['main', true]],
    ['agent:builtin:general-purpose', ['subagent', undefined]],
    ['agent_summary', ['auxiliary', undefined]],
    ['generate_session_title', ['auxiliary', undefined]],
  ]) {
    const { thread, attended } = await eventOf(logRecord('api_request', { query_source }));
    assert.deepEqual([thread, attended], expected, query_source);
  }
});

test('a status code gives the class of an API error', async () => {
  const classes = {
    401: 'authentication_failed',
    403: 'authentication_failed',
    429: 'rate_limit',
    503: 'server_error',
    undefined: 'unknown',
  };
  for (const [status_code, error] of Object.entries(classes)) {
    assert.equal((await eventOf(logRecord('api_error', { status_code }))).error, error);
  }
});

test("a model's name loses its cloud account", async () => {
  for (const [model, expected] of [
    [
      'arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.anthropic.claude-opus-5-v1:0',
      'us.anthropic.claude-opus-5-v1:0',
    ],
    ['arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/k3x9', 'k3x9'],
    ['arn:aws:bedrock:us-east-1:123456789012:broken', 'other'],
    ['bedrock/arn:aws:bedrock:us-east-1:123456789012:provisioned-model/k3x9', 'k3x9'],
    ['projects/merger/locations/global/publishers/anthropic/models/claude-opus-5@2026', 'claude-opus-5@2026'],
    ['anthropic/claude-opus-5', 'anthropic/claude-opus-5'],
    ['m'.repeat(500), 'other'],
    [undefined, 'unknown'],
  ]) {
    assert.equal((await eventOf(logRecord('api_request', { model }))).model, expected);
  }
});

test('hooks and telemetry agree on the session, the prompt, the agent, the call and the tool', async () => {
  const { hook, send } = testNormalizer();
  const ids = { tool_name: 'mcp__crm__find', tool_use_id: 't1', agent_id: 'a1' };
  const fromHook = hook(hookOf('PostToolUse', { ...ids, prompt_id: 'p' }));
  const fromLog = await send(
    'logs',
    logs(logRecord('tool_result', { ...ids, tool_name: 'mcp_tool', 'prompt.id': 'p' })),
  );
  const joined = (batch) =>
    [...batch.events].map(([id, [{ prompt, agent, call, tool }]]) => [id, prompt, agent, call, tool]);
  assert.deepEqual(joined(fromHook), joined(fromLog));
});

test('every recorded log record becomes one event, and no recorded request loses anything', async () => {
  const { otlp, drops } = testNormalizer();
  for (const { route, encoding, body, json } of recordedRequests().filter(({ route }) => route !== 'hooks')) {
    const events = withoutNotes(await otlp(route, encoding, body));
    if (route === 'traces') assert.deepEqual(events, []);
    if (route === 'logs' && json) assert.equal(events.length, json.resourceLogs[0].scopeLogs[0].logRecords.length);
  }
  assert.deepEqual(drops, {});
});
