import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import fc from 'fast-check';
import { FORWARDED, IDENTITY } from '#dist/forward/rules.js';
import { BadInput } from '#dist/model/errors.js';
import { MANIFEST_EVENTS } from '#dist/model/manifest.js';
import { BUILT_IN_AGENTS } from '#dist/normalize/allowlist.js';
import { LOG_ATTRIBUTES } from '#dist/normalize/log-event.js';
import {
  attributes,
  ENCODINGS,
  hookOf,
  logRecord,
  logs,
  recordedRequests,
  SIGNALS,
  testNormalizer,
} from '../support/normalizer.js';

const normalizer = testNormalizer({ signals: SIGNALS, identity: 'hash' });
const recorded = recordedRequests().filter(({ json }) => json);
/** The operator chooses these, so they are kept as they are. */
const CHOSEN = [...FORWARDED.deployment.keys, 'team', 'workload'];

const TEXTS = [
  'fix the CANARY bug',
  '/home/CANARY/a.ts',
  'src/CANARY/deep/er/a.ts',
  'CANARY@example.com',
  'CANARY=1;rm',
  'https://CANARY.example/x',
];
const text = fc.oneof(
  fc.constantFrom(...TEXTS),
  fc.tuple(fc.string(), fc.string()).map(([a, b]) => `${a} CANARY ${b}`),
);

/** Everything that a request leaves behind: its events, its forwarded copy, or its error. */
async function outputOf(route, json, encoding = 'json') {
  try {
    const { events, forward } =
      route === 'hooks' ? normalizer.hook(json) : await normalizer.send(route, json, encoding);
    return JSON.stringify([[...events], forward]);
  } catch (error) {
    assert.ok(error instanceof BadInput, error.stack);
    return error.message;
  }
}

/** Every place in a JSON value, as its parent and key. */
function placesIn(value) {
  if (typeof value !== 'object' || value === null || CHOSEN.includes(value.key)) return [];
  return Object.keys(value).flatMap((key) => [[value, key], ...placesIn(value[key])]);
}

test('no recorded request leaves content, a path or a raw session id', async () => {
  for (const { route, json } of recorded) {
    const [, raw] = /"session[._]id"(?::|,"value":{"stringValue":)"([^"]+)/.exec(JSON.stringify(json));
    for (const encoding of ENCODINGS) {
      assert.doesNotMatch(await outputOf(route, json, encoding), new RegExp(`CANARY|/home/|toolu_|${raw}`));
    }
  }
});

test('text gets through no attribute on the allowlist, as a value or in a list', async () => {
  const keys = [...LOG_ATTRIBUTES, ...IDENTITY, ...Object.values(FORWARDED).flatMap(({ keys }) => keys)];
  for (const key of keys.filter((each) => !CHOSEN.includes(each))) {
    const values = TEXTS.flatMap((each) => [each, { arrayValue: { values: [{ stringValue: each }] } }]);
    const records = ['api_request', 'tool_result', 'hook_registered'].flatMap((name) =>
      values.map((value) => logRecord(name, { [key]: value })),
    );
    assert.doesNotMatch(await outputOf('logs', logs(...records), 'protobuf'), /CANARY/, key);
  }
});

for (const route of ['hooks', ...SIGNALS]) {
  test(`text that is put anywhere in recorded ${route} never gets past the allowlist`, async () => {
    const bodies = recorded.filter((request) => request.route === route).map(({ json }) => JSON.stringify(json));
    const field = fc.constantFrom(
      'name',
      'eventName',
      'severityText',
      'description',
      'unit',
      'version',
      'message',
      'traceState',
      'schemaUrl',
      'extra',
    );
    const change = fc.record({
      place: fc.nat(),
      text,
      field,
      how: fc.constantFrom('replace', 'field', 'key', 'attribute'),
    });
    await fc.assert(
      fc.asyncProperty(
        fc.constantFrom(...bodies),
        fc.array(change, { minLength: 1, maxLength: route === 'hooks' ? 6 : 120, size: 'max' }),
        async (body, changes) => {
          const json = JSON.parse(body);
          const places = placesIn(json);
          for (const { place, text, field, how } of changes) {
            const [parent, key] = places[place % places.length];
            if (how === 'replace') parent[key] = text;
            else if (how === 'attribute') parent.attributes = attributes({ [text]: text });
            else parent[how === 'key' ? text : field] = text;
          }
          assert.doesNotMatch(await outputOf(route, json), /CANARY/);
        },
      ),
      { seed: 4, numRuns: route === 'hooks' ? 1500 : 100 },
    );
  });
}

test('the privacy page lists exactly what the allowlist lets through', () => {
  const page = readFileSync(new URL('../../docs/reference/privacy.md', import.meta.url), 'utf8');
  const namesIn = (text) => [...text.matchAll(/`([^`]+)`/g)].map(([, name]) => name).sort();
  /** The names in the last column of the table under a heading. */
  const rowsUnder = (heading) => {
    const rows = page
      .split(`# ${heading}\n`)[1]
      .split('\n#')[0]
      .split('\n')
      .filter((line) => line.startsWith('|'));
    return rows.slice(2).map((row) => namesIn(row.split('|').at(-2)));
  };
  const forwarded = [...Object.values(FORWARDED).map(({ keys }) => keys), IDENTITY];
  assert.deepEqual(
    rowsUnder('Forwarded attributes'),
    forwarded.map((keys) => keys.toSorted()),
  );
  assert.deepEqual(rowsUnder('Log attributes').flat().sort(), LOG_ATTRIBUTES.toSorted());
  assert.deepEqual(namesIn(/^The built-in subagents are (.*)$/m.exec(page)[1]), BUILT_IN_AGENTS.toSorted());

  const read = new Set();
  for (const name of MANIFEST_EVENTS) {
    normalizer.hook(
      new Proxy(hookOf(name, { tool_name: 'Bash' }), { get: (hook, field) => read.add(field) && hook[field] }),
    );
  }
  assert.deepEqual(rowsUnder('Hook fields').flat().sort(), [...read].sort());
});
