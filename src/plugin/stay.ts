// This process's stay in one session, and the report on it. `/clear` and `/resume` begin another stay.

import type { EngineInterface } from 'claude-code';
import { type Mark, noUsage, PLUGIN_PROTOCOL, type PluginReport, type UsageTotals } from '../model/plugin.js';
import { ATTENDED_ENTRY_POINT } from '../normalize/allowlist.js';
import { background, behind } from './background.js';
import { endCall } from './calls.js';
import { journal, open } from './journal.js';
import { downServers, mostUsed } from './limits.js';
import { pendingDone } from './pending.js';
import type { Route } from './route.js';
import { addCost, noSpending, type Spending, usageOf } from './usage.js';

export interface Stay {
  id: string;
  /** Absent until Claude Code has given the new session its id. */
  sessionId?: string;
  startedAt: number;
  reports: number;
  spending: Spending;
  acknowledgedUsage: UsageTotals;
  limitUsd?: number;
}

/** Work is overdue after minutes, but a suspended process should show within seconds. */
const BUSY_BEAT_MS = 5000;
const IDLE_BEAT_MS = 60_000;
/** Claude Code keeps this for us when it restarts its plugins, as it does after one of them has hung. */
const KEPT = { plugin: 'vitals', key: 'state' } as const;

export function newStay(): Stay {
  return {
    id: crypto.randomUUID(),
    startedAt: Date.now(),
    reports: 0,
    spending: noSpending(),
    acknowledgedUsage: noUsage(),
  };
}

interface Self {
  stay: Stay;
  busy?: Mark;
  /** A prompt or a notification has come that the main agent has not read. */
  hasQueued?: boolean;
  isInteractive?: boolean;
  attended: boolean;
  seesHooks: boolean;
  version?: string;
}

export const self: Self = {
  stay: newStay(),
  attended: false,
  seesHooks: false,
};

export async function lookAtCost($: EngineInterface) {
  const { spending } = self.stay;
  const { cost, context, rateLimits } = await $.session.usage();
  if (cost) addCost(spending, cost.usd);
  return { contextTokens: context.tokens ?? 0, contextWindow: context.window, planLimit: mostUsed(rateLimits) };
}

export async function introduce($: EngineInterface): Promise<void> {
  const [{ value: kept }, entryPoint, { version }] = await Promise.all([
    $.state.get(KEPT),
    $.env.get('CLAUDE_CODE_ENTRYPOINT'),
    $.session.version(),
    lookAtCost($),
  ]);
  if (kept) {
    const earlier = JSON.parse(kept);
    Object.assign(self, earlier.self);
    Object.assign(journal, earlier.journal, { serial: earlier.journal.serial + journal.serial });
    Object.assign(behind, earlier.behind);
    // The hooks that wrapped these calls have gone, so nothing would end them.
    for (const call of open('call')) endCall(call, 'cancelled');
  }
  self.attended = self.isInteractive || ATTENDED_ENTRY_POINT.test(entryPoint ?? '');
  self.version = version;
}

export function keep($: EngineInterface) {
  return $.state.set(KEPT, JSON.stringify({ self, journal, behind }));
}

export async function takeReport($: EngineInterface, route: Route, sessionId: string): Promise<PluginReport> {
  const [room, down] = await Promise.all([lookAtCost($), downServers($, self.attended)]);
  await pendingDone();
  const { stay, busy, attended, seesHooks, version } = self;
  const isAtWork = (busy || open('turn').length > 0) && open('wait').length === 0;
  return {
    protocol: PLUGIN_PROTOCOL,
    session_id: sessionId,
    parent_session_id: route.parentSession,
    version,
    owner: route.owner || undefined,
    labels: JSON.parse(route.labels || '{}'),
    spokeOfWorktree: route.isRun ? journal.spokeOfWorktree : undefined,
    stay: stay.id,
    number: ++stay.reports,
    startedAt: stay.startedAt,
    sentAt: Date.now(),
    nextInMs: isAtWork ? BUSY_BEAT_MS : IDLE_BEAT_MS,
    attended,
    isOneShot: route.isOneShot && !attended,
    busy,
    activities: journal.activities.map((activity) => ({ ...activity })),
    background: background(),
    seesHooks,
    usage: usageOf(stay.spending),
    acknowledgedUsage: stay.acknowledgedUsage,
    ...room,
    downServers: down,
    dropped: journal.dropped,
  };
}
