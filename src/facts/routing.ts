import type { SessionStep } from '../health/context.js';
import { openTurn, turnNamed } from '../health/context.js';
import { beginAttempt } from '../ledger/attempts.js';
import type { ReportEvent } from '../model/events.js';
import type { Attempt } from '../model/session.js';
import { TRAVEL_MS } from './report.js';

/** A process's hooks can come this long before its plugin has loaded. */
const LOADING_MS = 60_000;

/**
 * Before its first report, the process may have an attempt from its run, its hooks or its log. Undefined for a report
 * that has no news and may be such an attempt's. The next one will name its prompt.
 */
export function attemptForReport(context: SessionStep, report: ReportEvent): Attempt | undefined {
  const { attempts } = context.session;
  const startedAt = context.now - Math.max(0, report.sentAt - report.startedAt);
  const prompts = report.activities.flatMap((each) => (each.kind === 'turn' && each.prompt) || []);
  const unclaimed = attempts.filter(({ plugin }) => !plugin);
  const live = unclaimed.filter(
    ({ exit, registered, aliveAt }) => !exit && (registered || aliveAt > startedAt - LOADING_MS),
  );
  const known =
    attempts.find(({ plugin }) => plugin?.stay === report.stay) ??
    unclaimed.findLast((each) => prompts.some((prompt) => turnNamed(each, prompt))) ??
    live.findLast(({ turns }) => turns.length === 0);
  if (known) return known;
  // A late report can come after the hooks have told of its whole turn, and even of its exit.
  const hasNoNews = report.activities.length === 0 && !report.end;
  if (hasNoNews && unclaimed.some(({ aliveAt }) => aliveAt > startedAt - LOADING_MS)) return undefined;
  const mayBeIts = live.findLast((each) => openTurn(each));
  if (!mayBeIts || prompts.length > 0) return beginAttempt(context, startedAt);
  // A turn that names no prompt is the one that the hooks began after this process started.
  if (report.activities.length > 0 && mayBeIts.hooks.lastAt && mayBeIts.startedAt > startedAt - TRAVEL_MS)
    return mayBeIts;
  return hasNoNews ? undefined : beginAttempt(context, startedAt);
}
