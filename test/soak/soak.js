// Agents work while faults strike at random. At the end the books must balance.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { seeded } from '../campaign/random.js';
import { scrape } from '../export/helpers.js';
import { assertStored, COST_USD, detailOf, inParallel, PATIENT, requestsOf } from '../faults/rig.js';
import { eventually } from '../support/eventually.js';
import { LANES } from './faults.js';
import { startStage } from './stage.js';

/** A sidecar's limit in the manifests. */
const LIMIT_MIB = 384;
/** None, taken, sent too slowly by a busy machine, and told to retry. */
const ANSWERS = ['0', '200', '408', '503'];
const AGENTS = 4;
const THINK_MS = 200;

/** Every fault of a lane comes once, in a seeded order, before any comes again. */
async function runLane(stage, faults, random, { until, restMs, struck }) {
  const names = Object.keys(faults);
  const deck = [];
  for (let count = 0; !stage.isOver && (count < names.length || performance.now() < until); count++) {
    if (deck.length === 0) deck.push(...names);
    const [name] = deck.splice(random.below(deck.length), 1);
    await sleep(random.below(2 * restMs));
    await faults[name](stage, random, 500 + random.below(2500));
    struck[name] = (struck[name] ?? 0) + 1;
  }
}

/** Resolves to the figures. `restMs` is the mean time between two faults of a lane. */
export async function soak(t, { store, seed, seconds, restMs }) {
  const stage = await startStage(t, store);
  const [ids, struck, startedAt] = [[], {}, performance.now()];
  let over = false;

  /** A request without a 200 is sent again, and one with a 200 never is. */
  async function agent() {
    while (!over) {
      const id = `agent-${ids.length}`;
      ids.push(id);
      for (const request of [['/v1/runs', { session_id: id, checks: ['tests'] }], ...requestsOf(id)]) {
        do await sleep(THINK_MS);
        while (!stage.isOver && (await stage.send(...request)) !== 200);
      }
    }
  }
  const agents = Array.from({ length: AGENTS }, agent);
  const plan = { until: startedAt + seconds * 1000, restMs, struck };
  const lanes = Object.entries(LANES).map(([lane, faults]) => runLane(stage, faults, seeded(`${seed} ${lane}`), plan));
  await Promise.all(lanes);
  over = true;
  await Promise.all(agents);

  const { sidecar, backend, totals, answers } = stage;
  await eventually(async () => {
    await sidecar.post('/v1/flush', {});
    const { of, sum } = await scrape(sidecar);
    assert.ok(of('outbox_queued').length > 0);
    // The first is a running count, and the second is read from the table.
    assert.deepEqual([sum('outbox_queued'), sum('outbox_oldest_age_seconds')], [0, 0]);
  }, PATIENT);
  const receipts = Array.from(stage.receipts, (parts) => parts.join('.'));
  await assertStored(sidecar, receipts);

  const unseen = { transitions: 0, forwarded: 0 };
  let transitions = 0;
  await inParallel(ids.length, async (i) => {
    const { id, state, usage, evidence } = await detailOf(sidecar, ids[i]);
    assert.deepEqual([ids[i], state, usage.cost_usd], [ids[i], 'complete', COST_USD]);
    const stored = evidence.filter(({ kind }) => kind === 'transition').length;
    const exported = backend.transitions.get(id)?.size ?? 0;
    assert.ok(exported <= stored, `${ids[i]} has exported a transition that it has not stored`);
    transitions += stored;
    unseen.transitions += stored - exported;
    unseen.forwarded += Number(!backend.forwarded.has(id));
  });
  await stage.closeBooks();
  stage.notePeak();

  const { peakMib, audits } = stage;
  const took = Math.round((performance.now() - startedAt) / 1000);
  const counts = { runs: ids.length, receipts: receipts.length, transitions };
  const figures = { store, seed, seconds: took, struck, answers, ...counts, unseen, audits, totals, peakMib };
  const shown = JSON.stringify(figures);
  assert.ok(unseen.transitions <= totals.spans.dropped && unseen.forwarded <= totals.logs.dropped, shown);
  assert.deepEqual(
    Object.keys(answers).filter((status) => !ANSWERS.includes(status)),
    [],
    shown,
  );
  assert.ok(answers[503] > 0 && peakMib <= LIMIT_MIB, shown);
  return figures;
}
