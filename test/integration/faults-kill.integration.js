import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { scrape } from '../export/helpers.js';
import { assertStored, COST_USD, detailOf, inParallel, PATIENT, requestsOf, SEED } from '../faults/rig.js';
import { eventually } from '../support/eventually.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';
import { startSidecar } from '../support/sidecar.js';

const KILLS = 12;
const AGENTS = 16;
const STATES = ['working', 'waiting_human', 'working', 'outcome_unknown', 'complete'];

test('kill -9 under load loses nothing acknowledged, counts nothing twice, and exports each transition under one id', async (t) => {
  // The delay makes it likely that a kill falls between a batch's arrival and its acknowledgement.
  const backend = await startOtlpReceiver(t, { fault: { delayMs: 100 } });
  const env = { ...backend.env, VITALS_FORWARD: 'logs' };
  let sidecar = await startSidecar(t, { env });
  const { dataDir } = sidecar;
  const ids = [];
  const unsent = Array.from({ length: AGENTS }, () => []);

  /** Sends until the sidecar dies. A request without a reply is sent again, and one with a 200 never is. */
  async function work(requests, receipts, goesOn) {
    while (requests.length > 0 || goesOn) {
      if (requests.length === 0) requests.push(...requestsOf(`session-${ids.push(`session-${ids.length}`) - 1}`));
      const reply = await sidecar.post(...requests[0]).catch(() => undefined);
      if (!reply) return;
      assert.equal(reply.status, 200, reply.text);
      requests.shift();
      if (reply.headers.has('vitals-receipt')) receipts.push(reply.headers.get('vitals-receipt'));
    }
  }

  for (const delayMs of fc.sample(fc.noBias(fc.nat(1000)), { seed: SEED, numRuns: KILLS })) {
    const receipts = [];
    const working = Promise.all(unsent.map((requests) => work(requests, receipts, true)));
    await eventually(() => assert.ok(receipts.length > 0));
    await sleep(delayMs);
    await sidecar.stop('SIGKILL');
    await working;
    sidecar = await startSidecar(t, { env, dataDir });
    await assertStored(sidecar, receipts);
  }
  await Promise.all(unsent.map((requests) => work(requests, [], false)));
  await eventually(async () => assert.equal((await scrape(sidecar)).sum('outbox_queued'), 0), PATIENT);

  const copies = backend.spans().filter(({ name }) => name.startsWith('transition'));
  const exported = new Map();
  for (const span of copies) {
    const spans = exported.get(span.attributes['session.id']) ?? new Map();
    assert.deepEqual(span, spans.get(span.traceId + span.spanId) ?? span, 'a repeat differs from the first copy');
    exported.set(span.attributes['session.id'], spans.set(span.traceId + span.spanId, span));
  }
  const forwarded = new Set(backend.logs().map(({ attributes }) => attributes['session.id']));
  await inParallel(ids.length, async (i) => {
    const { id, usage, evidence } = await detailOf(sidecar, ids[i]);
    const stored = evidence.filter(({ kind }) => kind === 'transition').map(({ name }) => name);
    const sent = [...exported.get(id).values()].map(({ events }) => events[0].attributes.state);
    // A wait that spans a kill may have been answered meanwhile.
    const states = stored.includes('uncertain') ? STATES.toSpliced(2, 0, 'uncertain') : STATES;
    assert.deepEqual(
      { stored, sent, cost: usage.cost_usd, forwarded: forwarded.has(id) },
      { stored: states, sent: states, cost: COST_USD, forwarded: true },
    );
  });
  const distinct = [...exported.values()].reduce((sum, { size }) => sum + size, 0);
  t.diagnostic(`${ids.length} sessions; ${copies.length - distinct} transitions arrived twice`);
});
