// When to notify a person about a session, and the notice's words. `watch` and the page share this.
import type { SessionId } from './events.js';
import type { Reason } from './states.js';
import type { LocalName, SessionView } from './view.js';

/** Telemetry reports an approval a second late. So a person who answers within two seconds gets no notice. */
export const NOTICE_AFTER_MS = 3000;

/** Most urgent first. `uncertain` is left out, because every sleep of a laptop causes it. */
export const NEEDS = ['failed', 'waiting_human', 'stalled', 'outcome_missing', 'ready'] as const;
export type Need = (typeof NEEDS)[number];

export function needOf({ state, ready, acknowledged }: SessionView): Need | undefined {
  if (acknowledged) return undefined;
  return NEEDS.find((need) => need === state) ?? (ready ? 'ready' : undefined);
}

const WAITS: Record<Reason<'waiting_human'>, string> = {
  permission: 'needs permission',
  question: 'has a question',
  plan_approval: 'has a plan to approve',
  elicitation: 'needs input',
  deferred: 'needs a decision',
};

export const titleOf = ({ labels, owner, id }: SessionView, local?: LocalName) =>
  local?.project ?? labels.workload ?? owner ?? `Session ${id.slice(0, 8)}`;

export function wordsOf(session: SessionView, local: LocalName | undefined): { title: string; message: string } {
  const reason = session.reason.replaceAll('_', ' ');
  const happened: Record<Need, string> = {
    failed: `failed (${reason})`,
    waiting_human: WAITS[session.reason as Reason<'waiting_human'>],
    stalled: `has stalled (${reason})`,
    outcome_missing: `lacks its outcome (${reason})`,
    ready: 'is ready',
  };
  return {
    title: `${titleOf(session, local)} ${happened[needOf(session) ?? 'ready']}`,
    message: [local?.name ?? session.id.slice(0, 8), local?.terminal].filter(Boolean).join(' · '),
  };
}

interface Episode {
  need: Need;
  /** Absent after `uncertain`, which restarts the state's clock but not the episode. */
  since?: string;
  /** Absent once the person has been notified. */
  dueAt?: number;
}

interface Look {
  /** The sessions to notify about now. Each is here once in an episode. */
  due: SessionView[];
  nextInMs?: number;
}

/** Call the result with all sessions each time. Needs that exist at the first call cause no notice. */
export function createNotices(): (sessions: SessionView[], now: number) => Look {
  let episodes = new Map<SessionId, Episode>();
  let lookedAt: number | undefined;
  return (sessions, now) => {
    // A new need began between the previous call and this one, whatever the sidecar's clock says.
    const firstDue = (since: string) =>
      lookedAt === undefined ? undefined : Math.min(now, Math.max(lookedAt, Date.parse(since))) + NOTICE_AFTER_MS;
    const before = episodes;
    episodes = new Map();
    const due: SessionView[] = [];
    let nextInMs: number | undefined;
    for (const session of sessions) {
      const { id, since, state } = session;
      const [need, last] = [needOf(session), before.get(id)];
      if (last && state === 'uncertain') episodes.set(id, { ...last, since: undefined });
      if (!need) continue;
      const dueAt = last?.need === need && (last.since ?? since) === since ? last.dueAt : firstDue(since);
      const isHeld = dueAt !== undefined && now < dueAt;
      if (isHeld) nextInMs = Math.min(nextInMs ?? Infinity, dueAt - now);
      else if (dueAt !== undefined) due.push(session);
      episodes.set(id, { need, since, dueAt: isHeld ? dueAt : undefined });
    }
    lookedAt = now;
    return { due, nextInMs };
  };
}
