// The real store, engine and exporter in this process, for what needs a close look or a short interval.

import { createEngine } from '#dist/engine/engine.js';
import { resolveBackend } from '#dist/export/backend.js';
import { startExporting } from '#dist/export/exporting.js';
import { createMeter } from '#dist/export/meter.js';
import { DEFAULT_POLICY } from '#dist/model/policy.js';
import { createHasher } from '#dist/normalize/hasher.js';
import { createNormalizer } from '#dist/normalize/normalizer.js';
import { openStore } from '#dist/store/open.js';
import { RETENTION } from '../store/steps.js';
import { fakeLog, GENEROUS_MS, parseSamples } from './helpers.js';

/** `overrides` replace methods of the store, to stand for a replica or a database that has gone. */
export async function startRig(
  t,
  { env = {}, detail = 'full', maxAttentionSeries = 100, maxOutboxAgeMs = 3_600_000, shared, overrides } = {},
) {
  const log = fakeLog();
  const backend = resolveBackend(env, [], log);
  const labelNames = ['workload', 'team'];
  const meter = await createMeter({ detail, backend, labelNames });
  const { record } = meter;
  const limits = { maxSessions: 10_000, retention: RETENTION };
  const store = await openStore({ location: { sqlite: ':memory:' }, keyFingerprint: 'test', ...limits, record, log });
  const policy = { ...DEFAULT_POLICY, exportSpans: backend.takes('traces') };
  const engine = createEngine({ store, policy, record, log, clock: Date.now, monitorGaps: false });
  const hasher = createHasher(new Uint8Array(32));
  const forward = { signals: [], identity: 'drop', attributes: [] };
  const normalizer = createNormalizer({ hasher, record, labelNames, forward });

  const started = [];
  /** Another process's exporter on the same database. */
  async function startReplica(options) {
    const parts = {
      meter: await createMeter({ detail, backend, labelNames }),
      backend,
      log,
      maxAttentionSeries,
      maxOutboxAgeMs,
      shared,
      ...options,
    };
    started.push(await startExporting({ ...parts, store: { ...store, ...options.overrides } }));
    return started.at(-1);
  }
  const exporting = await startReplica({ meter, overrides });
  t.after(async () => {
    await Promise.all(started.map((one) => one.stop(0)));
    await store.close();
  });

  return {
    store,
    record,
    exporting,
    startReplica,
    log,
    idOf: hasher.sessionId,
    hook: (session_id, hook_event_name, fields) =>
      engine.ingest(normalizer.hook({ session_id, hook_event_name, ...fields })),
    logs: async (bytes) => engine.ingest(await normalizer.otlp('logs', 'protobuf', bytes)),
    run: (body) => engine.ingest(normalizer.run(body)),
    outcome: (body) => engine.ingest(normalizer.outcome(body)),
    flush: () => exporting.flush(GENEROUS_MS),
    scrape: async () => parseSamples(await exporting.prometheus()),
  };
}

export async function fail(rig, session) {
  await rig.hook(session, 'UserPromptSubmit');
  await rig.hook(session, 'StopFailure', { error: 'rate_limit' });
}
