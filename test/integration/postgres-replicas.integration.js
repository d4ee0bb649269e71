// What only a shared store has to get right, with several stores on one database.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { after, test } from 'node:test';
import { StoreUnavailable } from '#dist/model/errors.js';
import { forwardedLog } from '../export/helpers.js';
import { A, B, drainAll, expire, idsUpTo, openTestStore, passed, put, revisionOf } from '../store/steps.js';
import { eventually } from '../support/eventually.js';
import { sql, startPostgres } from '../support/postgres.js';

const postgres = await startPostgres();
after(postgres.close);

async function openReplicas(t, count, options) {
  const url = await postgres.createDatabase();
  const opening = Array.from({ length: count }, () => openTestStore(t, { postgres: url }, options));
  return Object.assign(await Promise.all(opening), { url });
}

/** A way to the database that can go silent without closing anything, as when a node is lost. */
async function startLink(t, databaseUrl) {
  const url = new URL(databaseUrl);
  const port = Number(url.port);
  const sockets = [];
  const link = { silent: false };
  const server = createServer({ allowHalfOpen: true }, (near) => {
    const far = connect(port, '127.0.0.1');
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.push(from.on('error', () => {}));
      from.on('data', (bytes) => link.silent || to.write(bytes)).on('end', () => link.silent || to.end());
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  url.port = server.address().port;
  return Object.assign(link, { url: url.href });
}

test('replicas that start together migrate once and agree on the instance id', async (t) => {
  const stores = await openReplicas(t, 6);
  assert.equal(new Set(stores.map(({ instanceId }) => instanceId)).size, 1);
  const leaders = await Promise.all(stores.map((store) => store.leads()));
  assert.equal(leaders.filter(Boolean).length, 1);
  await sql(stores.url, 'UPDATE vitals_meta SET version = 99');
  await assert.rejects(openTestStore(t, { postgres: stores.url }), /newer claude-vitals/);
});

test('a database that cannot hold every name is refused', async (t) => {
  const url = new URL(await postgres.createDatabase());
  await sql(url.href, `CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0`);
  url.pathname = 'latin';
  await assert.rejects(openTestStore(t, { postgres: url.href }), /UTF8 is needed/);
});

test('replicas that create and update the same sessions in opposite orders lose no update', async (t) => {
  const stores = await openReplicas(t, 3);
  const ids = idsUpTo(30);
  async function work(store, index) {
    const step = (id, session) => put({ spans: ['one'], runs: passed(id, 1) })(id, session);
    for (let round = 0; round < 20; round++) {
      await Promise.all([
        store.sessions.update(index % 2 ? ids : ids.toReversed(), step),
        drainAll(store, 'spans', round % 2 ? 'sent' : 'refused'),
      ]);
    }
  }
  await Promise.all(stores.map(work));
  for (const id of ids) assert.equal(await revisionOf(stores[0], id), 60);
});

test('timers and the outbox are shared out, and nothing is done twice', async (t) => {
  const stores = await openReplicas(t, 3);
  await stores[0].sessions.update(idsUpTo(500), put({ dueAt: 1 }));
  async function work(store) {
    while ((await store.sessions.updateDue(1, 16, put({ spans: ['due'] }))).length > 0);
    return drainAll(store);
  }
  const sent = [...(await Promise.all(stores.map(work))).flat(), ...(await drainAll(stores[0]))];
  assert.deepEqual(sent.map(({ session }) => session).sort(), idsUpTo(500));
});

test('the cap on sessions takes in what other replicas added', async (t) => {
  const [one, two] = await openReplicas(t, 2, { maxSessions: 1 });
  await one.sessions.update([A], put());
  await two.heartbeat(Date.now());
  assert.equal((await two.sessions.update([B], put())).size, 0);
});

test('an outbox that replicas overfill together is trimmed with no further write', async (t) => {
  const stores = await openReplicas(t, 2, { maxOutboxItems: 8 });
  for (const store of stores) await store.sessions.update([A], put({ spans: Array(6).fill('one') }));
  assert.equal((await stores[0].summary(0)).outbox.spans.items, 8);
  assert.equal(stores[0].total('outboxDropped', { queue: 'spans', cause: 'full' }), 4);
});

test('a watcher follows every replica in order, and is told when it may have missed something', async (t) => {
  const stores = await openReplicas(t, 2);
  const told = [];
  let missed = 0;
  stores[0].sessions.watch(
    (id, session) => id === A && told.push(session?.revision),
    () => missed++,
  );
  const work = async (store) => {
    for (let round = 0; round < 50; round++) await store.sessions.update([A], put());
  };
  await Promise.all(stores.map(work));
  await stores[1].sessions.update(idsUpTo(400).toReversed(), put());
  await eventually(() => assert.equal(told.at(-1), 101));
  assert.deepEqual(
    told,
    told.toSorted((a, b) => a - b),
  );

  missed = 0;
  const others = 'datname = current_database() AND pid <> pg_backend_pid()';
  await sql(stores.url, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE ${others}`);
  await eventually(() => assert.ok(missed > 0));
  await eventually(() => stores[1].sessions.update([A], expire));
  await eventually(() => assert.equal(told.at(-1), undefined));
});

test('a watcher is told to start afresh when a replica goes with changes untold, and not before', async (t) => {
  const url = await postgres.createDatabase();
  const link = await startLink(t, url);
  const leaving = await openTestStore(t, { postgres: link.url });
  const watching = await openTestStore(t, { postgres: url });
  const told = [];
  watching.sessions.watch(
    (id) => told.push(id),
    () => told.push('missed'),
  );
  await leaving.sessions.update([A], put());
  await eventually(() => assert.deepEqual(told, [A]));
  await watching.heartbeat(Date.now());
  assert.deepEqual(told, [A]);

  await leaving.sessions.update([B], put());
  link.silent = true;
  await eventually(() => assert.deepEqual(told, [A, 'missed']), { timeoutMs: 30_000 });
  assert.equal(leaving.dropped('change_notice'), 1);
});

test('replicas whose clocks differ by minutes see no gap', async (t) => {
  const stores = await openReplicas(t, 2);
  for (const index of [0, 1, 0, 1]) assert.deepEqual(await stores[index].heartbeat(Date.now() + index * 600_000), []);
});

test('a replica that is cut off in a transaction refuses its requests, and gives up its locks and the lead', async (t) => {
  const url = await postgres.createDatabase();
  const link = await startLink(t, url);
  const [cutOff, other] = await Promise.all([link.url, url].map((postgres) => openTestStore(t, { postgres })));
  assert.deepEqual([await cutOff.leads(), await other.leads()], [true, false]);
  const silence = (id, session) => {
    link.silent = true;
    return put()(id, session);
  };
  await assert.rejects(cutOff.sessions.update([A], silence), StoreUnavailable);
  await assert.rejects(cutOff.sessions.detail(A), StoreUnavailable);
  assert.equal((await other.sessions.update([A], put())).get(A).session.revision, 1);
  await eventually(async () => assert.ok(await other.leads()));

  link.silent = false;
  await eventually(async () => assert.equal(await cutOff.leads(), false));
  await eventually(() => cutOff.sessions.update([B], put()));
});

test('a replica can stop while the database is silent', { timeout: 30_000 }, async (t) => {
  const link = await startLink(t, await postgres.createDatabase());
  const store = await openTestStore(t, { postgres: link.url });
  await store.sessions.update([A], put());
  link.silent = true;
  await store.close();
  await assert.rejects(store.sessions.update([A], put()), StoreUnavailable);
});

// Each write is alone, since any commit that waits for the disk also saves those before it.
for (const [what, write] of [
  ['spans', (store) => store.sessions.update([A], put({ spans: ['one'] }))],
  ['logs', (store) => store.outbox.enqueue(forwardedLog('one'))],
]) {
  test(`${what} that were acknowledged outlast a crash of the database`, async (t) => {
    const [store] = await openReplicas(t, 1);
    await write(store);
    await postgres.stop('SIGQUIT');
    await postgres.start();
    assert.deepEqual(await sql(store.options.location.postgres, 'SELECT queue FROM vitals_outbox'), [{ queue: what }]);
  });
}
