import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BadInput } from '#dist/model/errors.js';
import { workloadKey } from '#dist/model/workloads.js';
import { acknowledge } from '#dist/workloads/commands.js';
import { workloadView } from '#dist/workloads/view.js';
import { A, B, C, expire, idOf, idsUpTo, news, put, RETENTION } from '../steps.js';

const DAY = 86_400_000;
/** Ingest splits its commits too. A single one would come near PostgreSQL's statement timeout. */
const RUNS_A_COMMIT = 500;
const ids = async (store, query) => (await store.history.list({ limit: 100, ...query })).runs.map(({ id }) => id);

export function historyContract(open) {
  test('pages and sums agree with a plain count, across days and among runs that began together', async (t) => {
    const store = await open(t);
    const all = Array.from({ length: 12_345 }, (_, n) =>
      news(idOf(n), {
        at: n < 2500 ? DAY : DAY + Math.floor(n / 3) * 60_000,
        tookMs: n % 11 ? (n * 7919) % 1000 : null,
        state: ['complete', 'failed', 'working'][n % 3],
        labels: n % 5 ? { team: `t${n % 4}` } : {},
        version: `2.1.${n % 2}`,
        signals: ['looping', 'burn_rate'].slice(0, n % 4),
        tools: ['Bash', 'Read'].slice(n % 2).map((tool) => ({ tool, calls: 2, failures: 1 })),
        costs: n % 7 ? { opus: 0.5, ...(n % 2 && { haiku: 0.25 }) } : {},
      }),
    );
    for (let start = 0; start < all.length; start += RUNS_A_COMMIT)
      await store.sessions.update([A], put({ runs: all.slice(start, start + RUNS_A_COMMIT) }));

    const listed = [];
    let cursor;
    do {
      const page = await store.history.list({ limit: 1000, cursor });
      listed.push(...page.runs);
      cursor = page.next_cursor;
    } while (cursor);
    assert.deepEqual(listed, all.map(({ run }) => run).reverse());

    const keysBy = {
      team: ({ run }) => [run.labels.team ?? null],
      version: ({ run }) => [run.claude_code_version],
      signal: ({ run }) => (run.signals.length > 0 ? run.signals : [null]),
      tool: ({ run }) => run.tools.map(({ tool }) => tool),
      day: ({ run }) => [run.started_at.slice(0, 10)],
      model: ({ costByModel }) => (costByModel.opus ? Object.keys(costByModel) : [null]),
    };
    for (const [by, keysOf] of Object.entries(keysBy)) {
      const groups = await store.history.summarize(by, {});

      assert.deepEqual(new Set(groups.map(({ key }) => key)), new Set(all.flatMap(keysOf)));
      for (const { key, runs, states, cost_usd, duration_ms } of groups) {
        const own = all.filter((each) => keysOf(each).includes(key));
        const costs = own.flatMap(
          ({ run, costByModel }) => (by === 'model' ? costByModel[key] : run.usage.cost_usd) ?? [],
        );
        const took = own.flatMap(({ run }) =>
          run.ended_at ? Date.parse(run.ended_at) - Date.parse(run.started_at) : [],
        );
        took.sort((a, b) => a - b);
        assert.deepEqual(
          [runs, states.failed, cost_usd, duration_ms],
          [
            own.length,
            own.filter(({ run }) => run.state === 'failed').length,
            costs.length > 0 ? costs.reduce((a, b) => a + b) : null,
            { p50: took[Math.ceil(took.length * 0.5) - 1], p95: took[Math.ceil(took.length * 0.95) - 1] },
          ],
        );
      }
    }
  });

  test('a filter matches whole values, and no value can pass for another', async (t) => {
    const store = await open(t);
    const whose = [
      { labels: { team: 'docs' }, owner: "o'%_\\é\u0000" },
      { labels: { team: 'docs2', workload: '","team":"docs' } },
      { labels: { subteam: 'docs' }, owner: 'docs' },
    ];
    for (const [n, id] of [A, B, C].entries()) {
      const runs = [news(id, { ...whose[n], at: n * DAY, state: n ? 'failed' : 'complete', version: `2.${n}` })];
      await store.sessions.update([id], put({ ...whose[n], runs }));
    }
    for (const filter of [{ labels: { team: 'docs' } }, { owner: whose[0].owner }, whose[0]]) {
      assert.deepEqual(await ids(store, { whose: filter }), [A]);
      assert.equal((await store.history.summarize(undefined, { whose: filter }))[0].runs, 1);
      assert.deepEqual(
        (await store.sessions.list({ limit: 9, whose: filter })).sessions.map(({ id }) => id),
        [A],
      );
    }
    assert.deepEqual(await ids(store, { states: ['failed'], since: 0, until: 2 * DAY }), [B]);
    assert.deepEqual(await ids(store, { version: '2.2', since: 2 * DAY }), [C]);
    await assert.rejects(store.history.list({ limit: 1, cursor: 'next' }), BadInput);
  });

  test('a run is rewritten in place, outlives its session, and goes when its time is up', async (t) => {
    const store = await open(t);
    for (const id of [A, B]) await store.sessions.update([id], put({ runs: [news(id, { state: 'working' })] }));
    await store.sessions.update([A], () => ({ ...expire(), runs: [news(A, { state: 'failed' })] }));
    await store.history.tend(DAY, 1);
    assert.deepEqual(
      (await store.history.list({ limit: 9 })).runs.map(({ state }) => state),
      ['working', 'failed'],
    );
    await store.history.tend(DAY, DAY);
    assert.deepEqual(await ids(store), [B]);
    await store.history.tend(DAY);
    assert.deepEqual(await ids(store), []);
  });

  test('the sums follow a run that changes later, and one that is deleted', async (t) => {
    const store = await open(t);
    const write = (id, state, at) =>
      store.sessions.update([id], () => ({ ...expire(), runs: [news(id, { state, at })] }));
    const states = async (filter) => (await store.history.summarize(undefined, { ...filter }))[0].states;
    await Promise.all([write(A, 'working', DAY), write(B, 'working', 1.5 * DAY)]);
    await store.history.tend(9 * DAY, 0);
    assert.deepEqual([await states(), await states({ since: DAY + 1 })], [{ working: 2 }, { working: 1 }]);
    await Promise.all([write(B, 'failed', 1.5 * DAY), store.history.tend(9 * DAY, 0)]);
    assert.deepEqual(await states(), { working: 1, failed: 1 });
    await store.history.tend(9 * DAY, 0);
    await store.history.tend(9 * DAY, 1.2 * DAY);
    assert.deepEqual(await states(), { failed: 1 });
  });

  test("a workload takes each of its runs' news, also with no history kept", async (t) => {
    const store = await open(t, { retention: { ...RETENTION, history: 0 } });
    const fail = (id) => put({ runs: [news(id, { state: 'failed', labels: { workload: 'nightly' } })] });
    await Promise.all(idsUpTo(20).map((id) => store.sessions.update([id], fail(id))));
    const key = workloadKey('nightly');
    await store.workloads.update([key, acknowledge]);
    const { failures_in_a_row: failures, acknowledged } = workloadView(
      key,
      await store.workloads.one(key),
      Date.now(),
      '',
    );
    assert.deepEqual([failures, acknowledged, await ids(store)], [20, true, []]);
  });
}
