// On a relay, each step with events queues an entry for the gateway, in the same commit.
import type { Change, StepContext } from '../model/change.js';
import type { Event } from '../model/events.js';

/** These events concern only this sidecar's own page and backend. */
const STAYS_HERE: Event['kind'][] = ['acknowledged', 'export_lag'];

export function addEntry(change: Change, all: readonly Event[], { gaps }: StepContext): void {
  const { session, denial } = change;
  const heard = all.filter(({ kind }) => !STAYS_HERE.includes(kind));
  if (!session || heard.length === 0) return;
  const lastEnd = gaps.at(-1)?.to ?? 0;
  const [first] = heard.flatMap((event) => (event.kind === 'sender' && event.sealed) || []);
  const { sealed = first, number = 0, gapEnd = lastEnd } = session.outbound ?? {};
  if (!sealed) return;

  const events = heard.flatMap((event) => {
    if (event.kind === 'sender') return { ...event, sealed: undefined };
    // A gateway with a separate outcome token would refuse a canary's check.
    return event.kind === 'tick' || (event.source === 'run' && session.sender.canary) ? [] : event;
  });
  session.outbound = { sealed, number: number + 1, gapEnd: lastEnd };
  // After the clock is set back, the newest gap ends before the older ones did.
  const untold = gaps.filter(({ to }) => to > gapEnd || (to === lastEnd && to !== gapEnd));
  const entry = { at: session.steppedAt, gaps: untold, events, denied_over_usd: denial?.budgetUsd };
  change.entry = JSON.stringify({ sealed, number: number + 1, ...entry });
}
