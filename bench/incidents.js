import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from '#dist/client/api.js';
import { eventually } from '../test/support/eventually.js';
import { startTarget } from '../test/support/notify-target.js';
import { startSidecar } from '../test/support/sidecar.js';
import { median, podSettings, scoped } from './rig.js';

const NAMES = Array.from({ length: 1000 }, (_, index) => `workload-${index}`);
const FAILURES = 25;
const PASSED = { ago_ms: 0, exit_code: 0, state: 'complete', reason: 'verified' };
const FAILED = { ago_ms: 0, exit_code: 10, state: 'outcome_missing', reason: 'check_failed', check: 'tests' };

/** From before the report of a job's end until its webhook has the incident. */
export const incidents = () =>
  scoped(async (scope) => {
    const target = await startTarget(scope);
    const env = {
      ...(await podSettings(scope)),
      VITALS_NOTIFY: JSON.stringify([{ format: 'webhook', url: target.url }]),
      VITALS_WORKLOADS: JSON.stringify(Object.fromEntries(NAMES.map((name) => [name, { cron: '@yearly' }]))),
    };
    const client = createClient(await startSidecar(scope, { env }));
    const endJob = (workload, end) =>
      client.reportJob(randomBytes(16).toString('hex'), { labels: { workload }, lease: 60, age_ms: 0, end });
    for (const name of NAMES) await endJob(name, PASSED);

    const times = [];
    for (const [index, name] of NAMES.slice(0, FAILURES).entries()) {
      // The sender polls, so each job ends at another point of its cycle.
      await sleep(index * 17);
      const endedAt = performance.now();
      await endJob(name, FAILED);
      await eventually(() => target.requests[index].at);
      times.push((target.requests[index].at - endedAt) / 1000);
    }
    const name = 'incident to webhook, 1,000 workloads, worst';
    return [{ name, value: Math.max(...times), unit: 's', atMost: 2, note: `median ${median(times).toFixed(2)}` }];
  });
