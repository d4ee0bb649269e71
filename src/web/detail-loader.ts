// Fetches the open session again whenever the stream reports a change to it.

import { RAW_SESSION_ID } from '../model/events.js';
import type { SessionDetailView, SessionView } from '../model/view.js';
import { getJson, messageOf, Refused } from './api.js';

/** The least time between two requests for one session, because each reads its whole timeline. */
const PAUSE_MS = 1000;

const NO_SESSION = 'No session has this id. It may have expired.';
const UNKNOWN: Record<number, string> = {
  400: NO_SESSION,
  404: NO_SESSION,
  409: 'Several sessions have ids that start like this. Give more of the id.',
};

export interface Loaded {
  session?: SessionDetailView;
  fault?: string;
}

export function createDetailLoader(onChange: () => void): (id: string, listed: SessionView | undefined) => Loaded {
  let open: (Loaded & { id: string; busy?: boolean; loadedFor?: { listed?: SessionView } }) | undefined;

  async function load(target: NonNullable<typeof open>, listed: SessionView | undefined): Promise<void> {
    target.busy = true;
    try {
      target.session = await getJson<SessionDetailView>(`v1/sessions/${encodeURIComponent(target.id)}`);
      target.fault = undefined;
      target.loadedFor = { listed };
    } catch (error) {
      const unknown = error instanceof Refused ? UNKNOWN[error.status] : undefined;
      if (unknown) {
        target.session = undefined;
        target.loadedFor = { listed };
      }
      target.fault = unknown ?? `${messageOf(error)} Trying again.`;
    }
    onChange();
    setTimeout(() => {
      target.busy = false;
    }, PAUSE_MS);
  }

  return (id, listed) => {
    // A raw id must stay out of a request's address. The page looks its hash up instead.
    if (RAW_SESSION_ID.test(id)) return { fault: NO_SESSION };
    if (open?.id !== id) open = { id };
    const current = open.loadedFor && open.loadedFor.listed === listed;
    if (!current && !open.busy) void load(open, listed);
    return open;
  };
}
