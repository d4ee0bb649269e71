import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import protobuf from 'protobufjs';
import { BadInput } from '#dist/model/errors.js';
import { LAYOUTS } from '#dist/otlp/schema.js';
import { encodeRequest } from '../support/encode-request.js';
import {
  bodyOf,
  ENCODINGS,
  forwardedItems,
  itemsOf,
  logRecord,
  logs,
  metrics,
  point,
  recordedRequests,
  requestOf,
  SIGNALS,
  sum,
  testNormalizer,
  withoutNotes,
} from '../support/normalizer.js';

const good = logRecord('user_prompt');
const goodBytes = LAYOUTS.logs.item.encode(LAYOUTS.logs.item.fromObject(good)).finish();
const forwarding = () => testNormalizer({ signals: SIGNALS });

/** A length-delimited protobuf field. */
const field = (number, ...parts) =>
  protobuf.Writer.create()
    .uint32(number * 8 + 2)
    .bytes(Buffer.concat(parts.map((part) => Buffer.from(part))))
    .finish();
const protobufLogs = (...records) =>
  field(1, field(2, field(1, field(1, 'com.anthropic.claude_code')), ...records.map((record) => field(2, record))));

function countsOf(batch) {
  const forwarded = batch.forward ? forwardedItems('logs', batch.forward).length : 0;
  return { events: withoutNotes(batch).length, forwarded, rejected: batch.rejected };
}

test('an empty request succeeds', async () => {
  for (const [encoding, text] of [
    ['protobuf', ''],
    ['json', '{}'],
    ['json', '{"resourceLogs":null}'],
    ['json', '{"resourceLogs":[{}]}'],
  ]) {
    const batch = await forwarding().otlp('logs', encoding, Buffer.from(text));
    assert.deepEqual(countsOf(batch), { events: 0, forwarded: 0, rejected: 0 });
  }
});

test('an undecodable body is refused without being quoted', async () => {
  const whole = JSON.stringify(logs(good));
  const texts = [
    '',
    'CANARY',
    '[]',
    'null',
    '{"resourceLogs":"CANARY"}',
    '{"resourceLogs":["CANARY"]}',
    '{"resourceLogs":[null]}',
  ];
  const bodies = [
    ...[...texts, whole.slice(0, -9), `${whole}CANARY`, whole.replace('"body"', 'CANARY')].map((text) => [
      'json',
      Buffer.from(text),
    ]),
    ...[Buffer.from(whole), Buffer.from([0x0a, 0xff]), protobufLogs(goodBytes).subarray(0, -1)].map((bytes) => [
      'protobuf',
      bytes,
    ]),
  ];
  for (const [encoding, body] of bodies) {
    await assert.rejects(
      forwarding().otlp('logs', encoding, body),
      (error) => error instanceof BadInput && !/CANARY/.test(error.message),
    );
  }
});

test('JSON reads the same with a byte order mark, indentation, keys in any order, and brackets inside strings', async () => {
  const request = logs(logRecord('user_prompt', { prompt: '}]"\\', other: '\\"{[' }), good);
  const reversed = (_, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value;
  const { otlp, send } = forwarding();
  const text = `\uFEFF${JSON.stringify(request, reversed, 2).replaceAll('\n', '\r\n')}\r\n`;
  assert.deepEqual(await otlp('logs', 'json', Buffer.from(text)), await send('logs', request));
});

test('one bad record does not sink its batch', async () => {
  const { otlp, send, drops } = forwarding();
  const corrupt = Buffer.from([0x32, 0x7f, 1]);
  assert.deepEqual(countsOf(await otlp('logs', 'protobuf', protobufLogs(goodBytes, corrupt, goodBytes))), {
    events: 2,
    forwarded: 2,
    rejected: 1,
  });
  assert.deepEqual(countsOf(await send('logs', logs(good, null, 'text', [good], good), 'json')), {
    events: 2,
    forwarded: 2,
    rejected: 3,
  });
  const spans = requestOf('traces', {
    items: [{ traceId: 'AB'.repeat(16), spanId: 'cd'.repeat(8) }, { traceId: 'short' }],
  });
  assert.equal((await send('traces', spans, 'json')).rejected, 1);
  assert.deepEqual(drops, { bad_record: 5 });
});

test('one bad attribute does not sink its record', async () => {
  const { otlp, send } = forwarding();
  const odd = [
    null,
    7,
    { key: 3 },
    { key: 'model' },
    { key: 'model', value: 'm' },
    { key: 'cost_usd', value: { intValue: {}, arrayValue: 1 } },
  ];
  const json = await send('logs', logs({ ...good, flags: 'x', attributes: [...odd, ...good.attributes] }), 'json');
  assert.deepEqual(countsOf(json), { events: 1, forwarded: 1, rejected: 0 });

  const notUtf8 = field(6, field(1, 'model'), field(2, field(1, [0xff, 0xfe])));
  assert.deepEqual(
    countsOf(await otlp('logs', 'protobuf', protobufLogs(Buffer.concat([notUtf8, goodBytes])))),
    countsOf(json),
  );
  const corrupt = field(6, field(1, 'model'), [0x12, 0x7f]);
  assert.equal(countsOf(await otlp('logs', 'protobuf', protobufLogs(Buffer.concat([corrupt, goodBytes])))).events, 1);
});

test('an attribute that nests thousands deep costs its record nothing', async () => {
  const { otlp } = forwarding();
  let value = field(1, 'leaf');
  for (let i = 0; i < 2000; i++) value = field(5, field(1, value));
  const deepProtobuf = protobufLogs(Buffer.concat([goodBytes, field(6, field(1, 'model'), field(2, value))]));
  const nested = `${'{"arrayValue":{"values":['.repeat(10_000)}${']}}'.repeat(10_000)}`;
  const deepJson = JSON.stringify(logs(logRecord('user_prompt', { model: { deep: 0 } }))).replace('{"deep":0}', nested);
  for (const [encoding, body] of [
    ['protobuf', deepProtobuf],
    ['json', Buffer.from(deepJson)],
  ]) {
    assert.deepEqual(countsOf(await otlp('logs', encoding, body)), { events: 1, forwarded: 1, rejected: 0 });
  }
});

test('floods of tiny values are refused before they are built', async () => {
  const { otlp } = forwarding();
  const inRecords = (text) => Buffer.from(JSON.stringify(logs(good, 0)).replace(',0]', `,${text}]`));
  await assert.rejects(otlp('logs', 'protobuf', Buffer.alloc(600_000, Buffer.from([0x0a, 0]))), /over 250000 records/);
  await assert.rejects(otlp('logs', 'json', inRecords(`${'{},'.repeat(300_000)}{}`)), /over 250000 records/);
  await assert.rejects(otlp('logs', 'json', Buffer.alloc(2_000_000, '[')), BadInput);
  const crowded = Buffer.concat([goodBytes, Buffer.alloc(9_000_000, field(6, [0xff]))]);
  assert.equal((await otlp('logs', 'protobuf', protobufLogs(crowded))).rejected, 1);
  const bloated = await otlp('logs', 'json', inRecords(`{"attributes":[${'{},'.repeat(600_000)}{}]}`));
  assert.deepEqual(countsOf(bloated), { events: 1, forwarded: 1, rejected: 1 });
  assert.match(bloated.message, /50000 values/);
});

for (const encoding of ENCODINGS) {
  const times = (length, make) => Array.from({ length }, (_, i) => make(i));
  const crowd = { arrayValue: { values: times(60_000, () => ({})) } };

  test(`in ${encoding}, data points count as records, also across metrics`, async () => {
    const metric = sum('cost.usage', Array(1000).fill({}));
    await assert.rejects(forwarding().send('metrics', metrics(...Array(251).fill(metric)), encoding), /over 250000/);
  });

  test(`in ${encoding}, a long metric gives every point once, to the rules and to the backend`, async () => {
    const points = times(5000, (i) => point(i + 1, { model: `model-${i}` }));
    const batch = await forwarding().send('metrics', metrics(sum('cost.usage', points, 2)), encoding);
    assert.deepEqual(
      withoutNotes(batch).map(({ value, cumulative }) => [value, cumulative]),
      points.map(({ asDouble }) => [asDouble, true]),
    );
    const parts = forwardedItems('metrics', batch.forward);
    assert.ok(parts.length > 1 && parts.every(({ unit, sum }) => unit === 'USD' && sum.isMonotonic));
    assert.deepEqual(
      parts.flatMap(({ sum }) => sum.dataPoints.map(({ asDouble }) => asDouble)),
      points.map(({ asDouble }) => asDouble),
    );
  });

  test(`in ${encoding}, too many values or bytes cost a record or a point itself, and a resource its request`, async () => {
    const { send } = forwarding();
    for (const model of [crowd, 'x'.repeat(5_000_000)]) {
      const logged = await send('logs', logs(logRecord('api_request', { model, more: 1 }), good), encoding);
      const metered = await send(
        'metrics',
        metrics(sum('cost.usage', [point(1), point(2, { model }), point(3)])),
        encoding,
      );
      assert.deepEqual([withoutNotes(logged).length, logged.rejected], [1, 1]);
      assert.deepEqual([withoutNotes(metered).map(({ value }) => value), metered.rejected], [[1, 3], 1]);
      const request = requestOf('logs', { resource: { model }, items: [good] });
      await assert.rejects(send('logs', request, encoding), /a resource or scope is over \d MiB or 50000 values/);
    }
  });
}

for (const encoding of ENCODINGS) {
  test(`a large ${encoding} batch lets other work run, and two at once do not mix`, async () => {
    const { otlp } = testNormalizer();
    const bodies = ['a', 'b'].map((id) =>
      bodyOf(
        'logs',
        encoding,
        logs(
          ...Array.from({ length: 20_000 }, (_, i) =>
            logRecord('user_prompt', { 'session.id': id, 'event.sequence': i }),
          ),
        ),
      ),
    );
    let turns = 0;
    let next = setImmediate(function turn() {
      turns++;
      next = setImmediate(turn);
    });
    const batches = await Promise.all(bodies.map((body) => otlp('logs', encoding, body)));
    clearImmediate(next);
    assert.ok(turns >= 2);
    for (const { events } of batches) {
      assert.deepEqual(
        [...events.values()].map((list) => list.filter(({ sequence }, i) => sequence === i).length),
        [20_000],
      );
    }
  });

  for (const signal of SIGNALS) {
    test(`damaged ${encoding} ${signal} give a batch that can be forwarded, or a refusal, and nothing else`, async () => {
      const { otlp } = forwarding();
      const { json } = recordedRequests('headless-content-switches-on').find(({ route }) => route === signal);
      const original = bodyOf(signal, encoding, requestOf(signal, { items: itemsOf(signal, json).slice(-4) }));
      const byte = encoding === 'json' ? fc.constantFrom(...Buffer.from('{}[]",:\\-0e.9x')) : fc.nat(255);
      const damage = fc.array(fc.tuple(fc.nat(original.length - 1), byte), { minLength: 1, maxLength: 4 });
      let accepted = 0;
      await fc.assert(
        fc.asyncProperty(fc.noBias(damage), async (changes) => {
          const body = Buffer.from(original);
          for (const [at, value] of changes) body[at] = value;
          const batch = await otlp(signal, encoding, body).catch((error) =>
            assert.ok(error instanceof BadInput, error.stack),
          );
          if (!batch) return;
          accepted++;
          JSON.stringify([...batch.events], (_, value) =>
            typeof value === 'number' ? assert.ok(value >= 0 && value < 2 ** 53) : value,
          );
          if (batch.forward) assert.ok(encodeRequest(signal, JSON.parse(batch.forward[0].json)).length > 0);
        }),
        { seed: 6, numRuns: 400 },
      );
      assert.ok(accepted > 20);
    });
  }
}

for (const encoding of ENCODINGS) {
  test(`over 1,024 attributes cost a record itself, and a resource its request, in ${encoding}`, async () => {
    const many = (length) => Object.fromEntries(Array.from({ length }, (_, i) => [`key-${i}`, i]));
    const record = (more) => logRecord('user_prompt', more);
    const { send } = testNormalizer();
    const batch = await send('logs', logs(record(many(1025)), record(many(1000))), encoding);
    assert.deepEqual([withoutNotes(batch).length, batch.rejected], [1, 1]);
    const flooded = requestOf('logs', { resource: many(1025), items: [record()] });
    await assert.rejects(send('logs', flooded, encoding), /over 1024 attributes/);
  });
}
