// Takes a request from its unread body to its commit. HTTP, gRPC and `replay` all use it.

import pLimit from 'p-limit';
import type { Engine } from '../engine/engine.js';
import { isRegistration } from '../engine/slices.js';
import type { Recorder } from '../model/catalogue.js';
import type { Change } from '../model/change.js';
import type { Batch } from '../model/events.js';
import type { OtlpSignal } from '../model/outbox.js';
import { REPORT_PATH } from '../model/plugin.js';
import type { EntryResult } from '../model/relay.js';
import type { Normalizer } from '../normalize/normalizer.js';
import type { Encoding } from '../otlp/encoding.js';
import { TooManyEntries } from '../otlp/outline.js';
import type { Permission } from './access.js';
import { type Payload, readBody } from './body.js';
import { createBudget, MIB, SMALL_BYTES } from './budget.js';
import { abridgeJson, MAX_RUN_BYTES, parseJson } from './json-body.js';
import { outOfScope, Refusal, refusalOf } from './refusal.js';
import type { TakeRelayed } from './relay-intake.js';
import type { SenderLimits } from './senders.js';
import { type Stamp, stamped } from './stamp.js';

/** The size that the OTLP specification recommends. */
const MAX_OTLP_BYTES = 64 * MIB;
/** A hook carries whole files, some of them twice. */
const MAX_HOOK_BYTES = 32 * MIB;
/** A report with every list at its cap is under half of this. */
export const MAX_REPORT_BYTES = MIB / 2;
/** A relay sends at most 3 MiB of its queue at once. */
const MAX_RELAY_BYTES = 4 * MIB;

/** Enough to share a transaction. */
const SMALL_BATCHES_AT_ONCE = 32;
/** Twice the records in Claude Code's largest batch. A limit on bytes is not enough: a record can be two. */
const MAX_SMALL_BATCH_ENTRIES = 1024;
/** With more batches waiting, one could wait until its sender has given up. */
const MAX_LARGE_BATCHES_WAITING = 8;

export type IngestRoute = { needs: Permission; maxBytes: number; encodings: Encoding[] } & (
  | { source: OtlpSignal; reader: 'otlp' }
  | { source: 'relay'; reader: 'relay' }
  | { source: 'hooks' | 'runs' | 'plugin'; reader: Exclude<keyof Normalizer, 'otlp' | 'job'> }
);

export function otlpRoute(source: OtlpSignal): IngestRoute {
  return { source, reader: 'otlp', needs: 'ingest', maxBytes: MAX_OTLP_BYTES, encodings: ['protobuf', 'json'] };
}

function runRoute(reader: 'run' | 'runExit' | 'outcome'): IngestRoute {
  return { source: 'runs', reader, needs: 'outcome', maxBytes: MAX_RUN_BYTES, encodings: ['json'] };
}

export const INGEST_ROUTES = new Map<string, IngestRoute>([
  ['/v1/hooks', { source: 'hooks', reader: 'hook', needs: 'ingest', maxBytes: MAX_HOOK_BYTES, encodings: ['json'] }],
  [
    REPORT_PATH,
    { source: 'plugin', reader: 'report', needs: 'ingest', maxBytes: MAX_REPORT_BYTES, encodings: ['json'] },
  ],
  ['/v1/logs', otlpRoute('logs')],
  ['/v1/metrics', otlpRoute('metrics')],
  ['/v1/traces', otlpRoute('traces')],
  ['/v1/runs', runRoute('run')],
  ['/v1/runs/exit', runRoute('runExit')],
  ['/v1/outcomes', runRoute('outcome')],
]);

export const RELAY_ROUTE: IngestRoute = {
  source: 'relay',
  reader: 'relay',
  needs: 'ingest',
  maxBytes: MAX_RELAY_BYTES,
  encodings: ['json'],
};

export interface Accepted {
  /** For a relay. */
  results?: EntryResult[];
  lastChange?: Change;
  /** Records that were left out, for OTLP's partial success. */
  rejected: number;
  message?: string;
}

export type Intake = ReturnType<typeof createIntake>;

export function createIntake(normalizer: Normalizer, engine: Engine, record: Recorder, takeRelayed?: TakeRelayed) {
  // Two budgets, so that telemetry can never shut out a hook. Each fits the largest body and a little more.
  const leaseForOtlp = createBudget(MAX_OTLP_BYTES + 8 * MIB, 'the OTLP bodies in flight');
  const leaseForJson = createBudget(MAX_HOOK_BYTES + 8 * MIB, 'the hooks in flight');
  // A decoded batch takes several times its bytes on the heap, so batches wait undecoded.
  const [small, large] = [pLimit(SMALL_BATCHES_AT_ONCE), pLimit(1)];

  async function inTurn(bytes: number, work: (maxEntries?: number) => Promise<Accepted>): Promise<Accepted> {
    try {
      if (bytes <= SMALL_BYTES) return await small(work, MAX_SMALL_BATCH_ENTRIES);
    } catch (error) {
      if (!(error instanceof TooManyEntries)) throw error;
    }
    if (large.pendingCount < MAX_LARGE_BATCHES_WAITING) return large(work);
    throw new Refusal('overloaded', `${MAX_LARGE_BATCHES_WAITING} large batches are waiting; try again shortly`);
  }

  async function commit(sent: Batch, sender: SenderLimits | undefined, stamp?: Stamp): Promise<Accepted> {
    const batch = stamped(sent, stamp?.scope);
    const { events } = batch;
    const unwelcome = new Set(sender ? [...events.keys()].filter((id) => !sender.admitsSession(id)) : []);
    if (unwelcome.size > 0 && isRegistration(events)) unwelcome.clear();
    const { lastChange, refused, failed, foreign } = await engine.ingest(batch, unwelcome);
    if (foreign && batch.scope) throw outOfScope('the session', batch.scope);
    const lost = [...refused, ...failed];
    if (lost.length === 0) return { lastChange, rejected: batch.rejected, message: batch.message };
    const refusal = refused.size > 0 ? capRefusal(lost.some((id) => unwelcome.has(id))) : refusalOf(undefined);
    if (!lastChange) throw refusal;
    const records = lost.flatMap((id) => events.get(id) ?? []).filter(({ source }) => source !== 'note');
    return { lastChange, rejected: batch.rejected + records.length, message: refusal.message };
  }

  async function take(route: IngestRoute, { encoding }: Payload, body: Buffer, sender?: SenderLimits, stamp?: Stamp) {
    const store = (batch: Batch) => commit(batch, sender, stamp);
    const labels = stamp?.labels;
    if (route.reader === 'otlp') {
      return inTurn(body.length, async (max) =>
        store(await normalizer.otlp(route.source, encoding, body, max, labels)),
      );
    }
    if (route.reader !== 'relay') {
      const json = parseJson(route.reader === 'hook' && body.length > SMALL_BYTES ? await abridgeJson(body) : body);
      return store(normalizer[route.reader](json, labels));
    }
    // This also stops a loop, in which a relay sends to itself under another name.
    if (!takeRelayed) throw new Refusal('no_route', 'this sidecar is a relay, and takes no other');
    return inTurn(body.length, async () => ({
      rejected: 0,
      results: await takeRelayed(parseJson(body), stamp ?? {}, store),
    }));
  }

  // Resolves only after the commit.
  return async (route: IngestRoute, payload: Payload, sender?: SenderLimits, stamp?: Stamp): Promise<Accepted> => {
    sender?.admitRequest();
    const lease = route.reader === 'otlp' || route.reader === 'relay' ? leaseForOtlp() : leaseForJson();
    try {
      const body = await readBody(payload, route.maxBytes, lease);
      sender?.chargeBytes(body.length);
      const accepted = await take(route, payload, body, sender, stamp);
      record({ metric: 'accepted', value: 1, attributes: { source: route.source } });
      return accepted;
    } catch (error) {
      const { code } = refusalOf(error);
      // A relay and a plugin keep what we did not take, so nothing is missed.
      if (route.reader === 'relay' || route.reader === 'report') throw error;
      // Only a large batch is sure to be sent again.
      const isLargeBatch = route.reader === 'otlp' && (payload.bytes ?? 0) > SMALL_BYTES;
      // A gap holds for every session, so one sender's 429 makes none: it could silence everyone's stalls.
      if (code === 'store_unavailable' || (code === 'overloaded' && !isLargeBatch)) engine.noteMissed();
      throw error;
    } finally {
      lease.release();
    }
  };
}

function capRefusal(ofSender: boolean): Refusal {
  return ofSender
    ? new Refusal('sender_sessions', 'this sender has reached VITALS_SENDER_MAX_SESSIONS, so a new session is not kept')
    : new Refusal('session_cap', 'the store has reached VITALS_MAX_SESSIONS, so a new session is not kept');
}
