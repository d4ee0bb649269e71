// The processes under test, and what Linux says that they use.
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { IMAGE_ENV } from '../test/deploy/kit.js';
import { scrape } from '../test/export/helpers.js';
import { startSidecar } from '../test/support/sidecar.js';
import { sendEach } from './load.js';
import { HOOKS_IN_TURN, logsRequest, newSession, nextHook } from './traffic.js';

const TICKS_PER_SECOND = 100;
const { NODE_OPTIONS, MALLOC_ARENA_MAX } = IMAGE_ENV;

/** Gives `work` an `after`, as a test has, and runs what it was given in reverse when the work ends. */
export async function scoped(work) {
  const cleanups = [];
  try {
    return await work({ after: (cleanup) => cleanups.unshift(cleanup) });
  } finally {
    for (const cleanup of cleanups) await cleanup();
  }
}

async function startScript(scope, name) {
  const child = fork(new URL(name, import.meta.url));
  scope.after(() => child.kill());
  const [url] = await once(child, 'message');
  return { url, child };
}

export const startBaseline = (scope) => startScript(scope, 'baseline-server.js');

export const startBackend = (scope) => startScript(scope, 'backend-server.js');

/** A backend, and the image's settings for memory, so that the figures are those of a pod. */
export async function podSettings(scope) {
  return { NODE_OPTIONS, MALLOC_ARENA_MAX, OTEL_EXPORTER_OTLP_ENDPOINT: (await startBackend(scope)).url };
}

/** `claude-vitals serve` with its database on disk and a backend. */
export async function startExporting(scope, env, cli) {
  return startSidecar(scope, { env: { ...(await podSettings(scope)), ...env }, cli });
}

/** Resolves when the backend has every span, so that no cost hides in a backlog or a drop. */
export async function exported(...sidecars) {
  for (;;) {
    await Promise.all(sidecars.map((sidecar) => sidecar.post('/v1/flush', {})));
    const scrapes = await Promise.all(sidecars.map(scrape));
    const total = (name) => scrapes.reduce((sum, metrics) => sum + metrics.sum(name), 0);
    assert.equal(total('outbox_dropped_total'), 0, 'spans were dropped');
    assert.ok(total('outbox_enqueued_total') > 0 || !sidecars[0].output().includes('traces to'), 'no span was made');
    if (total('outbox_queued') === 0) return;
  }
}

/** Each has had a whole turn with its logs, and is somewhere in the next, so that they are not all in step. */
export async function liveSessions(urls, count) {
  const sessions = Array.from({ length: count }, newSession);
  for (let hook = 0; hook < HOOKS_IN_TURN; hook++) await sendEach(urls, sessions, nextHook);
  await sendEach(urls, sessions, (session) => logsRequest([session]), 8);
  for (let hook = 0; hook < HOOKS_IN_TURN; hook++) {
    const ahead = sessions.filter((_, i) => i % HOOKS_IN_TURN >= hook);
    await sendEach(urls, ahead, nextHook);
  }
  return sessions;
}

/** User and system time, of all threads. */
export function processorSeconds({ child }) {
  const [user, system] = readFileSync(`/proc/${child.pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11);
  return (Number(user) + Number(system)) / TICKS_PER_SECOND;
}

/** `VmRSS` is the resident memory now, and `VmHWM` its peak. */
export function memoryMib({ child }, field = 'VmRSS') {
  return new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1] / 1024;
}

export const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
export const median = (values) => quantile(values, 0.5);

/** The commits on which the targets rest. `--against` replaces both. */
export const REFERENCE = { fastest: '443fbf0', released: '8fc27cc' };
