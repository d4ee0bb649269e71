// What `explain` and a trace show of real sessions, line by line. After a deliberate change, run with UPDATE=1 and read the diff.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { readRecording } from '../support/recorded.js';
import { timeline } from '../support/timeline.js';

const FOLDER = new URL('timelines/', import.meta.url);

/** Times are in ms from the first request, and ids are cut short. */
function describe({ evidence, spans }, start) {
  const fields = (row) =>
    Object.entries(row)
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => `${name}=${name === 'agent' ? value.slice(0, 4) : value}`);
  const rows = evidence.map(({ at, kind, ...row }) => [at - start, kind, ...fields(row)].join(' '));
  const tree = (parent, indent) =>
    spans
      .filter(
        ({ traceId, parentSpanId }) => parentSpanId === parent?.spanId && traceId === (parent?.traceId ?? traceId),
      )
      .flatMap((span) => {
        const error = span.failed ? ` failed: ${span.attributes['error.type']}` : '';
        const line = `${indent}${span.name} ${span.startedAt - start}..${span.endedAt - start}${error}`;
        return [line, ...tree(span, `${indent}  `)];
      });
  return [...rows, '', ...tree(undefined, ''), ''].join('\n');
}

for (const file of readdirSync(FOLDER)) {
  test(`the evidence and the spans are those in ${file}`, async () => {
    const requests = (await readRecording(file.replace('.txt', '.jsonl'))).filter(({ path }) => path);
    const session = timeline();
    for (const { at, events } of requests) {
      session.now = Date.parse(at);
      for (const own of events.values()) session.deliver(own);
    }
    const told = describe(session.wait('13h'), Date.parse(requests[0].at));
    if (process.env.UPDATE) writeFileSync(new URL(file, FOLDER), told);
    assert.equal(told, readFileSync(new URL(file, FOLDER), 'utf8'));
  });
}
