import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadSettings } from '#dist/config/settings.js';
import { createSenders } from '#dist/server/senders.js';
import { startSidecar } from '../support/sidecar.js';
import { hook, logs, MIB } from './requests.js';

async function senders(flags) {
  const clock = { now: 0 };
  const senderOf = createSenders(
    await loadSettings({}, flags),
    () => {},
    () => clock.now,
  );
  return { senderOf, clock };
}

function admitted(sender, attempts) {
  for (let count = 0; count < attempts; count++) {
    try {
      sender.admitRequest();
    } catch ({ code }) {
      assert.equal(code, 'sender_rate');
      return count;
    }
  }
  return attempts;
}

test('a sender may burst for five seconds’ worth and then has its rate, whatever others do', async () => {
  const { senderOf, clock } = await senders({ sender_max_rate: '10' });
  assert.equal(admitted(senderOf('192.0.2.1'), 1000), 50);
  assert.equal(admitted(senderOf('192.0.2.2'), 1000), 50);
  clock.now += 1000;
  assert.equal(admitted(senderOf('192.0.2.1'), 1000), 10);
  clock.now += 3_600_000;
  assert.equal(admitted(senderOf('192.0.2.1'), 1000), 50);
});

test('a large body counts as many requests', async () => {
  const sender = (await senders({ sender_max_rate: '10' })).senderOf('192.0.2.1');
  sender.chargeBytes(10 * MIB);
  assert.equal(admitted(sender, 1000), 10);
});

test('a limit of 0 is no limit', async () => {
  const sender = (await senders({ sender_max_rate: '0', sender_max_sessions: '0' })).senderOf('192.0.2.1');
  assert.equal(admitted(sender, 5000), 5000);
  assert.ok(Array.from({ length: 5000 }, (_, id) => sender.admitsSession(`${id}`)).every(Boolean));
});

test('a sender at its cap keeps its sessions, and gets room when one expires', async () => {
  const { senderOf, clock } = await senders({ sender_max_sessions: '2', expire_after: '1h' });
  const { admitsSession } = senderOf('192.0.2.1');
  assert.deepEqual(['a', 'b', 'c'].map(admitsSession), [true, true, false]);
  clock.now += 1_800_000;
  assert.equal(admitsSession('a'), true);
  clock.now += 1_800_000;
  assert.deepEqual(['c', 'd', 'a'].map(admitsSession), [true, false, true]);
});

test('X-Forwarded-For is believed only as far as the trusted proxies wrote it', async () => {
  const same = async (trusted_proxies, first, second) => {
    const { senderOf } = await senders({ trusted_proxies, sender_max_sessions: '1' });
    senderOf(...first).admitsSession('a');
    return !senderOf(...second).admitsSession('b');
  };
  const proxies = '198.51.100.0/24,2001:db8::1';
  const proxy = '198.51.100.7';
  assert.equal(await same('', [proxy, '192.0.2.1'], [proxy, '192.0.2.2']), true);
  assert.equal(await same(proxies, [proxy, '192.0.2.1'], [proxy, '192.0.2.2']), false);
  assert.equal(await same(proxies, [`::ffff:${proxy}`, '192.0.2.1'], ['2001:db8::1', '192.0.2.1:50000']), true);
  assert.equal(await same(proxies, [proxy, '192.0.2.1'], [proxy, `203.0.113.9, 192.0.2.1, ${proxy}`]), true);
  assert.equal(await same(proxies, ['192.0.2.1', '203.0.113.1'], ['192.0.2.1', '203.0.113.2']), true);
  assert.equal(await same(proxies, [proxy, 'one'], [proxy, 'another']), true);
});

test('by default a fleet fits behind a proxy that nobody named, or a NAT', async () => {
  const { senderOf } = await senders({});
  for (let laptop = 0; laptop < 2000; laptop++) {
    senderOf('::ffff:10.0.0.7', `198.51.${laptop >> 8}.${laptop & 255}`).admitRequest();
    assert.equal(senderOf('203.0.113.1').admitsSession(`session-${laptop}`), true);
  }
  const flood = (peer, forwardedFor) => () => {
    for (let request = 0; request < 2000; request++) senderOf(peer, forwardedFor(request)).admitRequest();
  };
  assert.throws(
    flood('10.0.0.7', () => '192.0.2.1'),
    /MAX_RATE/,
  );
  assert.throws(
    flood('203.0.113.2', (request) => `192.0.${request >> 8}.${request & 255}`),
    /MAX_RATE/,
  );
});

test('on a gateway, a greedy sender gets 429 and its neighbour is served', async (t) => {
  const args = ['--gateway', '--trusted-proxies=127.0.0.1', '--sender-max-sessions=1', '--sender-max-rate=1'];
  const sidecar = await startSidecar(t, { args });
  const from = (address, path, body) => sidecar.post(path, body, { 'x-forwarded-for': address });

  assert.equal((await from('192.0.2.1', '/v1/hooks', hook('a'))).status, 200);
  const { status, body, headers } = await from('192.0.2.1', '/v1/hooks', hook('b'));
  assert.deepEqual([status, body.error, headers.get('retry-after')], [429, 'sender_sessions', '1']);
  assert.equal((await from('192.0.2.1', '/v1/logs', logs(['a', 'b']))).body.partialSuccess.rejectedLogRecords, '1');
  const flood = await Promise.all(Array.from({ length: 40 }, () => from('192.0.2.1', '/v1/hooks', hook('a'))));
  assert.ok(flood.some((reply) => reply.status === 429 && reply.body.error === 'sender_rate'));

  assert.equal((await from('192.0.2.2', '/v1/hooks', hook('c'))).status, 200);
  assert.equal((await sidecar.get('/v1/sessions')).body.sessions.length, 2);
});

test("a sender's cap refuses neither a session that the store holds nor a registered run", async (t) => {
  const args = ['--gateway', '--sender-max-sessions=1'];
  const before = await startSidecar(t, { args });
  await before.post('/v1/hooks', hook('held'));
  await before.stop();
  const { post } = await startSidecar(t, { args, dataDir: before.dataDir });
  const statuses = [];
  for (const id of ['first', 'second', 'held']) statuses.push((await post('/v1/hooks', hook(id))).status);
  statuses.push((await post('/v1/runs', { session_id: 'run' })).status, (await post('/v1/hooks', hook('run'))).status);
  assert.deepEqual(statuses, [200, 429, 200, 200, 200]);
});
