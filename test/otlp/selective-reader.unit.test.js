import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { LOG_ATTRIBUTES } from '#dist/normalize/log-event.js';
import { flattenLog } from '#dist/otlp/flat.js';
import { Pace } from '#dist/otlp/pace.js';
import { openRequest } from '#dist/otlp/request.js';
import { SelectiveLogReader, wantedKeys } from '#dist/otlp/selective-log-reader.js';
import { encodeRequest } from '../support/encode-request.js';
import { itemsOf, logs, recordedRequests } from '../support/normalizer.js';
import { decodeRequest } from '../support/otlp-request.js';

const WANTED = wantedKeys(LOG_ATTRIBUTES);

async function assertSameAsPlain(bytes) {
  const body = Buffer.from(bytes);
  const reader = new SelectiveLogReader(body, WANTED);
  const { resources } = await openRequest('logs', 'protobuf', body, new Pace());
  const ranges = resources.flatMap(({ scopes }) => scopes.flatMap(({ items }) => items));
  const records = itemsOf('logs', decodeRequest('logs', 'protobuf', body));
  assert.deepEqual(
    ranges.map((range) => reader.read(range)),
    records.map((record) => flattenLog(record, WANTED.names)),
  );
}

test('the selective reader takes every recorded log record, and reads what the plain decoder does', async () => {
  for (const { json, body } of recordedRequests().filter(({ route }) => route === 'logs')) {
    await assertSameAsPlain(json ? encodeRequest('logs', json) : body);
  }
});

test('it reads what the plain decoder does for any record with a name and a time', async () => {
  const string = fc.oneof(
    // These meet in the cache of strings.
    fc.string({ unit: fc.constantFrom('a', 'b'), maxLength: 5 }),
    fc.string({ unit: 'binary' }),
    fc.string({ minLength: 115, maxLength: 135, size: 'max' }),
  );
  const scalar = fc.oneof(
    fc.record({ stringValue: string }),
    fc.record({ boolValue: fc.boolean() }),
    fc.record({ intValue: fc.oneof(fc.nat(), fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)).map(String) }),
    fc.record({ doubleValue: fc.double() }),
  );
  const value = fc.oneof(
    { weight: 5, arbitrary: scalar },
    fc.constant({}),
    fc.record({ arrayValue: fc.record({ values: fc.array(scalar, { maxLength: 2 }) }) }),
  );
  const wanted = fc.constantFrom(...LOG_ATTRIBUTES);
  const key = fc.oneof(
    { weight: 3, arbitrary: wanted },
    wanted.map((name) => `x${name.slice(1)}`),
    string,
  );
  const attribute = fc.record({ key, value }, { requiredKeys: [] });
  const record = fc.record({
    timeUnixNano: fc.bigInt(10n ** 6n, 2n ** 64n - 1n).map(String),
    body: value,
    flags: fc.nat(),
    attributes: fc
      .tuple(string, fc.array(attribute, { maxLength: 20 }))
      .map(([stringValue, rest]) => [{ key: 'event.name', value: { stringValue } }, ...rest]),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(record, { minLength: 1, maxLength: 6 }), (records) =>
      assertSameAsPlain(encodeRequest('logs', logs(...records))),
    ),
    { seed: 5, numRuns: 500 },
  );
});
