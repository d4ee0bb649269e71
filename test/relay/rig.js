// A relay, its gateway, and a sidecar that hears the same requests directly, all on one virtual clock.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { gunzipSync } from 'node:zlib';
import { parseRecording } from '#dist/cli/recording.js';
import { createEngine } from '#dist/engine/engine.js';
import { tickSessions } from '#dist/engine/relaying.js';
import { detailOf } from '#dist/health/view.js';
import { DEFAULT_POLICY } from '#dist/model/policy.js';
import { createHasher } from '#dist/normalize/hasher.js';
import { createNormalizer } from '#dist/normalize/normalizer.js';
import { createSeal } from '#dist/relay/seal.js';
import { createRelay } from '#dist/relay/sender.js';
import { payloadOf } from '#dist/server/body.js';
import { createIntake, INGEST_ROUTES, RELAY_ROUTE } from '#dist/server/intake.js';
import { createRelayIntake } from '#dist/server/relay-intake.js';
import { openTestStore } from '../store/steps.js';
import { listen } from '../support/laptop.js';
import { decodeRequest } from '../support/otlp-request.js';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
const FOLDER = new URL('../recordings/', import.meta.url);
const RECORDINGS = readdirSync(FOLDER).map((file) => ({
  file,
  requests: parseRecording(readFileSync(new URL(file, FOLDER), 'utf8'), file).toSorted((a, b) => a.at - b.at),
}));

async function openSidecar(t, { key, clock, gaps = [], policy: own, location = { sqlite: ':memory:' }, ...rest }) {
  const store = await openTestStore(t, location, { clock, ...rest });
  const { record, log } = store.options;
  const policy = { ...DEFAULT_POLICY, ...own };
  const { seal, unseal } = createSeal(Buffer.from(key));
  const hasher = { ...createHasher(Buffer.from(key)), seal: policy.relays && seal };
  const allowlist = { hasher, record, labelNames: ['workload', 'team'] };
  const beating = { ...store, heartbeat: async () => [...gaps] };
  const engine = createEngine({ store: beating, policy, record, log, clock, monitorGaps: true });
  const intake = createIntake(createNormalizer(allowlist), engine, record, createRelayIntake(allowlist));
  const detail = async (id) => {
    const found = await store.sessions.detail(id);
    return found && detailOf(found.session, found.evidence, policy);
  };
  return {
    ...{ store, engine, intake, hasher, unseal, record, log, clock, gaps, detail },
    session: (raw) => detail(hasher.sessionId(raw)),
    take({ path, headers, body }) {
      const route = INGEST_ROUTES.get(path);
      return intake(route, payloadOf(Readable.from([body]), headers, route.encodings));
    },
  };
}

/** The request as a machine whose clock is off would have sent it. */
function skewed(request, byMs) {
  const { path, headers } = request;
  if (byMs === 0) return request;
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

/** `link.isDown` cuts the gateway off, and `link.losesReplies` has it take each request twice. */
export async function openRig(t, { now, key = 'gateway', location, policy, relayPolicy, ...relayOptions }) {
  const time = { now, skewMs: 0 };
  const clock = () => time.now;
  const link = { isDown: false, losesReplies: false };
  const direct = await openSidecar(t, { key, clock, policy });
  const gateway = await openSidecar(t, { key, clock, location, policy: { ...policy, gateway: true } });
  const laptop = await openSidecar(t, {
    ...{ key: 'laptop', clock: () => time.now + time.skewMs, policy: { ...policy, ...relayPolicy, relays: true } },
    ...relayOptions,
  });
  let requests = 0;
  const url = await listen(t, async (request, response) => {
    if (link.isDown) return response.writeHead(401).end();
    const payload = payloadOf(request, request.headers, ['json']);
    const reply = await gateway.intake(RELAY_ROUTE, payload, undefined, { mayReportRuns: true });
    response.writeHead(link.losesReplies && requests++ % 2 === 0 ? 401 : 200).end(JSON.stringify(reply));
  });
  const relay = createRelay({ ...laptop, url });
  t.after(relay.close);

  async function send() {
    const round = () => relay.round(new AbortController().signal);
    if (link.isDown) await round();
    else while ((await round()) !== 'done');
  }
  async function tick() {
    await Promise.all([direct, laptop, gateway].map(({ engine }) => engine.tick()));
    await send();
    await tickSessions(laptop.store, laptop.engine);
    await send();
  }
  async function take(request) {
    await Promise.all([direct.take(request), laptop.take(skewed(request, time.skewMs))]);
    await send();
  }
  const ids = new Set();
  direct.store.sessions.watch((id) => ids.add(id));

  return {
    ...{ time, link, direct, gateway, laptop, relay, take, tick },
    post: (path, json) =>
      take({ path, headers: { 'content-type': 'application/json' }, body: Buffer.from(JSON.stringify(json)) }),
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
      await tickSessions(direct.store, direct.engine);
      await tick();
    },
    async assertSame(message) {
      assert.ok(ids.size > 0);
      const [got, expected] = await Promise.all([gateway, direct].map((sidecar) => accountOf(sidecar, [...ids])));
      assert.deepEqual({ message, ...got }, { message, ...expected });
      assert.equal(relay.status.last_error?.class === 'partly_refused', false, message);
    },
  };
}

/** All that the API says of the sessions and their runs. An agent's digest depends on the way that it came. */
async function accountOf({ store, detail }, ids) {
  const { runs } = await store.history.list({ limit: 1000 });
  const account = { sessions: await Promise.all(ids.map(detail)), runs: runs.filter(({ id }) => ids.includes(id)) };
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
