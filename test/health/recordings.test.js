// Real Claude Code traffic through the real decoders and rules. The marks are model-labelled from each scenario's script.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { createHasher } from '#dist/normalize/hasher.js';
import { createNormalizer } from '#dist/normalize/normalizer.js';
import { assertMark } from '../support/marks.js';
import { timeline } from '../support/timeline.js';

const FOLDER = new URL('../recordings/', import.meta.url);
const CONDITIONS = {
  'as recorded': { copies: 1, shiftMs: 0 },
  'with each request sent three times': { copies: 3, shiftMs: 0 },
  "with the sender's clock ahead": { copies: 1, shiftMs: -600_000 },
  "with the sender's clock behind": { copies: 1, shiftMs: 600_000 },
};

const normalizer = createNormalizer({
  hasher: createHasher(Buffer.from('key')),
  record() {},
  labelNames: [],
  forward: { signals: [], identity: 'drop', attributes: [] },
});

async function eventsOf({ path, headers, json, base64 }) {
  if (path === '/v1/hooks') return normalizer.hook(json).events;
  const bytes = json ? Buffer.from(JSON.stringify(json)) : Buffer.from(base64, 'base64');
  const body = headers['content-encoding'] ? gunzipSync(bytes) : bytes;
  const encoding = headers['content-type'].includes('json') ? 'json' : 'protobuf';
  return (await normalizer.otlp(path.slice('/v1/'.length), encoding, body)).events;
}

function sessionAt(lines, { at, expect }, { copies, shiftMs }) {
  const sessions = new Map();
  for (const line of lines.filter(({ path }) => path && path !== expect.without)) {
    for (const [id, events] of line.events) {
      const session = sessions.get(id) ?? sessions.set(id, timeline()).get(id);
      session.now = Date.parse(line.at) + shiftMs;
      for (let copy = 0; copy < copies; copy++) session.deliver(events);
    }
  }
  const session = [...sessions.values()][expect.session ?? 0];
  session.now = Date.parse(at) + shiftMs + (expect.afterSeconds ?? 0) * 1000;
  return session.deliver([]);
}

for (const file of readdirSync(FOLDER)) {
  test(`every mark in ${file} holds`, async () => {
    const lines = readFileSync(new URL(file, FOLDER), 'utf8').trim().split('\n').map(JSON.parse);
    for (const line of lines) if (line.path) line.events = await eventsOf(line);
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
