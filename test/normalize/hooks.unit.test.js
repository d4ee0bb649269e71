import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { test } from 'node:test';
import fc from 'fast-check';
import { BadInput } from '#dist/model/errors.js';
import { MANIFEST_EVENTS } from '#dist/model/manifest.js';
import { createHasher } from '#dist/normalize/hasher.js';
import { eventsOf, hasher, hookOf, recordedRequests, SESSION, testNormalizer } from '../support/normalizer.js';

const { digest } = hasher;
const eventOf = (name, fields) => eventsOf(testNormalizer().hook(hookOf(name, fields)))[0];
const inputOf = (tool_input, tool_name = 'Bash') => eventOf('PreToolUse', { tool_name, tool_input }).input;

const call = { tool_name: 'Bash', tool_use_id: 'toolu_1' };
const ended = { kind: 'tool_end', tool: 'Bash', call: digest('toolu_1') };

for (const [name, fields, expected] of [
  ['SessionStart', { source: 'compact' }, { kind: 'session_start', cause: 'compact', inTerminal: false }],
  ['SessionStart', { source: 'fork' }, { kind: 'session_start', cause: 'other', inTerminal: false }],
  ['SessionStart', { source: 'startup', model: 'opus' }, { kind: 'session_start', cause: 'startup', inTerminal: true }],
  ['SessionEnd', { reason: 'other' }, { kind: 'session_end', left: false }],
  ['SessionEnd', { reason: 'prompt_input_exit' }, { kind: 'session_end', left: true }],
  ['UserPromptSubmit', { prompt_id: 'p' }, { kind: 'prompt', prompt: digest('p') }],
  ['PostToolUse', { ...call, duration_ms: 12 }, { ...ended, result: 'ok', durationMs: 12 }],
  ['PostToolUseFailure', { ...call, duration_ms: -1 }, { ...ended, result: 'failed' }],
  ['PermissionDenied', call, { ...ended, result: 'denied' }],
  ['PostToolUse', { ...call, tool_name: 'mcp__crm__find' }, { ...ended, tool: 'mcp_tool', result: 'ok' }],
  ['PostToolBatch', { agent_id: 'a1' }, { kind: 'batch_end', agent: digest('a1') }],
  ['Notification', { notification_type: 'permission_prompt' }, { kind: 'person_needed', reason: 'permission' }],
  ['Notification', { notification_type: 'elicitation_url_dialog' }, { kind: 'person_needed', reason: 'elicitation' }],
  ['Notification', { notification_type: 'idle_prompt' }, { kind: 'idle_notice' }],
  ['Notification', { notification_type: 'auth_success' }, { kind: 'other_hook' }],
  ['Elicitation', { elicitation_id: 'e', mcp_server_name: 's' }, { kind: 'elicitation', request: digest('e') }],
  ['ElicitationResult', { mcp_server_name: 's' }, { kind: 'elicitation_result', request: digest('s') }],
  ['Stop', {}, { kind: 'stop' }],
  ['Stop', { stop_hook_active: true }, { kind: 'stop', afterVeto: true }],
  [
    'Stop',
    { session_crons: [{ next_fire_at: 9.5 }, null, { next_fire_at: 70 }] },
    { kind: 'stop', wakeUp: { at: 9.5 } },
  ],
  ['Interrupt', { source: 'user', via: 'terminal' }, { kind: 'interrupt', by: 'person' }],
  ['Interrupt', { source: 'user', via: 'client' }, { kind: 'interrupt', by: 'client' }],
  ['Interrupt', { source: 'system' }, { kind: 'interrupt', by: 'system' }],
  [
    'TeammateIdle',
    { agent_id: 'amerger-0123456789abcdef' },
    { kind: 'subagent_stop', agent: digest('a0123456789abcdef') },
  ],
  [
    'SubagentStop',
    { agent_id: 'a', background_tasks: [{ id: 'a' }] },
    { kind: 'subagent_stop', agent: digest('a'), inBackground: true },
  ],
  [
    'PostToolUse',
    { ...call, tool_name: 'SendMessage', tool_input: { to: 'team-lead' } },
    { ...ended, tool: 'SendMessage', result: 'ok', wakesMain: true },
  ],
  ['Stop', { background_tasks: [], session_crons: [{ id: 'c' }] }, { kind: 'stop', tasks: [], wakeUp: {} }],
  ['StopFailure', { error: 'rate_limit' }, { kind: 'stop_failure', error: 'rate_limit' }],
  ['StopFailure', { error: 'a_new_class' }, { kind: 'stop_failure', error: 'unknown' }],
  ['SubagentStart', { agent_type: 'Explore' }, { kind: 'subagent_start', agentType: 'Explore' }],
  ['SubagentStart', { agent_type: 'merger-review' }, { kind: 'subagent_start', agentType: 'custom' }],
  ['FromTheFuture', { anything: 1 }, { kind: 'other_hook' }],
  ['constructor', {}, { kind: 'other_hook' }],
]) {
  test(`${name} with ${JSON.stringify(fields)} becomes ${expected.kind}`, () => {
    assert.deepEqual(eventOf(name, fields), { source: 'hook', ...expected });
  });
}

test("only a built-in tool's timeout is a deadline", () => {
  const timeoutOf = (tool_name, timeout) => eventOf('PreToolUse', { tool_name, tool_input: { timeout } }).timeoutMs;
  assert.deepEqual(
    [timeoutOf('Bash', 5000), timeoutOf('Bash', 'soon'), timeoutOf('mcp__ci__wait', 5000)],
    [5000, undefined, undefined],
  );
});

test('every event in the manifest has a meaning', () => {
  const fields = { notification_type: 'permission_prompt' };
  assert.deepEqual(
    MANIFEST_EVENTS.filter((name) => eventOf(name, fields).kind === 'other_hook'),
    [],
  );
});

test('a session id is the first 32 hex digits of its HMAC, also after a flood of other ids', () => {
  const key = Buffer.from('another key');
  const other = createHasher(key);
  const expected = createHmac('sha256', key).update(SESSION).digest('hex').slice(0, 32);
  assert.equal(other.sessionId(SESSION), expected);
  for (let i = 0; i < 5000; i++) other.sessionId(`flood-${i}`);
  assert.equal(other.sessionId(SESSION), expected);
  assert.notEqual(other.digest('ls'), digest('ls'));
});

test('a stop lists only live tasks, and counts a list that was too long', () => {
  const background_tasks = [
    { id: 'a', status: 'running', type: 'monitor' },
    { id: 'b', status: 'completed' },
    { id: 'c', status: 'pending' },
    null,
  ];
  assert.deepEqual(eventOf('Stop', { background_tasks }).tasks, [
    { id: digest('a'), type: 'shell' },
    { id: digest('c'), type: 'other' },
  ]);

  const { hook, drops } = testNormalizer();
  const many = Array.from({ length: 1000 }, (_, i) => ({ id: `t${i}`, status: 'running' }));
  assert.equal(eventsOf(hook(hookOf('Stop', { background_tasks: many })))[0].tasks.length, 64);
  assert.deepEqual(drops, { background_tasks: 1 });
});

test('a canary is announced before its event', () => {
  const [note, event] = eventsOf(testNormalizer().hook(hookOf('Stop', { session_id: 'vitals-canary-1' })));
  assert.deepEqual(note, { source: 'note', kind: 'sender', canary: true });
  assert.equal(event.kind, 'stop');
});

test('a body that is no hook is refused with the name of what is missing', () => {
  const { hook } = testNormalizer();
  const refusal = (pattern) => (error) => error instanceof BadInput && pattern.test(error.message);
  for (const body of [null, [], 'Stop', 3]) assert.throws(() => hook(body), refusal(/JSON object/));
  for (const session_id of [undefined, '', 7, 'x'.repeat(257)]) {
    assert.throws(() => hook(hookOf('Stop', { session_id })), refusal(/^session_id/));
  }
  assert.throws(() => hook(hookOf(undefined)), refusal(/^hook_event_name/));
});

test('each recorded permission request has the input digest of an earlier tool start', () => {
  const { hook } = testNormalizer();
  const started = new Set();
  let asked = 0;
  for (const { json } of recordedRequests().filter(({ route }) => route === 'hooks')) {
    const [{ kind, agent, input }] = eventsOf(hook(json));
    const call = `${json.session_id} ${agent} ${input}`;
    if (kind === 'tool_start') started.add(call);
    if (kind !== 'permission_request') continue;
    assert.ok(started.has(call));
    asked++;
  }
  assert.ok(asked >= 5);
});

test('input digests ignore the order of keys and nothing else', () => {
  assert.equal(inputOf({ a: 1, b: { c: 2, d: 3 } }), inputOf({ b: { d: 3, c: 2 }, a: 1 }));
  const big = 'x'.repeat(3_000_000);
  const inputs = [
    ...['{}', '[]', '{"__proto__":1}', '{"__proto__":2}', '{"__proto__":{"a":1}}', '{"a":1}', '{"a":"1"}', '{"a":[1]}'],
    ...['["a,b"]', '["a","b"]', '["b","a"]', '"\\ud800"', '"\\ud801"', 'null', '{"toJSON":1}'],
    ...[`"${big}a${big}"`, `"${big}b${big}"`],
  ];
  assert.equal(new Set(inputs.map((text) => inputOf(JSON.parse(text)))).size, inputs.length);
  assert.notEqual(inputOf({}, 'mcp__a__read'), inputOf({}, 'mcp__a__write'));
});

test('two inputs have the same digest exactly when they are the same JSON', () => {
  const small = fc.jsonValue({ maxDepth: 2, stringUnit: fc.constantFrom('a', '"', ',', ':', '{') });
  const sorted = (_, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort()) : value;
  const byDigest = new Map();
  for (const input of fc.sample(small, { seed: 1, numRuns: 3000 })) {
    const text = JSON.stringify(input, sorted);
    const found = inputOf(input);
    assert.equal(byDigest.get(found) ?? text, text);
    assert.equal(inputOf(JSON.parse(text)), found);
    byDigest.set(found, text);
  }
});

test('an input nested 100,000 deep is counted, and still told apart by what lies above the cap', () => {
  const { hook, drops } = testNormalizer();
  const deep = JSON.parse(`${'[{"a":'.repeat(50_000)}1${'}]'.repeat(50_000)}`);
  const [one, two] = [1, 2].map((z) => eventsOf(hook(hookOf('PreToolUse', { tool_input: { deep, z } })))[0].input);
  assert.notEqual(one, two);
  assert.deepEqual(drops, { deep_nesting: 2 });
});
