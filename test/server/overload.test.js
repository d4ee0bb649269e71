import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { eventually } from '../support/eventually.js';
import { startSidecar } from '../support/sidecar.js';
import { GZIP, hook, logs, MIB, openPost } from './requests.js';

const toolCall = (input) =>
  `{"session_id":"s","hook_event_name":"PreToolUse","tool_name":"Write","tool_input":${input}}`;
const padded = (json, bytes) => Buffer.concat([Buffer.from(JSON.stringify(json)), Buffer.alloc(bytes, ' ')], bytes);

test('under a 256 MiB heap cap', async (t) => {
  const sidecar = await startSidecar(t, { env: { NODE_OPTIONS: '--max-old-space-size=256' } });
  const statusOf = async (...request) => (await sidecar.post(...request)).status;

  await t.test('senders that announce much and send little hold nothing up', async (t) => {
    for (let i = 0; i < 100; i++) (await openPost(t, sidecar.url, '/v1/hooks', 32 * MIB)).write('{');
    assert.equal(await statusOf('/v1/hooks', padded(hook('s'), 32 * MIB)), 200);
  });

  await t.test('large batches in flight shut out other large ones, but no small one and no hook', async (t) => {
    const holder = await openPost(t, sidecar.url, '/v1/logs', 64 * MIB);
    await new Promise((resolve) => holder.write(Buffer.alloc(60 * MIB, ' '), resolve));
    const large = padded(logs(['s']), 16 * MIB);
    const refused = await sidecar.post('/v1/logs', large);
    assert.deepEqual([refused.status, refused.headers.get('retry-after')], [503, '1']);
    assert.equal(await statusOf('/v1/logs', logs(['s'])), 200);
    assert.equal(await statusOf('/v1/hooks', padded(hook('s'), 16 * MIB)), 200);
    holder.destroy();
    await eventually(async () => assert.equal(await statusOf('/v1/logs', large), 200));
  });

  await t.test('of many large hooks at once, some are taken and the rest told to retry', async () => {
    const body = Buffer.from(toolCall(JSON.stringify({ content: `€${'x'.repeat(24 * MIB)}` })));
    const statuses = await Promise.all(Array.from({ length: 8 }, () => statusOf('/v1/hooks', body)));
    assert.ok(statuses.includes(200) && statuses.every((status) => status === 200 || status === 503), `${statuses}`);
  });

  await t.test('many gzip bombs at once are all refused', async () => {
    const gibibyte = Buffer.concat(Array(128).fill(gzipSync(Buffer.alloc(8 * MIB))));
    const statuses = await Promise.all(Array.from({ length: 20 }, () => statusOf('/v1/logs', gibibyte, GZIP)));
    assert.ok(
      statuses.every((status) => status === 413 || status === 503),
      `${statuses}`,
    );
  });

  await t.test('JSON that would fill the heap is never parsed', async () => {
    assert.equal(await statusOf('/v1/hooks', toolCall(`[${'{},'.repeat(10 * MIB)}{}]`)), 200);
    assert.equal(await statusOf('/v1/hooks', toolCall('['.repeat(30 * MIB))), 400);
    const crowded = await sidecar.post('/v1/hooks', toolCall(`0${',"a":0'.repeat(100_000)}`));
    assert.deepEqual([crowded.status, /over 256 fields/.test(crowded.body.message)], [413, true]);
  });

  await t.test('a deeply nested input does not cost its hook', async () => {
    assert.equal(await statusOf('/v1/hooks', toolCall('['.repeat(100_000) + ']'.repeat(100_000))), 200);
  });

  await t.test('every byte of the budget comes back', async () => {
    assert.equal(await statusOf('/v1/logs', gzipSync(padded(logs(['s']), 64 * MIB)), GZIP), 200);
  });
});
