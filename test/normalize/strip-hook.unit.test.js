import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import fc from 'fast-check';
import { MANIFEST_EVENTS } from '#dist/model/manifest.js';
import { createHasher } from '#dist/normalize/hasher.js';
import { stripHook } from '#dist/normalize/strip-hook.js';
import { eventsOf, hookOf, plain, recordedRequests, testNormalizer } from '../support/normalizer.js';

const laptop = createHasher(Buffer.from("the laptop's own key"));
const strip = (hook) => plain(stripHook(hook, laptop.digest));
const recorded = recordedRequests().flatMap(({ route, json }) => (route === 'hooks' ? [json] : []));

/** The laptop's key changes the values of two digests, so each is replaced by the place where it first occurs. */
function eventsUpToDigests(hooks) {
  const { hook } = testNormalizer();
  const events = hooks.flatMap((each) => eventsOf(hook(each)));
  const firstWith = (field, event) => events.findIndex((other) => other[field] === event[field]);
  const digests = (event) => ['input', 'output', 'reply', 'request'].map((field) => [field, firstWith(field, event)]);
  return events.map((event) => ({ ...event, ...Object.fromEntries(digests(event)) }));
}

test('the recorded hooks give the same events stripped as whole', () => {
  assert.deepEqual(eventsUpToDigests(recorded.map(strip)), eventsUpToDigests(recorded));
});

test('the recorded hooks lose all content and paths', () => {
  assert.match(JSON.stringify(recorded), /CANARY.*\/home\//);
  assert.doesNotMatch(JSON.stringify(recorded.map(strip)), /CANARY|\/home\//);
});

test('any hooks give the same events stripped as whole', () => {
  const or = (...usual) => fc.oneof({ weight: 3, arbitrary: fc.constantFrom(...usual) }, fc.jsonValue({ maxDepth: 2 }));
  const task = fc.record({ id: or('a1', 'b1'), status: or('running', 'completed') }, { requiredKeys: [] });
  const hook = fc.record(
    {
      session_id: fc.constantFrom('one', 'vitals-canary-two'),
      hook_event_name: fc.oneof({ weight: 9, arbitrary: fc.constantFrom(...MANIFEST_EVENTS) }, fc.string()),
      prompt_id: or('p1', 'p2'),
      agent_id: or('a1', ''),
      agent_type: or('Explore', 'mine', 'custom'),
      source: or('startup', 'clear', 'fork'),
      reason: or('other', 'logout'),
      tool_name: or('Bash', 'mcp__a__b', 'mcp__a__c', 'odd name'),
      tool_use_id: or('t1', 't2'),
      tool_input: or({ command: 'ls' }, {}),
      duration_ms: or(5, '7', -1),
      notification_type: or('permission_prompt', 'elicitation_dialog', 'idle_prompt'),
      elicitation_id: or('e1', 'e2'),
      mcp_server_name: or('crm', 'wiki'),
      background_tasks: fc.oneof(fc.array(task), or([null])),
      session_crons: or([], [{ prompt: 'later' }]),
      error: or('rate_limit', 'new'),
    },
    { requiredKeys: ['session_id', 'hook_event_name'] },
  );
  fc.assert(
    fc.property(fc.array(hook, { maxLength: 8 }), (hooks) => {
      assert.deepEqual(eventsUpToDigests(hooks.map(strip)), eventsUpToDigests(hooks));
    }),
    { seed: 2, numRuns: 400 },
  );
});

test("the names of a user's MCP servers, tools and subagents stay on the machine", () => {
  const names = {
    tool_name: 'mcp__merger__read',
    mcp_server_name: 'merger',
    mcp_server: { name: 'merger' },
    agent_type: 'merger',
  };
  assert.doesNotMatch(JSON.stringify(MANIFEST_EVENTS.map((name) => strip(hookOf(name, names)))), /merger/);
});

test('stripping loads no package, because it runs once for every hook', () => {
  const files = new Set([import.meta.resolve('#dist/normalize/strip-hook.js')]);
  for (const file of files) {
    for (const [, name] of readFileSync(new URL(file), 'utf8').matchAll(/^import .*'(.+)';$/gm)) {
      assert.match(name, /^(\.|node:)/);
      if (name.startsWith('.')) files.add(new URL(name, file).href);
    }
  }
  assert.ok(files.size > 1);
});

test('an API error has one class, whether Claude Code names it vaguely or not', () => {
  const classOf = (error, last_assistant_message) => {
    const json = { session_id: 'a', hook_event_name: 'StopFailure', error, last_assistant_message };
    return eventsOf(testNormalizer().hook(strip(json)))[0].error;
  };
  assert.equal(classOf('server_error', 'API Error: 529 Overloaded'), 'overloaded');
  assert.equal(classOf('unknown', 'API Error: 400 bad'), 'invalid_request');
  assert.equal(classOf('billing_error', 'API Error: 400 low'), 'billing_error');
  assert.equal(classOf('unknown', 'It says 500 things'), 'unknown');
});

test("another session's interruption is not a person's", () => {
  const json = { session_id: 'a', hook_event_name: 'Interrupt', source: 'session' };
  assert.equal(eventsOf(testNormalizer().hook(strip(json)))[0].by, 'client');
});
