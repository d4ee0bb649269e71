// What a relay and its gateway agree on.

import type { FailureClass } from './export-status.js';

/** The relay sends the state of each open session this often. */
export const BEAT_MS = 15_000;
/** A gateway treats a relay as unheard after this: several heartbeats and a slow request. */
export const UNHEARD_MS = 60_000;
export const RELAY_TIMEOUT_MS = 10_000;
export const MAX_RELAY_ENTRIES = 128;
/** Raise it when an entry changes so that the other side would misread it. */
export const RELAY_PROTOCOL = 2;

/** The gateway has left the entry out for good. With `no_outcome` it has taken all of it but its pass. */
export const REJECTIONS = {
  malformed: 'the gateway could not read an entry: install one version of claude-vitals on both sides',
  forbidden: "a session's labels are not those of VITALS_RELAY_TOKEN",
  no_outcome: 'VITALS_RELAY_TOKEN cannot report runs and checks, so they never pass: give it the outcome ability',
  failed: 'the gateway failed on a session: see its log',
} as const;

export type EntryResult = 'taken' | 'again' | keyof typeof REJECTIONS;

/** Each start of a relay has an epoch. This is one, with the number of a session's first entry in it. */
export type Epoch = [id: string, firstNumber: number];

/** What a relay needs to make its entries. */
export interface RelayContext {
  epoch: string;
  /** A session that was last seen before this belongs to an earlier gateway. */
  since: number;
}

export interface RelayStatus {
  /** The gateway. */
  url: string;
  /** Entries that it has not acknowledged yet. */
  queued: number;
  /** Entries that were made for another gateway, and are not sent to this one. */
  held: number;
  last_acknowledged_at?: string;
  /** The class of the latest attempt's failure. The next acknowledgement clears it. */
  failing?: FailureClass;
  /** It stays after a recovery. */
  last_error?: { class: FailureClass; code?: string; at: string; advice: string };
}

export const HELD_ADVICE = 'Point the relay back at it, or send them here with VITALS_RELAY_SEND_HELD=true.';
