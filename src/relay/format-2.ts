// A relay of format 2 queued events. They are played here once, and become entries.

import { klona } from 'klona/json';
import { step } from '../correlate/step.js';
import type { Event, Sealed, SessionId } from '../model/events.js';
import { parseOr } from '../model/json.js';
import type { JsonItem } from '../model/outbox.js';
import type { Gap, Policy } from '../model/policy.js';
import type { Session } from '../model/session.js';
import type { Store } from '../store/open.js';
import { inFirstEpoch } from '../store/sessions/format-2.js';
import { entryOf, subjectOf } from './outbound.js';

interface EntryV2 {
  sealed: Sealed;
  number: number;
  at: number;
  gaps: Gap[];
  events?: Event[];
  denied_over_usd?: number;
}

/** `idOf` gives the hash for an encrypted id. It must run before anything else is queued. */
export async function upgradeQueue(
  store: Store,
  policy: Policy,
  idOf: (sealed: Sealed) => SessionId,
  clock: () => number,
): Promise<void> {
  const played = new Map<Sealed, { session?: Session; gaps: Gap[]; isWhole: boolean }>();

  async function upgrade({
    sealed,
    number,
    at: now,
    events = [],
    gaps,
    denied_over_usd: budgetUsd,
  }: EntryV2): Promise<void> {
    const id = idOf(sealed);
    const known = played.get(sealed) ?? { gaps: [], isWhole: number === 1 };
    const context = {
      now,
      gaps: [...known.gaps, ...gaps],
      policy: { ...policy, budgetEnforce: !!budgetUsd, budgetUsd },
    };
    const change = step(id, known.session, events, context);
    played.set(sealed, { ...known, session: change.session, gaps: context.gaps });
    // The queue may lack the session's beginning. The stored session has it, unless that has expired.
    const stored = known.isWhole ? undefined : (await store.sessions.detail(id))?.session;
    const session = klona(stored?.outbound?.sealed === sealed ? stored : change.session);
    if (!session) return;
    if (!known.isWhole && !session.outbound)
      for (const each of session.attempts) each.doubts = { ...each.doubts, outcome: 'monitor_gap' };

    const entry = entryOf(
      'step',
      { ...change, session: inFirstEpoch(session, sealed, number) },
      known.session,
      context,
    );
    const json = JSON.stringify({ ...entry, madeAt: clock() });
    if (entry)
      await store.outbox.enqueue({ queue: 'relay', key: `${sealed} ${number}`, subject: subjectOf(entry), json });
  }

  for (let isOld = true; isOld; ) {
    isOld = false;
    await store.outbox.drain('relay', 1, async ([item]) => {
      const entry = parseOr<EntryV2>((item as JsonItem).json);
      isOld = !!entry?.events;
      if (entry && isOld) await upgrade(entry);
      return isOld ? 'sent' : 'retry';
    });
  }
}
