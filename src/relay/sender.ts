// Sends a relay's queue to its gateway. Order matters, so it never skips an entry, as a backend's drainer does. A
// failed entry is kept until it is too old or the queue is full.

import http from 'node:http';
import https from 'node:https';
import { ADVICE, type Failure, mayDependOnBatch } from '../export/failure.js';
import type { Round } from '../export/pump.js';
import { type AttemptWatch, createSender } from '../export/sender.js';
import type { RelayReply, RelayRequest } from '../model/api.js';
import { dropped, type Recorder } from '../model/catalogue.js';
import type { FailureClass } from '../model/export-status.js';
import { parseOr } from '../model/json.js';
import type { Logger } from '../model/logger.js';
import type { OutboxItem } from '../model/outbox.js';
import { MAX_RELAY_ENTRIES, REJECTIONS, RELAY_TIMEOUT_MS, type RelayStatus } from '../model/relay.js';
import type { Hasher } from '../normalize/hasher.js';
import type { Store } from '../store/open.js';

type SentEntry = RelayRequest['entries'][number];

const OWN_ADVICE: Partial<Record<FailureClass, string>> = {
  unauthorized: 'the gateway refuses VITALS_RELAY_TOKEN: set VITALS_TOKEN to a good one, and run claude-vitals init',
  wrong_endpoint: 'no gateway that takes relays answers there: upgrade it, or run claude-vitals init --direct',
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
}

export function createRelay({ url, token, store, hasher, unseal, record, log, clock }: RelayParts) {
  const status: Omit<RelayStatus, 'queued'> = { url };
  const closed = new AbortController();
  const target = { url: new URL(`${url}/v1/relay`), timeoutMs: RELAY_TIMEOUT_MS, tls: {} };
  const send = createSender(target, poster, closed.signal);
  let size = MAX_RELAY_ENTRIES;

  function poster(_target: unknown, watch: AttemptWatch) {
    const headers = { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) };
    const options = { method: 'POST', headers, agent: watch.agent() };
    return {
      export(entries: SentEntry[]) {
        const request = (target.url.protocol === 'https:' ? https : http).request(target.url, options);
        // The gateway derives our clock's offset from `sent_at`, and the machine may sleep while it connects.
        const write = () => request.end(JSON.stringify({ sent_at: clock(), entries } satisfies RelayRequest));
        request.once('socket', (socket) => (socket.connecting ? socket.once('connect', write) : write()));
      },
      async shutdown() {},
    };
  }

  function entryOf(item: OutboxItem): SentEntry | [] {
    try {
      const { json } = item as { json: string };
      const raw = unseal(JSON.parse(json).sealed);
      // Where a label held the raw id, we stored our hash. Restore the id, so that the gateway can hash it.
      const withRawId = json.replaceAll(hasher.sessionId(raw), () => JSON.stringify(raw).slice(1, -1));
      const { sealed, ...entry } = JSON.parse(withRawId);
      return { session_id: raw, stream: hasher.digest(sealed), ...entry };
    } catch {
      record(dropped('damaged_row'));
      return [];
    }
  }

  function noteError({ class: kind, code }: Failure, advice: string): void {
    if (kind === 'partly_refused' ? advice !== status.last_error?.advice : kind !== status.failing)
      log.warn({ gateway: url, class: kind, code }, `relay: ${advice}`);
    status.last_error = { class: kind, code, at: new Date().toISOString(), advice };
  }

  async function deliver(items: OutboxItem[], cancel: AbortSignal): Promise<Failure | undefined> {
    const outcome = await send(items.flatMap(entryOf), cancel);
    const reply = 'class' in outcome ? undefined : parseOr<RelayReply>(`${outcome.reply}`);
    // A captive portal answers 200 too.
    if (typeof reply?.rejected !== 'number') {
      const failure: Failure = 'class' in outcome ? outcome : { class: 'wrong_endpoint' };
      noteError(failure, OWN_ADVICE[failure.class] ?? ADVICE[failure.class].replace('backend', 'gateway'));
      status.failing = failure.class;
      return failure;
    }
    status.failing = undefined;
    status.last_acknowledged_at = new Date().toISOString();
    if (reply.rejected > 0) {
      record(dropped('refused_by_gateway', reply.rejected));
      const [, advice = REJECTIONS.not_kept] = Object.entries(REJECTIONS).find(([why]) => why === reply.cause) ?? [];
      noteError({ class: 'partly_refused' }, advice);
    }
    return undefined;
  }

  const round: Round = async (cancel) => {
    let next = 'done' as Awaited<ReturnType<Round>>;
    await store.outbox.drain('relay', size, async (items) => {
      const failure = await deliver(items, cancel);
      if (!failure) size = Math.min(Math.ceil(size * 1.25), MAX_RELAY_ENTRIES);
      else if (mayDependOnBatch(failure)) size = Math.ceil(items.length / 2);
      next = failure?.class === 'too_large' ? 'more' : (failure ?? 'more');
      if (failure?.class === 'too_large' && items.length === 1) return 'refused';
      return failure ? 'retry' : 'sent';
    });
    return next;
  };

  return { round, status, close: () => closed.abort() };
}
