import assert from 'node:assert/strict';
import { detailOf } from '#dist/health/view.js';
import { drainAll } from '../steps.js';
import { HALVES, openRelease } from './mid-turn.js';

const THIS_RELEASE = new URL('../../../dist/', import.meta.url);

/** `location` holds a dump of mid-turn.js. Its sessions must stand, and end, as if this release had heard everything. */
export async function assertUpgradesMidTurn(t, location, format) {
  const releases = await Promise.all([location, { sqlite: ':memory:' }].map((each) => openRelease(THIS_RELEASE, each)));
  const [upgraded, fresh] = releases;
  t.after(() => Promise.all(releases.map(({ store }) => store.close())));

  async function factsOf({ store, policy }, id) {
    const { session, evidence } = await store.sessions.detail(id);
    const { state, reason, delivery, usage, checks, open_tools, waits, background, breakdown } = detailOf(
      session,
      evidence,
      policy,
    );
    // Format 1 kept no total for each tool, so those begin at the upgrade.
    delete breakdown.tools;
    const work = evidence.filter(({ kind }) => /^(tool|wait|model|check)/.test(kind));
    return { state, reason, delivery, usage, checks, open_tools, waits, background, breakdown, work };
  }
  for (const [name, half] of Object.entries(HALVES)) {
    const id = await fresh.play(name, 0, half);
    await fresh.pass(id);
    assert.deepEqual(await factsOf(upgraded, id), await factsOf(fresh, id), `${name}, at the upgrade`);
    for (const release of releases) await release.play(name, half);
    assert.deepEqual(await factsOf(upgraded, id), await factsOf(fresh, id), `${name}, at its end`);
  }

  const runsOf = async ({ store }) =>
    (await store.history.list({ limit: 100 })).runs.map(({ id, attempt, state }) => `${id} ${attempt} ${state}`).sort();
  if (format > 1) assert.deepEqual(await runsOf(upgraded), await runsOf(fresh));

  async function spansOf({ store }) {
    const spans = (await drainAll(store)).map(({ span }) => span).filter(({ event }) => !event);
    return spans.map(({ name, traceId, parentSpanId }) => `${traceId} ${parentSpanId} ${name}`).sort();
  }
  const spans = await spansOf(upgraded);
  assert.ok(spans.length > 50);
  assert.deepEqual(spans, await spansOf(fresh));
}
