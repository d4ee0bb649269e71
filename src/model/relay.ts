// What a relay and its gateway agree on.
import type { FailureClass } from './export-status.js';

/** The relay sends a heartbeat for each open session this often. */
export const TICK_MS = 15_000;
/** A gateway treats a relay as unheard after this: several heartbeats and a slow request. */
export const UNHEARD_MS = 60_000;
export const RELAY_TIMEOUT_MS = 10_000;
export const MAX_RELAY_ENTRIES = 128;

export const REJECTIONS = {
  malformed: 'the gateway could not read some events: upgrade it',
  forbidden: "a session's labels are not those of VITALS_RELAY_TOKEN",
  no_outcome: 'VITALS_RELAY_TOKEN cannot report runs and checks: send those to the gateway with its outcome token',
  not_kept: 'the gateway had no room for a session, or failed on it: see its log',
} as const;
export type Rejection = keyof typeof REJECTIONS;

export interface RelayStatus {
  /** The gateway. */
  url: string;
  /** Entries that it has not acknowledged yet. */
  queued: number;
  last_acknowledged_at?: string;
  /** The class of the latest attempt's failure. The next acknowledgement clears it. */
  failing?: FailureClass;
  /** It stays after a recovery. */
  last_error?: { class: FailureClass; code?: string; at: string; advice: string };
}
