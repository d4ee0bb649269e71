// A relay, its gateway, and a sidecar that hears the same requests directly, all on one virtual clock.
import assert from 'node:assert/strict';
import { copyFileSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { gunzipSync } from 'node:zlib';
import { parseRecording } from '#dist/cli/recording.js';
import { createEngine } from '#dist/engine/engine.js';
import { detailOf } from '#dist/health/view.js';
import { DEFAULT_POLICY } from '#dist/model/policy.js';
import { EVIDENCE_OF_WORK } from '#dist/model/view.js';
import { createHasher } from '#dist/normalize/hasher.js';
import { createNormalizer } from '#dist/normalize/normalizer.js';
import { bindQueue } from '#dist/relay/backlog.js';
import { createSeal } from '#dist/relay/seal.js';
import { createRelay } from '#dist/relay/sender.js';
import { payloadOf } from '#dist/server/body.js';
import { createIntake, INGEST_ROUTES, RELAY_ROUTE } from '#dist/server/intake.js';
import { createJobIntake } from '#dist/server/jobs.js';
import { createRelayIntake } from '#dist/server/relay-intake.js';
import { openTestStore } from '../store/steps.js';
import { tempDir } from '../support/cli.js';
import { listen } from '../support/laptop.js';
import { decodeRequest } from '../support/otlp-request.js';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
const FOLDER = new URL('../recordings/', import.meta.url);
const RECORDINGS = readdirSync(FOLDER).map((file) => ({
  file,
  requests: parseRecording(readFileSync(new URL(file, FOLDER), 'utf8'), file).toSorted((a, b) => a.at - b.at),
}));

async function openSidecar(
  t,
  { key, clock, gaps = [], policy: own, location = { sqlite: ':memory:' }, relayUrl, ...rest },
) {
  const store = await openTestStore(t, location, { clock, ...rest });
  const { record, log } = store.options;
  const policy = { ...DEFAULT_POLICY, ...own };
  const { seal, unseal } = createSeal(Buffer.from(key));
  const hasher = { ...createHasher(Buffer.from(key)), seal: relayUrl && seal };
  const allowlist = { hasher, record, labelNames: ['workload', 'team'] };
  const beating = { ...store, heartbeat: async (now) => (await store.heartbeat(now)) && [...gaps] };
  const bound = relayUrl && (await bindQueue(store, relayUrl, false, clock()));
  const engine = createEngine({ store: beating, policy, record, log, clock, monitorGaps: true, relay: bound?.context });
  await engine.refreshWorkloads();
  const parts = { store, engine, hasher, unseal, record, log, clock, gaps };
  const relay = relayUrl && createRelay({ ...parts, ...bound, url: relayUrl, currentContext: engine.currentContext });
  const normalizer = createNormalizer(allowlist);
  const takeJob = createJobIntake(normalizer.job, engine, relay);
  const intake = createIntake(normalizer, engine, record, createRelayIntake(allowlist, takeJob, engine, clock));
  const detail = async (id) => {
    const found = await store.sessions.detail(id);
    return found && detailOf(found.session, found.evidence, policy);
  };
  return {
    ...{ ...parts, relay, intake, detail },
    session: (raw) => detail(hasher.sessionId(raw)),
    take({ path, headers, body }, stamp = {}) {
      if (path.startsWith('/v1/jobs/')) return takeJob(path.slice('/v1/jobs/'.length), JSON.parse(body), stamp);
      const route = INGEST_ROUTES.get(path);
      return intake(route, payloadOf(Readable.from([body]), headers, route.encodings), undefined, stamp);
    },
  };
}

/** A sidecar on a file, which can restart, be backed up and be restored. */
async function openDurable(t, options) {
  const self = { totals: [] };
  let path = join(tempDir(), 'vitals.db');
  const open = async () => {
    Object.assign(self, await openSidecar(t, { ...options, location: { sqlite: path } }));
    self.totals.push(self.store.total);
  };
  await open();
  return Object.assign(self, {
    /** Resolves to a copy of its database, and goes on from an earlier copy if one is given. */
    async restart(backup) {
      await self.store.close();
      const copy = join(tempDir(), 'vitals.db');
      copyFileSync(path, copy);
      if (backup) {
        path = join(tempDir(), 'vitals.db');
        copyFileSync(backup, path);
      }
      await open();
      return copy;
    },
  });
}

export const posted = (path, json) => ({
  path,
  headers: { 'content-type': 'application/json' },
  body: Buffer.from(JSON.stringify(json)),
});

/** The request as a machine whose clock is off would have sent it. */
function skewed(request, byMs) {
  const { path, headers } = request;
  if (byMs === 0 || path.startsWith('/v1/jobs/')) return request;
  const plain = headers['content-encoding'] ? gunzipSync(request.body) : request.body;
  const isJson = headers['content-type'].includes('json');
  const json = isJson ? JSON.parse(plain) : decodeRequest(path.slice('/v1/'.length), 'protobuf', plain);
  const body = JSON.stringify(json, (name, value) => {
    if (/timeUnixNano$/i.test(name)) return `${BigInt(value) + BigInt(byMs) * 1_000_000n}`;
    if (name === 'event.timestamp' || name === 'observed_at') return new Date(Date.parse(value) + byMs).toISOString();
    return name === 'next_fire_at' ? value + byMs : value;
  });
  return { path, headers: { 'content-type': 'application/json' }, body: Buffer.from(body) };
}

/**
 * `link.isDown` cuts the gateway off, `link.losesReplies` has it take each request twice, and with `link.isFull` it has
 * no room for a new session. `stamp` is what the gateway knows of the relay's token.
 */
export async function openRig(t, options) {
  const { now, key = 'gateway', location, policy, relayPolicy, isDurable, stamp, ...relayOptions } = options;
  const time = { now, skewMs: 0 };
  const clock = () => time.now;
  const link = { isDown: false, losesReplies: false, isFull: false };
  const open = isDurable ? openDurable : openSidecar;
  const direct = await openSidecar(t, { key, clock, policy });
  const gateway = await open(t, { key, clock, location, policy: { ...policy, gateway: true } });

  let requests = 0;
  const limits = { admitRequest() {}, chargeBytes() {}, admitsSession: () => !link.isFull };
  const relayUrl = await listen(t, async (request, response) => {
    if (link.isDown) return response.writeHead(401).end();
    const payload = payloadOf(request, request.headers, ['json']);
    const { results } = await gateway.intake(RELAY_ROUTE, payload, limits, { mayReportRuns: true, ...stamp });
    response.writeHead(link.losesReplies && requests++ % 2 === 0 ? 401 : 200);
    response.end(JSON.stringify({ gateway: 'the-gateway', results }));
  });
  const laptop = await open(t, {
    ...{ key: 'laptop', clock: () => time.now + time.skewMs, policy: { ...policy, ...relayPolicy, relays: true } },
    ...{ relayUrl, gaps: [], ...relayOptions },
  });

  async function send() {
    const round = () => laptop.relay.round(new AbortController().signal);
    if (link.isDown) await round();
    else while ((await round()) !== 'done');
  }
  async function tick() {
    await Promise.all([direct, laptop].map(({ engine }) => engine.tick()));
    await send();
    await gateway.engine.tick();
  }
  async function take(request) {
    await Promise.all([direct.take(request, { scope: stamp?.scope }), laptop.take(skewed(request, time.skewMs))]);
    await send();
  }
  const ids = new Set();
  direct.store.sessions.watch((id) => ids.add(id));

  return {
    ...{ time, link, direct, gateway, laptop, take, tick },
    post: (path, json) => take(posted(path, json)),
    /** Ticks come less often than they really do, which the gateway must get over too. */
    async passTo(end, everyMs = 5 * MINUTE) {
      while (time.now < end) {
        time.now = Math.min(end, time.now + everyMs);
        await tick();
      }
    },
    /** The gateway's timers go on. The direct sidecar, like the relay, finds the gap when it wakes. */
    async sleep(ms) {
      await direct.engine.tick();
      const from = time.now;
      for (const share of [0.5, 1]) {
        time.now = from + ms * share;
        await gateway.engine.tick();
      }
      direct.gaps.push({ from, to: time.now });
      laptop.gaps.push({ from: from + time.skewMs, to: time.now + time.skewMs });
      await tick();
    },
    async assertSame(message) {
      assert.ok(ids.size > 0);
      const [got, expected] = await Promise.all(
        [gateway, direct].map((sidecar) => accountOf(sidecar, [...ids], direct.gaps.length > 0)),
      );
      assert.deepEqual({ message, ...got }, { message, ...expected });
      assert.equal(laptop.relay.status.last_error?.class === 'partly_refused', false, message);
      assert.equal(laptop.store.dropped('relay_entry'), 0, message);
    },
  };
}

/** All that the API says of the sessions and their runs. An agent's digest depends on the way that it came. */
async function accountOf({ store, detail }, ids, hasSlept) {
  const { runs } = await store.history.list({ limit: 1000 });
  const account = { sessions: await Promise.all(ids.map(detail)), runs: runs.filter(({ id }) => ids.includes(id)) };
  // A gateway doubts from the start of a sleep, and a sidecar from its first deadline in it.
  for (const session of hasSlept ? account.sessions.filter(Boolean) : []) {
    session.evidence = session.evidence.filter(({ kind }) => EVIDENCE_OF_WORK.includes(kind));
    session.since = undefined;
  }
  // Lines of one moment may come in another order.
  const placeOf = ({ at, kind, name, result }) => [at, kind, name, result].join();
  for (const session of account.sessions) session?.evidence.sort((a, b) => placeOf(a).localeCompare(placeOf(b)));
  const agents = [];
  return JSON.parse(JSON.stringify(account), (name, value) => {
    if (name !== 'agent' || !value) return value;
    return agents.includes(value) ? agents.indexOf(value) : agents.push(value) - 1;
  });
}

/** What befalls the relay at the start of a recording, and halfway through it. */
const MISHAPS = {
  'nothing goes wrong': {},
  'the gateway is away from the start': { first: ({ link }) => Object.assign(link, { isDown: true }) },
  'the gateway goes halfway through': { halfway: ({ link }) => Object.assign(link, { isDown: true }) },
  'every request is delivered twice': { first: ({ link }) => Object.assign(link, { losesReplies: true }) },
  'the laptop sleeps': { halfway: (rig) => rig.sleep(20 * MINUTE), delayMs: 20 * MINUTE },
  'the laptop sleeps with no gateway': {
    halfway: (rig) => Object.assign(rig.link, { isDown: true }) && rig.sleep(20 * MINUTE),
    delayMs: 20 * MINUTE,
  },
  "the laptop's clock is hours ahead": { first: ({ time }) => Object.assign(time, { skewMs: 5 * HOUR }) },
  "the laptop's clock is behind, and the gateway goes": {
    first: ({ time }) => Object.assign(time, { skewMs: -7 * MINUTE }),
    halfway: ({ link }) => Object.assign(link, { isDown: true }),
  },
};

/** Compares when the gateway has been back for a moment, after a stall's time, and again after every session's expiry. */
async function play(t, { file, requests }, { first, halfway, delayMs = 0 }, options) {
  const rig = await openRig(t, { now: requests[0].at, key: file, ...options });
  await first?.(rig);
  const middle = Math.ceil(requests.length / 2);
  for (const [index, request] of requests.entries()) {
    if (index === middle) await halfway?.(rig);
    const lateMs = index < middle ? 0 : delayMs;
    if (request.at + lateMs - rig.time.now > 10_000) await rig.passTo(request.at + lateMs);
    rig.time.now = request.at + lateMs;
    await rig.take(skewed(request, lateMs));
  }
  await rig.passTo(rig.time.now + 20 * MINUTE, 10 * MINUTE);
  rig.link.isDown = false;
  await rig.tick();
  await rig.assertSame(file);
  await rig.passTo(rig.time.now + 15 * HOUR, 3 * HOUR);
  await rig.assertSame(`${file}, expired`);
}

/** Each recording meets one mishap. With RELAY_MISHAPS=all it meets each, which takes minutes. */
export async function playAll(t, location) {
  const mishaps = Object.entries(MISHAPS);
  for (const [turn, [name, mishap]] of mishaps.entries()) {
    await t.test(name, async () => {
      const options = { location: await location?.() };
      for (const [index, recording] of RECORDINGS.entries()) {
        if (process.env.RELAY_MISHAPS !== 'all' && index % mishaps.length !== turn) continue;
        const closers = [];
        await play({ after: (close) => closers.push(close) }, recording, mishap, options).finally(() =>
          Promise.all(closers.map((close) => close())),
        );
      }
    });
  }
}
