import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { scrape } from '../export/helpers.js';
import { acknowledged, inParallel, PATIENT, startProbed } from '../faults/rig.js';
import { MIB } from '../server/requests.js';
import { eventually } from '../support/eventually.js';
import { logRecord, requestOf } from '../support/normalizer.js';
import { startOtlpReceiver } from '../support/otlp-receiver.js';

const ROUNDS = 10;
/** Enough rounds to fill every cache. */
const WARM_ROUNDS = 4;
const SESSIONS = 1500;
const DAY_MS = 86_400_000;

test('memory and the database level off as sessions come, fail and expire', async (t) => {
  const backend = await startOtlpReceiver(t);
  const env = { ...backend.env, OTEL_METRIC_EXPORT_INTERVAL: '1000', VITALS_HISTORY: '1h' };
  const sidecar = await startProbed(t, { env });
  const watcher = await fetch(`${sidecar.url}/v1/stream`);
  watcher.body.pipeTo(new WritableStream()).catch(() => {});
  const sizeOf = (name) => statSync(join(sidecar.dataDir, name)).size;

  const levels = [];
  for (let round = 0; round < ROUNDS; round++) {
    const ids = Array.from({ length: SESSIONS }, (_, i) => `session-${round}-${i}`);
    const groups = ids.map((id, n) => ({
      resource: { owner: `owner-of-${round}-${id.length}`, team: id.toUpperCase(), workload: `job-${n % 20}` },
      items: ['user_prompt', 'api_request'].map((name, i) =>
        logRecord(name, { 'session.id': id, 'event.sequence': i }),
      ),
    }));
    assert.equal((await sidecar.post('/v1/logs', requestOf('logs', ...groups))).status, 200);
    await inParallel(SESSIONS, (i) => acknowledged(sidecar, ids[i], 'StopFailure', { error: 'rate_limit' }));
    assert.equal((await scrape(sidecar)).sum('sessions'), SESSIONS);

    await sidecar.moveClock(DAY_MS);
    await eventually(async () => {
      const metrics = await scrape(sidecar);
      assert.deepEqual([metrics.sum('sessions'), metrics.sum('outbox_queued')], [0, 0]);
    }, PATIENT);
    // The history is trimmed once a minute, and the jump's own trimming may have come before the sessions expired.
    await sidecar.moveClock(2 * 60_000);
    await eventually(async () => assert.deepEqual((await sidecar.get('/v1/history?limit=1')).body.runs, []), PATIENT);
    backend.requests.length = 0;
    // A push of the metrics may be under way, so the least of a few readings counts.
    const readings = [];
    for (let n = 0; n < 4; n++) readings.push(await sleep(300).then(sidecar.memory));
    const [{ heapUsed, rss }] = readings.sort((a, b) => a.heapUsed - b.heapUsed);
    levels.push({
      heap: heapUsed / MIB,
      rss: rss / MIB,
      file: sizeOf('vitals.db') / MIB,
      log: sizeOf('vitals.db-wal') / MIB,
    });
  }

  const [warm, later] = [levels.slice(0, WARM_ROUNDS), levels.slice(WARM_ROUNDS)];
  const peak = (rounds, name) => Math.max(...rounds.map((level) => level[name]));
  // Each allowance is in MiB. A leak of 250 bytes a session would exceed the heap's.
  for (const [name, allowance] of Object.entries({ heap: 2, rss: 48, file: 4 })) {
    const series = `${name}, MiB: ${levels.map((level) => level[name].toFixed(1)).join(' ')}`;
    t.diagnostic(series);
    assert.ok(peak(later, name) <= peak(warm, name) + allowance, series);
  }
  assert.ok(peak(levels, 'log') <= 65, `the log took ${peak(levels, 'log')} MiB`);
});
