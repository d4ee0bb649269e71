// The allowlist for the plugin's reports, which any sender can write.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { PLUGIN_PROTOCOL } from '#dist/model/plugin.js';
import { eventsOf, testNormalizer } from '../support/normalizer.js';
import { pluginOn } from '../support/reports.js';
import { timeline } from '../support/timeline.js';

const [TEXT, RAW] = ['CANARY /home/me', '0b5e55ed-0000-4000-8000-000000000000'];

function reportWith(more) {
  const plugin = pluginOn(timeline(), {
    stay: TEXT,
    background: { tasks: [{ id: TEXT, type: 'shell', command: TEXT }] },
  });
  plugin.begin('turn', TEXT, { agent: TEXT, prompt: TEXT, agentType: TEXT, error: TEXT, text: TEXT });
  plugin
    .begin('call', TEXT, { tool: TEXT, input: TEXT, output: TEXT })
    .begin('wait', TEXT, { reason: 'question', tool: TEXT });
  return {
    ...plugin.spend(1, RAW).write(),
    protocol: PLUGIN_PROTOCOL,
    session_id: RAW,
    version: TEXT,
    cwd: TEXT,
    ...more,
  };
}

test('no text and no raw id gets through, in any field', () => {
  const events = eventsOf(testNormalizer().report(reportWith({ owner: RAW, labels: { secret: TEXT } })));
  assert.equal(events.at(-1).activities.length, 3);
  assert.doesNotMatch(JSON.stringify(events), new RegExp(`CANARY|${RAW}`));
});

test('a malformed report is refused with the name of its field, and never with its text', () => {
  const { report } = testNormalizer();
  assert.throws(() => report(reportWith({ end: TEXT })), { message: "the report's end is malformed" });
  assert.throws(() => report([]), /session_id must be/);
});
