// The one place where an error becomes a status. A message never quotes the request.

import type { NamedToken } from '../config/tokens.js';
import type { Recorder } from '../model/catalogue.js';
import { BadInput, codeOf, StoreUnavailable } from '../model/errors.js';
import type { Logger } from '../model/logger.js';
import type { Attributes } from '../model/outbox.js';

/** OTLP senders retry only 429 and 503 of these, and over gRPC only UNAVAILABLE (14). */
const STATUSES = {
  bad_input: { http: 400, grpc: 3 },
  unauthorized: { http: 401, grpc: 16 },
  forbidden: { http: 403, grpc: 7 },
  no_route: { http: 404, grpc: 12 },
  not_found: { http: 404, grpc: 5 },
  incomplete: { http: 408, grpc: 4 },
  ambiguous: { http: 409, grpc: 3 },
  too_large: { http: 413, grpc: 8 },
  unsupported_type: { http: 415, grpc: 12 },
  sender_rate: { http: 429, grpc: 14 },
  sender_sessions: { http: 429, grpc: 14 },
  internal: { http: 500, grpc: 13 },
  overloaded: { http: 503, grpc: 14 },
  session_cap: { http: 503, grpc: 14 },
  store_unavailable: { http: 503, grpc: 14 },
} as const;

/** A misconfigured sender repeats its mistake with every event. */
const LOG_EACH_CAUSE_EVERY_MS = 60_000;

export type RefusalCause = keyof typeof STATUSES;

export class Refusal extends Error {
  readonly status: { http: number; grpc: number };

  constructor(
    readonly code: RefusalCause,
    message: string,
    /** The name of the token that was refused. */
    readonly token?: string,
  ) {
    super(message);
    this.status = STATUSES[code];
  }
}

export const outOfScope = (what: string, scope: object) =>
  new Refusal('forbidden', `${what} is not within this token's labels (${Object.keys(scope).join(', ')})`);

export function refusalOf(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof BadInput) return new Refusal('bad_input', error.message);
  if (error instanceof StoreUnavailable) return new Refusal('store_unavailable', error.message);
  return new Refusal('internal', 'the sidecar failed; its log says where');
}

/** An unexpected error's message may quote its input, so only its class, code and frames are kept. */
export function whereabouts(error: unknown): object {
  if (!(error instanceof Error)) return {};
  const frames = error.stack?.split('\n').slice(error.message.split('\n').length);
  return { error: error.name, code: codeOf(error), frames: frames?.map((frame) => frame.trim()) };
}

/** `accepted` is the name of the request's token, if the token was accepted. */
export type Refuse = (error: unknown, ingest: boolean, accepted?: string) => Refusal;

/** Counts each refused ingest request and each refusal of a named token. It logs each cause once a minute. */
export function createRefuse(record: Recorder, log: Logger, tokens: NamedToken[]): Refuse {
  // `increase()` misses a series that starts at 1, and a job with a bad token asks only once.
  for (const { name: token } of tokens) {
    for (const cause of ['unauthorized', 'forbidden'])
      record({ metric: 'refused', value: 0, attributes: { cause, token } });
  }
  const quietUntil = new Map<string, number>();
  return (error, ingest, accepted) => {
    const refusal = refusalOf(error);
    const { code: cause, token = accepted } = refusal;
    const attributes: Attributes = token === undefined ? { cause } : { cause, token };
    const counts = ingest || refusal.token !== undefined;
    if (counts) record({ metric: 'refused', value: 1, attributes });
    const kind = `${cause} ${token}`;
    if ((counts || cause === 'internal') && performance.now() >= (quietUntil.get(kind) ?? 0)) {
      quietUntil.set(kind, performance.now() + LOG_EACH_CAUSE_EVERY_MS);
      if (cause === 'internal') log.error(whereabouts(error), 'a request failed');
      else log.warn(attributes, `refused a request: ${refusal.message}`);
    }
    return refusal;
  };
}
