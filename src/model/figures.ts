// Figures that the command line and the page both derive from the API's views.

import type { RunGroupView, RunView } from './runs.js';
import { formatDuration } from './time.js';
import type { CheckView, SessionDetailView, SessionView } from './view.js';
import type { IncidentView } from './workloads.js';

export function durationOf({ started_at, ended_at }: RunView): number | null {
  return ended_at === null ? null : Date.parse(ended_at) - Date.parse(started_at);
}

export function causeOf({ state, reason, check }: Pick<IncidentView, 'state' | 'reason' | 'check'>): string {
  return state === reason ? state : `${state} (${reason}${check ? `: ${check}` : ''})`;
}

/** Of the runs with a result, the share that needed no attention. Null if no run has a result. */
export function successOf({ results: { verified, unverified, failed } }: RunGroupView): number | null {
  return verified + unverified + failed > 0 ? (verified + unverified) / (verified + unverified + failed) : null;
}

/** Rounded down, so that a failure never reads as 100%. */
export const shareText = (share: number | null) => (share === null ? '-' : `${Math.floor(share * 1000 + 1e-9) / 10}%`);

/** Only telemetry reports cost and tokens. Undefined until it has reported either. */
export function knownCost(usage: { cost_usd: number; cache_hit_ratio: number | null }): number | undefined {
  return usage.cost_usd > 0 || usage.cache_hit_ratio !== null ? usage.cost_usd : undefined;
}

export const isUnreported = ({ status }: CheckView) => status === 'no_result' || status === 'void';

type Summarize = (period: { since: string; until: string }) => Promise<{ groups: RunGroupView[] }>;

/**
 * The history keeps one cost for a run, so all of it counts on the day that the run began. Empty if there is no run.
 */
export async function recentSpending(summarize: Summarize, dollars: (amount: number) => string, now = new Date()) {
  const midnight = (days: number) => new Date(now.getFullYear(), now.getMonth(), now.getDate() + days).toISOString();
  const total = async (day: number) =>
    (await summarize({ since: midnight(day), until: midnight(day + 1) })).groups.find(({ runs }) => runs > 0);
  const totals = await Promise.all([total(0), total(-1)]);
  const [today, yesterday] = totals.map((group) => {
    if (!group) return dollars(0);
    return group.cost_usd === null
      ? 'unknown'
      : `${group.unknown_cost > 0 ? 'at least ' : ''}${dollars(group.cost_usd)}`;
  });
  return totals.some(Boolean) ? `Cost of runs begun today: ${today}, yesterday: ${yesterday}` : '';
}

/** What the latest attempt's verdict rests on, in words. */
export function sourcesOf({ attempts }: Pick<SessionDetailView, 'attempts'>): string {
  const last = attempts.at(-1);
  const others = (['hooks', 'telemetry'] as const).filter((source) => last?.[source]).join(' and ');
  if (last?.plugin) return `the plugin${others && `, with ${others}`}`;
  return others && `inferred from ${others}, with no plugin`;
}

/** The first check that failed, or else the first that has not reported. */
export function blamedCheck(checks: CheckView[]): string | undefined {
  return (checks.find(({ status }) => status === 'failed') ?? checks.find(isUnreported))?.name;
}

/** Such as "62%". Undefined without the plugin. */
export function contextUsed({ usage: { context_tokens, context_window } }: SessionView): string | undefined {
  return context_window ? `${Math.round((100 * context_tokens) / context_window)}%` : undefined;
}

/** Such as "93% of five hour, resets in 40m". Undefined once the limit has been reset. */
export function planUsed({ plan_limit }: SessionView, now: number): string | undefined {
  const leftMs = Date.parse(plan_limit?.resets_at ?? '') - now;
  if (!plan_limit || leftMs <= 0) return undefined;
  const resets = leftMs > 0 ? `, resets in ${formatDuration(Math.ceil(leftMs / 60_000) * 60_000)}` : '';
  return `${Math.floor(plan_limit.percent_used)}% of ${plan_limit.window.replace('_', '-')}${resets}`;
}
