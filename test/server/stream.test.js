import assert from 'node:assert/strict';
import { once } from 'node:events';
import { get } from 'node:http';
import { test } from 'node:test';
import Fastify from 'fastify';
import { createEngine } from '#dist/engine/engine.js';
import { DEFAULT_POLICY } from '#dist/model/policy.js';
import { createHasher } from '#dist/normalize/hasher.js';
import { createNormalizer } from '#dist/normalize/normalizer.js';
import { createReplyBudget } from '#dist/server/replies.js';
import { registerStream } from '#dist/server/stream.js';
import { openStore } from '#dist/store/open.js';
import { RETENTION } from '../store/steps.js';
import { eventually } from '../support/eventually.js';
import { startSidecar } from '../support/sidecar.js';

const hasher = createHasher(Buffer.alloc(32, 1));
const log = { debug() {}, info() {}, warn() {}, error() {} };
const names = (count, prefix = 's') => Array.from({ length: count }, (_, i) => `${prefix}${i}`);

/** The stream on a real store and engine. `probe` counts the store's watchers and can act out its faults. */
async function startStream(t, holder = {}) {
  const drops = [];
  const record = ({ metric, attributes }) => metric === 'dropped' && drops.push(attributes.what);
  const limits = { maxSessions: 10_000, retention: { ...RETENTION, max_outbox_items: 100 } };
  const store = await openStore({ location: { sqlite: ':memory:' }, keyFingerprint: 'test', ...limits, record, log });
  const probe = { watchers: 0, down: false, skewMs: 0 };
  const clock = () => Date.now() + probe.skewMs;
  const engine = createEngine({ store, policy: DEFAULT_POLICY, record, log, clock, monitorGaps: false });

  const normalizer = createNormalizer({ hasher, record, labelNames: [] });
  const app = Fastify().decorateRequest('holder', { getter: () => holder });
  registerStream(app, {
    chargeReply: createReplyBudget(),
    record,
    store: {
      summary: (limit) => (probe.down ? Promise.reject(new Error('down')) : store.summary(limit)),
      sessions: {
        ...store.sessions,
        watch(listener, onMissed) {
          const unwatch = store.sessions.watch(listener);
          probe.miss = onMissed;
          probe.watchers += 1;
          return () => {
            probe.watchers -= 1;
            unwatch();
          };
        },
      },
    },
  });
  const url = await app.listen({ host: '127.0.0.1', port: 0 });
  t.after(() => app.close().then(() => store.close()));

  async function listen(lastEventId) {
    const request = get(`${url}/v1/stream`, { headers: lastEventId ? { 'last-event-id': lastEventId } : {} });
    const [response] = await once(request, 'response');
    let text = '';
    response.setEncoding('utf8').on('error', () => {});
    response.on('data', (chunk) => {
      text += chunk;
    });
    const events = (name) =>
      [...text.matchAll(/^(?:id: (.*)\n)?event: (.*)\ndata: (.*)\n\n/gm)]
        .filter((match) => match[2] === name)
        .map(([, id, , data]) => ({ id, data: JSON.parse(data) }));
    const awaits = (name, count = 1) =>
      eventually(() => {
        assert.ok(events(name).length >= count, `${count} ${name} events`);
        return events(name);
      });
    return { response, events, awaits };
  }

  const hook = (session_id, hook_event_name, fields) =>
    engine.ingest(normalizer.hook({ session_id, hook_event_name, ...fields }));
  const prompt = (ids, prompt_id) => Promise.all(ids.map((id) => hook(id, 'UserPromptSubmit', { prompt_id })));
  const register = (session_id, team) => engine.ingest(normalizer.run({ session_id, labels: { team } }));
  return { app, engine, probe, drops, listen, hook, prompt, register };
}

test('a new client gets a reset, a heartbeat with the gauge, and then each change', async (t) => {
  const { listen, prompt } = await startStream(t);
  await prompt(['before']);
  const client = await listen();
  assert.match(client.response.headers['content-type'], /^text\/event-stream/);
  const [{ data: heartbeat }] = await client.awaits('heartbeat');
  assert.equal(client.events('reset').length, 1);
  assert.equal(Object.keys(heartbeat.states).length, 10);
  assert.equal(heartbeat.states.working, 1);

  await prompt(['after']);
  const [{ data }] = await client.awaits('session');
  assert.deepEqual([data.id, data.state], [hasher.sessionId('after'), 'working']);
});

test('an expired session is announced', async (t) => {
  const { listen, prompt, engine, probe } = await startStream(t);
  await prompt(['old']);
  const client = await listen();
  probe.skewMs = 2 * DEFAULT_POLICY.expireAfterMs;
  await engine.tick();
  assert.deepEqual((await client.awaits('expired'))[0].data, { id: hasher.sessionId('old') });
});

test("a team's stream has its own changes, counts and expiries alone", async (t) => {
  const { listen, register, prompt, engine, probe } = await startStream(t, { labels: { team: 'docs' } });
  const early = names(250, 'ours');
  await Promise.all([register('theirs', 'data'), prompt(['nobody']), ...early.map((id) => register(id, 'docs'))]);
  const client = await listen();
  const [{ data: heartbeat }] = await client.awaits('heartbeat');
  assert.deepEqual(Object.values(heartbeat.states).filter(Boolean), [early.length]);

  await prompt(['theirs', 'nobody']);
  await register('late', 'docs');
  const idsOf = (events) => events.map(({ data }) => data.id).sort();
  assert.deepEqual(idsOf(await client.awaits('session')), [hasher.sessionId('late')]);
  probe.skewMs = 2 * DEFAULT_POLICY.expireAfterMs;
  await engine.tick();
  const ours = [...early, 'late'].map((id) => hasher.sessionId(id)).sort();
  assert.deepEqual(idsOf(await client.awaits('expired', ours.length)), ours);
});

test('a canary travels on the stream, marked, and outside the counts', async (t) => {
  const { listen, prompt } = await startStream(t);
  const client = await listen();
  await prompt(['vitals-canary-1']);
  assert.equal((await client.awaits('session'))[0].data.canary, true);
  assert.equal((await (await listen()).awaits('heartbeat'))[0].data.states.working, 0);
});

test('a burst of changes to one session is sent as its last state', async (t) => {
  const { listen, hook } = await startStream(t);
  const client = await listen();
  await client.awaits('heartbeat');
  t.mock.timers.enable({ apis: ['setTimeout'] });
  await hook('busy', 'UserPromptSubmit');
  for (const id of names(50)) await hook('busy', 'PreToolUse', { tool_name: 'Read', tool_use_id: id });
  await hook('busy', 'StopFailure', { error: 'rate_limit' });
  t.mock.timers.tick(250);
  t.mock.timers.reset();
  const states = (await client.awaits('session')).map(({ data }) => data.state);
  assert.deepEqual(states, ['failed']);
});

test('a client that returns gets what it missed, and nothing that it had', async (t) => {
  const { listen, prompt } = await startStream(t);
  const first = await listen();
  await prompt(['seen']);
  const [{ id }] = await first.awaits('session');
  first.response.destroy();
  await prompt(['missed']);

  const second = await listen(id);
  await second.awaits('heartbeat');
  const ids = second.events('session').map(({ data }) => data.id);
  assert.deepEqual(ids, [hasher.sessionId('missed')]);
  assert.deepEqual(second.events('reset'), []);
});

test("another process's id, a future id and a malformed id each give a reset", async (t) => {
  const [here, elsewhere] = [await startStream(t), await startStream(t)];
  const [{ id: foreign }] = await (await elsewhere.listen()).awaits('reset');
  const [{ id: own }] = await (await here.listen()).awaits('reset');
  for (const id of [foreign, own.replace(/\d+$/, '7'), `${own}x`, own.replace(/\d+$/, ''), 'nonsense']) {
    const client = await here.listen(id);
    await client.awaits('heartbeat');
    assert.equal(client.events('reset').length, 1, id);
  }
});

test('an id from before what the history holds gives a reset', async (t) => {
  const { listen, prompt } = await startStream(t);
  const client = await listen();
  const [{ id }] = await client.awaits('reset');
  await prompt(names(2001));
  const [oldest] = await client.awaits('session', 2001);
  await (await listen(id)).awaits('reset');
  await (await listen(oldest.id)).awaits('session', 2000);
});

test('the store is watched only while somebody listens or just did, and an id from before gives a reset', async (t) => {
  const { app, listen, probe } = await startStream(t);
  assert.equal(probe.watchers, 0);
  const served = once(app.server, 'request');
  const client = await listen();
  const [{ id }] = await client.awaits('reset');
  const [, response] = await served;
  t.mock.timers.enable({ apis: ['setTimeout'] });
  client.response.destroy();
  await once(response, 'close');
  assert.equal(probe.watchers, 1);
  t.mock.timers.tick(30_000);
  t.mock.timers.reset();
  assert.equal(probe.watchers, 0);
  await (await listen(id)).awaits('reset');
});

test('when the store has missed changes, clients are reset and older ids no longer replay', async (t) => {
  const { listen, probe } = await startStream(t);
  const client = await listen();
  const [{ id }] = await client.awaits('reset');
  probe.miss();
  await client.awaits('reset', 2);
  await (await listen(id)).awaits('reset');
});

test('no heartbeat is sent while the store does not answer', async (t) => {
  const { listen, prompt, probe } = await startStream(t);
  probe.down = true;
  const client = await listen();
  await prompt(['a']);
  await client.awaits('session');
  assert.deepEqual(client.events('heartbeat'), []);
  probe.down = false;
  await listen();
  await client.awaits('heartbeat');
});

test('the client past the limit is refused and counted, and a freed place is given out again', async (t) => {
  const sidecar = await startSidecar(t);
  const clients = await Promise.all(names(100).map(() => fetch(`${sidecar.url}/v1/stream`)));
  const { status, headers, body } = await sidecar.get('/v1/stream');
  assert.deepEqual([status, headers.has('retry-after'), body.error], [503, true, 'overloaded']);
  const metrics = await (await fetch(`${sidecar.opsUrl}/metrics`)).text();
  assert.match(metrics, /^claude_code_health_dropped_total{.*what="stream_client".*} 1$/m);
  await clients[0].body.cancel();
  await eventually(async () => assert.equal((await fetch(`${sidecar.url}/v1/stream`)).status, 200));
});

test('a client that stops reading is dropped and counted, and the others go on', async (t) => {
  const { listen, prompt, drops } = await startStream(t);
  const [stuck, healthy] = [await listen(), await listen()];
  stuck.response.pause();
  for (let round = 0; round < 200 && !drops.includes('stream_slow_client'); round++)
    await prompt(names(1000), `p${round}`);
  assert.equal(drops.filter((what) => what === 'stream_slow_client').length, 1);
  await prompt(['last']);
  await eventually(() => assert.equal(healthy.events('session').at(-1).data.id, hasher.sessionId('last')));
});

test('closing the server sends what is pending and does not wait for its clients', async (t) => {
  const { app, listen, prompt, probe } = await startStream(t);
  const [reading, stuck] = [await listen(), await listen()];
  stuck.response.pause();
  await prompt(['last']);
  await app.close();
  await reading.awaits('session');
  assert.equal(probe.watchers, 0);
});
