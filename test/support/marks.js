import assert from 'node:assert/strict';

const STUB_INPUT_TOKENS = 1000;

/** A field of a recording's mark holds the right value, or a list of those that are right. */
export function assertMark(view, expect, place) {
  for (const field of ['state', 'reason', 'delivery', 'attended']) {
    const allowed = [expect[field] ?? view[field]].flat();
    assert.ok(allowed.includes(view[field]), `${place}: ${field} is ${view[field]}, not ${allowed.join(' or ')}`);
  }
  for (const name of ['looping', 'tool_failures'])
    assert.equal(view.signals.includes(name), expect.signal === name, place);
  if (expect.requests) assert.equal(view.usage.tokens.input, expect.requests * STUB_INPUT_TOKENS, place);
}
