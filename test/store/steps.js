// Steps with known results, so that the store's tests do not depend on the health rules.

import { ownJobId } from '#dist/model/jobs.js';
import { workloadKey } from '#dist/model/workloads.js';
import { openStore } from '#dist/store/open.js';
import { workloadUpdates } from '#dist/workloads/reports.js';

export const NEVER = 9e12;
export const idOf = (number) => number.toString(16).padStart(32, '0');
export const idsUpTo = (count) => Array.from({ length: count }, (_, index) => idOf(index + 1));
export const [A, B, C, D] = idsUpTo(4);

const STATUS = {
  state: 'working',
  reason: 'model',
  since: 1000,
  signals: [],
  delivery: 'delivered',
  attended: false,
  labels: {},
  inGauges: true,
};

/** Raises the revision. `spans` are names, and what is not named here goes into the status. */
export function put({ dueAt = NEVER, evidence = [], spans = [], runs = [], fields, ...status } = {}) {
  return (id, session) => ({
    session: {
      sender: {},
      attempts: [],
      ...session,
      ...fields,
      id,
      revision: (session?.revision ?? 0) + 1,
      status: { ...STATUS, ...session?.status, ...status },
    },
    dueAt,
    evidence,
    outbox: spans.map((name) => ({ queue: 'spans', session: id, span: { name } })),
    records: [],
    measurements: [],
    runs,
    workloads: workloadUpdates({ runs }),
  });
}

/** What a step tells of a run. */
export function news(
  id,
  {
    at = 0,
    tookMs = 1,
    state = 'complete',
    labels = {},
    owner = null,
    version = null,
    costs = {},
    signals = [],
    tools = [],
  },
) {
  const cost_usd = Object.values(costs).reduce((sum, cost) => sum + cost, null);
  const [started_at, ended_at] = [at, tookMs === null ? Number.NaN : at + tookMs].map((time) =>
    new Date(time).toJSON(),
  );
  return {
    run: {
      id,
      attempt: 1,
      started_at,
      ended_at,
      state,
      reason: 'verified',
      result: { complete: 'verified', failed: 'failed' }[state] ?? 'none',
      signals,
      tools,
      time_ms: { model: 3, tool: 2, human_wait: 1 },
      owner,
      labels,
      job: ownJobId(id, 1),
      context: {},
      checks: [],
      claude_code_version: version,
      usage: { cost_usd, tokens: {} },
    },
    workload: labels.workload && workloadKey(labels.workload),
    costByModel: costs,
    outcome: { complete: 'passed', failed: 'trouble' }[state] ?? 'running',
    heardAt: at + tookMs,
  };
}

export const passed = (workload, at, id = A) => [news(id, { at, tookMs: 0, labels: { workload } })];
export const expire = () => ({
  dueAt: Number.POSITIVE_INFINITY,
  evidence: [],
  outbox: [],
  records: [],
  measurements: [],
  runs: [],
});
export const ENDED = { inGauges: false };
export const linesFrom = (first, count) =>
  Array.from({ length: count }, (_, index) => ({ at: first + index, kind: 'signal' }));

const DAY = 86_400_000;
export const RETENTION = {
  history: 30 * DAY,
  expire_after: DAY / 2,
  max_outbox_age: 3 * DAY,
  max_outbox_items: 10_000,
};

/** A store that closes with the test. It also has `total(metric, attributes)`, `logged`, and the `options` it ran on. */
export async function openTestStore(t, location, { maxOutboxItems = 10_000, ...overrides } = {}) {
  const totals = new Map();
  const logged = [];
  const write = (fields, message) => logged.push({ ...fields, message });
  const keyOf = (metric, attributes = {}) => JSON.stringify([metric, Object.entries(attributes).sort()]);
  const total = (metric, attributes) => totals.get(keyOf(metric, attributes)) ?? 0;
  const options = {
    location,
    keyFingerprint: 'fingerprint',
    maxSessions: 10_000,
    retention: { ...RETENTION, max_outbox_items: maxOutboxItems },
    record: ({ metric, value, attributes }) => totals.set(keyOf(metric, attributes), total(metric, attributes) + value),
    log: { debug: write, info: write, warn: write, error: write },
    ...overrides,
  };
  const store = await openStore(options);
  let closing;
  const close = () => {
    closing ??= store.close();
    return closing;
  };
  t.after(close);
  return { ...store, close, total, dropped: (what) => total('dropped', { what }), logged, options };
}

/** Empties a queue, and resolves to what was in it. */
export async function drainAll(store, queue = 'spans', result = 'sent') {
  const items = [];
  const send = async (batch) => {
    items.push(...batch);
    return result;
  };
  while ((await store.outbox.drain(queue, 100, send)) > 0);
  return items;
}

export const revisionOf = async (store, id) => (await store.sessions.detail(id))?.session.revision;
