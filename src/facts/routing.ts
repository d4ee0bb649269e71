import type { SessionStep } from '../health/context.js';
import { turnNamed } from '../health/context.js';
import { beginAttempt } from '../ledger/attempts.js';
import type { ReportEvent } from '../model/events.js';
import type { Attempt } from '../model/session.js';

/** A process's hooks can come this long before its plugin has loaded. */
const LOADING_MS = 60_000;

/** Before its first report, the process may have an attempt from its run, its hooks or its log. */
export function attemptForReport(context: SessionStep, report: ReportEvent): Attempt {
  const { attempts } = context.session;
  const startedAt = context.now - Math.max(0, report.sentAt - report.startedAt);
  const prompts = report.activities.flatMap((each) => (each.kind === 'turn' && each.prompt) || []);
  const unclaimed = attempts.filter(({ plugin }) => !plugin);
  function isStarting({ exit, turns, registered, aliveAt }: Attempt): boolean {
    const isRecent = aliveAt > startedAt - LOADING_MS;
    // A prompt's hook comes before its turn starts.
    const isPrompted =
      prompts.length === 0 && !!report.busy && turns.length === 1 && (turns[0]?.startedAt ?? 0) >= startedAt;
    return !exit && (turns.length === 0 ? registered || isRecent : isPrompted);
  }
  return (
    attempts.find(({ plugin }) => plugin?.stay === report.stay) ??
    unclaimed.findLast((each) => prompts.some((prompt) => turnNamed(each, prompt))) ??
    unclaimed.findLast(isStarting) ??
    beginAttempt(context, startedAt)
  );
}
