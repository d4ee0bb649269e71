// Sends a relay's entries. Each session's go in order, and none is ever too old to be sent.

import { randomUUID } from 'node:crypto';
import type { Failure } from '../export/failure.js';
import { ADVICE, mayDependOnBatch } from '../export/failure.js';
import { postJson } from '../export/post.js';
import type { Round } from '../export/pump.js';
import type { JobRequest, RelayReply, RelayRequest } from '../model/api.js';
import type { Recorder } from '../model/catalogue.js';
import { dropped } from '../model/catalogue.js';
import type { StepContext } from '../model/change.js';
import type { FailureClass } from '../model/export-status.js';
import { parseOr, tryOr } from '../model/json.js';
import type { Logger } from '../model/logger.js';
import type { JsonItem, OutboxItem } from '../model/outbox.js';
import type { EntryResult, RelayStatus } from '../model/relay.js';
import { BEAT_MS, MAX_RELAY_ENTRIES, REJECTIONS, RELAY_PROTOCOL, RELAY_TIMEOUT_MS } from '../model/relay.js';
import type { Hasher } from '../normalize/hasher.js';
import type { Store } from '../store/open.js';
import type { SendResult } from '../store/outbox.js';
import type { QueuedEntry } from './outbound.js';
import { heartbeatOf, isOpen, subjectOf } from './outbound.js';

/** Sessions that have ended are repeated this often, for a gateway that was restored from a backup. */
const REPEAT_ALL_MS = 10 * 60_000;
/** The pause for a session that the gateway has no room for. */
const AGAIN_AFTER_MS = 2000;
const MAX_PAUSED = 1000;

const OWN_ADVICE: Partial<Record<FailureClass, string>> = {
  unauthorized: 'the gateway refuses VITALS_RELAY_TOKEN: set VITALS_TOKEN to a good one, and run claude-vitals init',
  wrong_endpoint: 'no gateway of this version answers there: upgrade it, or run claude-vitals init --direct',
  refused: 'the gateway refuses the request: see its log',
  timeout: 'the gateway did not answer in time',
};

export interface RelayParts {
  url: string;
  token: string | undefined;
  store: Store;
  hasher: Hasher;
  unseal(sealed: string): string;
  record: Recorder;
  log: Logger;
  clock(): number;
  currentContext(): Promise<StepContext>;
  /** Called with the gateway's id after each reply. */
  onReached(gateway: string): Promise<void>;
}

export function createRelay({
  url,
  token,
  store,
  hasher,
  unseal,
  record,
  log,
  clock,
  currentContext,
  onReached,
}: RelayParts) {
  const status: Omit<RelayStatus, 'queued' | 'held'> = { url };
  const pausedUntil = new Map<string, number>();
  let [size, beatAt, repeatedAt] = [MAX_RELAY_ENTRIES, -Infinity, -Infinity];
  /** The last heartbeat left sessions out, so another follows once the queue is empty. */
  let owesBeat = false;

  function opened({ sealed, parent, madeAt, ...entry }: QueuedEntry, queuedAt = madeAt): object {
    const ids = { session_id: unseal(sealed), parent_session_id: parent && unseal(parent) };
    return { ...ids, stream: hasher.digest(sealed), moved_ms: queuedAt - madeAt, entry };
  }

  function noteError({ class: kind, code }: Failure, advice: string): void {
    if (kind === 'partly_refused' ? advice !== status.last_error?.advice : kind !== status.failing)
      log.warn({ gateway: url, class: kind, code }, `relay: ${advice}`);
    status.last_error = { class: kind, code, at: new Date().toISOString(), advice };
  }

  async function post(entries: unknown[], cancel: AbortSignal): Promise<EntryResult[] | Failure> {
    const request: RelayRequest = { protocol: RELAY_PROTOCOL, sent_at: clock(), entries };
    const headers: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};
    const outcome = await postJson(`${url}/v1/relay`, JSON.stringify(request), {
      headers,
      timeoutMs: RELAY_TIMEOUT_MS,
      cancel,
    });
    // A captive portal answers 200 too.
    const reply =
      'class' in outcome
        ? undefined
        : parseOr<RelayReply>(outcome.reply, ({ results }) => results.length === entries.length);
    if (!reply) {
      const failure: Failure = 'class' in outcome ? outcome : { class: 'wrong_endpoint' };
      noteError(failure, OWN_ADVICE[failure.class] ?? ADVICE[failure.class].replace('backend', 'gateway'));
      status.failing = failure.class;
      repeatedAt = -Infinity;
      if (mayDependOnBatch(failure)) size = Math.ceil(Math.min(size, entries.length + 1) / 2);
      return failure;
    }
    size = Math.min(Math.ceil(size * 1.25), MAX_RELAY_ENTRIES);
    status.failing = undefined;
    status.last_acknowledged_at = new Date().toISOString();
    await onReached(reply.gateway);
    for (const result of reply.results)
      if (result !== 'taken' && result !== 'again') noteError({ class: 'partly_refused' }, REJECTIONS[result]);
    return reply.results;
  }

  /** A session with entries in the queue needs no heartbeat, which would overtake them. */
  async function beat(cancel: AbortSignal): Promise<Failure | undefined> {
    const context = await currentContext();
    const isOfAll = Math.abs(context.now - repeatedAt) >= REPEAT_ALL_MS;
    owesBeat = false;
    for await (const sessions of store.sessions.pages({ limit: size })) {
      const queued = await store.outbox.subjectsIn(
        'relay',
        sessions.map(({ outbound }) => subjectOf(outbound)),
      );
      owesBeat ||= queued.length > 0;
      const due = sessions.filter(
        (session) => (isOfAll || isOpen(session)) && !queued.includes(subjectOf(session.outbound)),
      );
      const entries = due.flatMap((session) => tryOr(() => opened(heartbeatOf(session, context) as QueuedEntry)) ?? []);
      // Only a reply shows whether this is the gateway that entries are held for.
      const mustAsk = !status.last_acknowledged_at && store.outbox.sizeOf('held-') > 0;
      const results = entries.length > 0 || mustAsk ? await post(entries, cancel) : [];
      if ('class' in results) return results;
    }
    beatAt = context.now;
    if (isOfAll) repeatedAt = context.now;
    return undefined;
  }

  function wireOf({ json, queuedAt = 0 }: JsonItem): unknown {
    const wire = tryOr(() => {
      const queued = JSON.parse(json);
      return queued.job ? { ...queued, at: queuedAt } : opened(queued, queuedAt);
    });
    if (!wire) record(dropped('damaged_row'));
    return wire ?? null;
  }

  function fateOf(result: EntryResult, { subject = '' }: JsonItem): SendResult {
    if (result === 'again' && pausedUntil.size < MAX_PAUSED) pausedUntil.set(subject, clock() + AGAIN_AFTER_MS);
    if (result === 'again') return 'retry';
    if (result !== 'taken') record(dropped('refused_by_gateway'));
    return result === 'taken' || result === 'no_outcome' ? 'sent' : 'refused';
  }

  const round: Round = async (cancel) => {
    const failure = Math.abs(clock() - beatAt) >= BEAT_MS && (await beat(cancel));
    if (failure && !mayDependOnBatch(failure)) return failure;
    for (const [subject, until] of pausedUntil)
      if (Math.abs(until - clock()) > AGAIN_AFTER_MS || until <= clock()) pausedUntil.delete(subject);

    let next = (failure || 'done') as Awaited<ReturnType<Round>>;
    async function send(handed: OutboxItem[]): Promise<SendResult | SendResult[]> {
      const items = handed as JsonItem[];
      const results = await post(items.map(wireOf), cancel);
      next =
        'class' in results && results.class !== 'too_large' ? results : pausedUntil.size < MAX_PAUSED ? 'more' : 'done';
      if ('class' in results) return results.class === 'too_large' && items.length === 1 ? 'refused' : 'retry';
      return items.map((item, index) => fateOf(results[index] ?? 'again', item));
    }
    await store.outbox.drain('relay', size, send, [...pausedUntil.keys()]);
    if (owesBeat && store.outbox.sizeOf('relay') === 0) beatAt = -Infinity;
    return next;
  };

  /** Queues a job's own report. */
  const passJob = (id: string, job: JobRequest) =>
    store.outbox.enqueue({
      queue: 'relay',
      key: randomUUID(),
      subject: id,
      json: JSON.stringify({ isPrecious: !!job.end?.exit_code, id, job }),
    });

  return { round, status, passJob };
}
