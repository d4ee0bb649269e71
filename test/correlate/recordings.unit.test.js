// Real Claude Code traffic through the real decoders and rules. The marks are model-labelled from each scenario's script.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { noteCarriedWork } from '#dist/engine/clears.js';
import { assertMark } from '../support/marks.js';
import { RECORDINGS, readRecording } from '../support/recorded.js';
import { timeline } from '../support/timeline.js';

const CONDITIONS = {
  'as recorded': { copies: 1, shiftMs: 0 },
  'with each request sent three times': { copies: 3, shiftMs: 0 },
  "with the sender's clock ahead": { copies: 1, shiftMs: -600_000 },
  "with the sender's clock behind": { copies: 1, shiftMs: 600_000 },
};

function sessionAt(lines, { at, expect }, { copies, shiftMs }) {
  const sessions = new Map();
  const stored = new Map();
  for (const line of lines.filter(({ path }) => path && path !== expect.without)) {
    for (const [id, events] of line.events) {
      const session = sessions.get(id) ?? sessions.set(id, timeline()).get(id);
      session.now = Date.parse(line.at) + shiftMs;
      noteCarriedWork(events, [...stored.values()].filter(Boolean), session.now);
      for (let copy = 0; copy < copies; copy++) stored.set(id, session.deliver(events).change.session);
    }
  }
  const session = [...sessions.values()][expect.session ?? 0];
  session.now = Date.parse(at) + shiftMs + (expect.afterSeconds ?? 0) * 1000;
  return session.deliver([]);
}

for (const file of RECORDINGS) {
  test(`every mark in ${file} holds`, async () => {
    const lines = await readRecording(file);
    const marks = lines.filter(({ expect }) => expect);
    assert.ok(marks.length > 0);

    for (const [condition, options] of Object.entries(CONDITIONS)) {
      for (const mark of marks) {
        const place = `line ${lines.indexOf(mark) + 1}, ${condition}`;
        const { view, spans } = sessionAt(lines.slice(0, lines.indexOf(mark)), mark, options);
        assertMark(view, mark.expect, place);
        assert.doesNotMatch(JSON.stringify([view, spans]), /CANARY/, place);
      }
    }
  });
}
