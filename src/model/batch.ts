import type { EventsBySession, Labels } from './events.js';
import type { ForwardItem } from './outbox.js';

/** One request, after the allowlist. */
export interface Batch {
  events: EventsBySession;
  /** The forwarded copy, in parts. */
  forward?: ForwardItem[];
  /** Claude Code's records that could not be used, for OTLP's partial success. */
  rejected: number;
  /** The labels of the token that sent it. */
  scope?: Labels;
  /** Why, if there are any. */
  message?: string;
}
