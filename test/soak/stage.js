// What a soak runs on: a sidecar that can be killed, its database, a backend, and the books that are kept on them.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { scrape } from '../export/helpers.js';
import { PATIENT } from '../faults/rig.js';
import { eventually } from '../support/eventually.js';
import { spansOf, startOtlpReceiver } from '../support/otlp-receiver.js';
import { startPostgres } from '../support/postgres.js';
import { startSidecar } from '../support/sidecar.js';

/** The heap that Node gives itself in a container of the manifests' size. */
const NODE_OPTIONS = '--max-old-space-size=256';
const QUEUES = ['spans', 'logs'];

async function startBackend(t) {
  const receiver = await startOtlpReceiver(t);
  const backend = { ...receiver, sickness: undefined, held: false, transitions: new Map(), forwarded: new Set() };
  receiver.fault = (request) => {
    receiver.requests.length = 0;
    const answer = backend.held ? { status: 503 } : (backend.sickness?.(request) ?? {});
    if (answer.status || answer.reset || answer.hang) return answer;
    for (const { name, attributes, traceId, spanId } of spansOf([request])) {
      const ids = backend.transitions.get(attributes['session.id']) ?? new Set();
      if (name.startsWith('transition')) backend.transitions.set(attributes['session.id'], ids.add(traceId + spanId));
    }
    const records = (request.body.resourceLogs ?? []).flatMap((of) => of.scopeLogs).flatMap((of) => of.logRecords);
    for (const { attributes } of records) {
      backend.forwarded.add(attributes.find(({ key }) => key === 'session.id')?.value.stringValue);
    }
    return answer;
  };
  return backend;
}

export async function startStage(t, store) {
  const backend = await startBackend(t);
  const postgres = store === 'postgres' ? await startPostgres() : undefined;
  if (postgres) t.after(postgres.close);
  const databaseUrl = await postgres?.createDatabase();
  const env = {
    ...backend.env,
    ...(postgres && { VITALS_DATABASE_URL: databaseUrl, VITALS_HASH_KEY: 'a'.repeat(64) }),
    ...{ NODE_OPTIONS, VITALS_FORWARD: 'logs', OTEL_EXPORTER_OTLP_TIMEOUT: '3000' },
    ...{ VITALS_SENDER_MAX_RATE: '0', VITALS_SENDER_MAX_SESSIONS: '0' },
  };
  const totals = Object.fromEntries(QUEUES.map((queue) => [queue, { enqueued: 0, exported: 0, dropped: 0 }]));
  const stage = { backend, postgres, databaseUrl, totals, peakMib: 0, audits: 0, answers: {}, receipts: new Map() };
  stage.sidecar = await startSidecar(t, { env });
  t.after(() => {
    stage.isOver = true;
  });
  const underWay = new Set();
  let pause;
  let opening;

  /** Resolves to the status, which is 0 if no answer came. */
  stage.send = async (path, body) => {
    while (pause) await pause;
    const sending = (body ? stage.sidecar.post(path, body) : stage.sidecar.get(path)).catch(() => ({ status: 0 }));
    underWay.add(sending);
    const { status, headers } = await sending;
    underWay.delete(sending);
    stage.answers[status] = (stage.answers[status] ?? 0) + 1;
    const [id, revision] = headers?.get('vitals-receipt')?.split('.') ?? [];
    if (id) stage.receipts.set(id, Math.max(Number(revision), stage.receipts.get(id) ?? 0));
    return status;
  };

  async function readBooks() {
    const { of, sum } = await scrape(stage.sidecar);
    assert.ok(of('outbox_queued').length > 0, 'the store does not answer');
    const names = {
      enqueued: 'enqueued_total',
      exported: 'exported_total',
      dropped: 'dropped_total',
      queued: 'queued',
    };
    const pageOf = (queue) => Object.entries(names).map(([key, name]) => [key, sum(`outbox_${name}`, { queue })]);
    return Object.fromEntries(QUEUES.map((queue) => [queue, Object.fromEntries(pageOf(queue))]));
  }

  /** A scrape is not one moment, so nothing may move meanwhile. */
  async function whileStill(use) {
    let resume;
    pause = new Promise((resolve) => {
      resume = resolve;
    });
    try {
      await Promise.all(underWay);
      await eventually(async () => {
        const books = await readBooks();
        await sleep(200);
        assert.deepEqual(await readBooks(), books);
        use(books);
      }, PATIENT);
    } finally {
      pause = undefined;
      resume();
    }
  }

  stage.notePeak = () => {
    const { child, output } = stage.sidecar;
    assert.ok(child.exitCode === null && child.signalCode === null, `the sidecar died:\n${output().slice(-2000)}`);
    const peakKib = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1];
    stage.peakMib = Math.max(stage.peakMib, Math.ceil(peakKib / 1024));
  };

  const openBooks = () =>
    whileStill((books) => {
      opening = books;
    });

  stage.closeBooks = () =>
    whileStill((books) => {
      const moved = (queue, key) => books[queue][key] - opening[queue][key];
      for (const queue of QUEUES) {
        const [enqueued, ...rest] = ['enqueued', 'exported', 'dropped', 'queued'].map((key) => moved(queue, key));
        assert.equal(enqueued, rest[0] + rest[1] + rest[2], `${queue}: exported, dropped and queued are ${rest}`);
      }
      for (const queue of QUEUES) for (const key in totals[queue]) totals[queue][key] += moved(queue, key);
      stage.audits++;
    });

  /** Counters die with their process, and miss a commit whose answer was lost. So the books close before such a fault. */
  stage.betweenBooks = async (fault) => {
    stage.notePeak();
    backend.held = true;
    await stage.closeBooks();
    await fault();
    await openBooks();
    backend.held = false;
  };

  stage.restart = async () => {
    stage.notePeak();
    await stage.sidecar.stop('SIGKILL');
    stage.sidecar = await startSidecar(t, { env, dataDir: stage.sidecar.dataDir });
  };

  await openBooks();
  return stage;
}
