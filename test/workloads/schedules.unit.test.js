import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { readRequest } from '#dist/config/fields.js';
import { SCHEDULE } from '#dist/config/schedules.js';
import { nextTime } from '#dist/model/schedule.js';

/** Written by kubernetes/main.go, with the cron library that Kubernetes uses. */
const CASES = JSON.parse(readFileSync(new URL('kubernetes/times.json', import.meta.url), 'utf8'));

function timesOf(cron, timezone, from, count) {
  const schedule = readRequest(SCHEDULE, { cron, timezone });
  let at = Date.parse(from);
  return Array.from({ length: count }, () => {
    at = nextTime(schedule, at);
    return new Date(at).toISOString().replace('.000', '');
  });
}

test('each schedule is due when Kubernetes would start its job', () => {
  const due = CASES.filter(([, , , times]) => times.length > 0);
  assert.ok(due.length > 70);
  for (const [cron, zone, from, times] of due)
    assert.deepEqual(timesOf(cron, zone, from, times.length), times, `${cron} ${zone}`);
});

test('a schedule that Kubernetes refuses, or never starts, is refused with its cause', () => {
  for (const [cron] of CASES.filter(([, , , times]) => times.length === 0))
    assert.throws(() => readRequest(SCHEDULE, { cron }), /^Error: cron must be a cron expression.*: \w/, cron);
  assert.throws(() => readRequest(SCHEDULE, { cron: '0 24 * * *' }), /its hour must be .* from 0 to 23/);
  assert.throws(() => readRequest(SCHEDULE, { cron: 'CRON_TZ=Europe/Berlin 0 2 * * *' }), /as timezone/);
});

test('seconds, day 7 and the last day, which Kubernetes lacks, are taken too', () => {
  const first = (cron) => timesOf(cron, 'UTC', '2026-02-02T00:00:00Z', 1)[0];
  assert.deepEqual(['15 0 3 * * *', '0 3 * * 7', '0 3 * * sat-sun', '0 3 L * *', '0 3 * * 5#2'].map(first), [
    '2026-02-02T03:00:15Z',
    '2026-02-08T03:00:00Z',
    '2026-02-07T03:00:00Z',
    '2026-02-28T03:00:00Z',
    '2026-02-13T03:00:00Z',
  ]);
});
