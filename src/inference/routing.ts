// Finds the attempt that an event belongs to. No event names its process, so this uses ids, sequence numbers and time.

import { liveAttempts } from '../health/attempts.js';
import { isLateness } from '../health/clock.js';
import { openTurn, pluginOf, type SessionStep, turnNamed } from '../health/context.js';
import { hasHookRecords } from '../health/delivery.js';
import { clashes, continues, follows, holds } from '../health/sequence.js';
import { beginAttempt, newestAttempt } from '../ledger/attempts.js';
import type { Digest, EventOf, HookEvent, LogEvent, UsagePoint } from '../model/events.js';
import type { InferenceSessionStep, InferredAttempt } from './state.js';

/** Two processes that start together send their first prompts within this. */
const TOGETHER_MS = 1000;
/** A process still logs for a moment after its `SessionEnd`. */
const LAST_RECORDS_MS = 2000;
/** The most time between a process's first event and its entry in the machine's process list. */
const FIRST_EVENT_MS = 10_000;

/** With an unknown prompt id, these hooks come from an idle process. A slash command has such an id. */
const AT_REST: ReadonlySet<HookEvent['kind']> = new Set([
  'prompt',
  'compaction_start',
  'compaction_end',
  'idle_notice',
  'session_end',
]);

function knows(attempt: InferredAttempt, prompt: Digest | undefined): boolean {
  const isHeld = prompt !== undefined && attempt.plugin?.held.some(({ event }) => event.prompt === prompt);
  return isHeld || turnNamed(attempt, prompt) !== undefined;
}

function isUnlogged(attempt: InferredAttempt, prompt: Digest | undefined): boolean {
  const turn = turnNamed(attempt, prompt);
  return !!turn && !turn.logged;
}

/** Undefined for a late hook of an exited process, which would open work that nothing will close. */
export function attemptForHook(context: InferenceSessionStep, event: HookEvent): InferredAttempt | undefined {
  const { attempts } = context.session;
  const { kind, agent, prompt } = event;
  if (kind === 'session_start' && event.cause !== 'compact') {
    const newest = attempts.at(-1);
    const isStarting = (each: InferredAttempt) =>
      (each === newest || !!each.plugin) && !each.exit && !each.starts && each.turns.length === 0;
    return attempts.findLast(isStarting) ?? beginAttempt(context);
  }
  const named =
    attempts.findLast(({ subagents }) => subagents.some(({ id }) => id === agent)) ??
    attempts.findLast((attempt) => knows(attempt, prompt));
  // Claude Code does not wait for `StopFailure`, so an error's class can follow the plugin's last report.
  if (named && pluginOf(named) && kind === 'stop_failure') return named;
  if (named) return named.exit ? undefined : named;

  // A heartbeat shows that a process lives, and not that it is the one at work.
  const activeAt = (each: InferredAttempt) => (each.plugin ? (each.hooks.lastAt ?? each.startedAt) : each.aliveAt);
  const running = attempts.filter(({ exit }) => !exit).sort((a, b) => activeAt(a) - activeAt(b));
  const current = running.at(-1);
  if (!current) {
    const isNewWork =
      kind === 'prompt' || (prompt !== undefined && !agent && (kind === 'tool_start' || kind === 'stop'));
    return isNewWork || attempts.length === 0 ? beginAttempt(context) : undefined;
  }
  const turn = openTurn(current);
  if (prompt === undefined || !turn || !AT_REST.has(kind)) return current;
  // A turn with no hook may be only the prompt that a resume logs for its lost work.
  const isFirstPrompted = current.turns.length === 1 && turn.hooked;
  const startedTogether =
    !current.plugin && current.starts === 2 && isFirstPrompted && context.now - turn.startedAt < TOGETHER_MS;
  if (kind === 'prompt' && startedTogether) return beginAttempt(context, current.startedAt);
  // Another hook may have ended this turn.
  if (turn.promptHooks === 'started' || turn.awaitsBatch) return current;
  return running.findLast((attempt) => !openTurn(attempt)) ?? current;
}

/** Undefined if the attempt could be another process's, because ending that one would be a false page. */
export function attemptOfGone({ session }: SessionStep, gone: EventOf<'process_gone'>): InferredAttempt | undefined {
  const nearest = (at: number, attempts = session.attempts) =>
    attempts.toSorted((a, b) => Math.abs(a.startedAt - at) - Math.abs(b.startedAt - at))[0];
  const inItsTime = session.attempts.filter(
    ({ startedAt, registered }) =>
      startedAt <= gone.aliveAt + FIRST_EVENT_MS && (registered || startedAt >= gone.startedAt - FIRST_EVENT_MS),
  );
  const attempt = nearest(gone.startedAt, inItsTime);
  if (!attempt || attempt.exit || attempt.aliveAt > gone.goneAt + LAST_RECORDS_MS) return undefined;
  // A run has announced the next attempt, and is about to start its process.
  const isAwaited = attempt.obligations.some(({ kind }) => kind === 'start');
  return isAwaited || gone.othersStartedAt.some((at) => nearest(at) === attempt) ? undefined : attempt;
}

/** `batch` is one process's records, with rising sequence numbers. */
export function attemptForLogs(context: InferenceSessionStep, batch: [LogEvent, ...LogEvent[]]): InferredAttempt {
  const { session, now } = context;
  const [first] = batch;
  const last = batch.at(-1) ?? first;
  const reported = session.attempts.find((each) => each.plugin && batch.some(({ prompt }) => turnNamed(each, prompt)));
  if (reported) return reported;
  for (const attempt of session.attempts) {
    // We missed a new process's start, and added its turn to the attempt before. Its log restarts the sequence.
    const { logs } = attempt;
    if (attempt.plugin || !logs || !clashes(logs, first) || !batch.some(({ prompt }) => isUnlogged(attempt, prompt)))
      continue;
    const { ranges, firstAt, earliest, latest } = logs;
    attempt.earlierLogs = { ranges, firstAt, earliest, latest };
    attempt.logs = attempt.hooks.unregistered = undefined;
  }
  const possible = session.attempts.filter(({ logs }) => !logs || !clashes(logs, first));
  const repeats = ({ logs }: InferredAttempt) => logs && holds(logs, first);
  const named = possible.filter((attempt) => batch.some(({ prompt }) => knows(attempt, prompt)));
  const own = named.find(repeats) ?? named.at(-1);
  if (own) return own;

  const isTimeKnown = isLateness(now - last.sentAt);
  const at = isTimeKnown ? Math.min(now, first.sentAt) : now;
  const candidates = possible.filter(({ exit }) => !(exit && isTimeKnown && at > exit.at + LAST_RECORDS_MS));
  const distance = ({ startedAt }: InferredAttempt) => Math.abs(startedAt - at);
  const opensTurn = batch.some((event) => event.kind === 'user_prompt' && !event.command && event.prompt);
  const continued = candidates.filter(({ logs }) => logs && continues(logs, first, last));
  const likely =
    // Two processes can have reached the same number. A new prompt then belongs to the idle one.
    continued.findLast((attempt) => opensTurn && !openTurn(attempt)) ??
    continued.at(-1) ??
    possible.findLast(repeats) ??
    candidates.filter(({ logs }) => !logs).sort((a, b) => distance(a) - distance(b))[0] ??
    candidates.findLast(({ logs }) => logs && follows(logs, first));
  // A log with an unknown first prompt, and with no hook records, belongs to another process.
  const tellsOfHooks = batch.some(({ kind }) => kind === 'hook_ran');
  if (likely && !(opensTurn && !tellsOfHooks && awaitsItsLog(likely, last))) return likely;

  const logs = likely?.logs;
  if (likely) likely.logs = undefined;
  // Telemetry arrives in order, so this process started after every one that has logged before.
  const notBefore = session.attempts.flatMap((other) => lastLoggedAt(other) ?? []);
  const attempt = beginAttempt(context, Math.max(at, ...notBefore));
  attempt.logs = logs;
  return attempt;
}

/** A plugin shows its process to be alive long after the last record that has arrived. */
function lastLoggedAt({ logs, plugin, aliveAt, progressAt }: InferredAttempt): number | undefined {
  if (!logs) return undefined;
  if (!plugin) return aliveAt;
  // The report gives the sender's clock exactly, which a log that may be late does not.
  const loggedAt = logs.lastAt + plugin.heardAt - plugin.sentAt;
  return loggedAt < progressAt - LAST_RECORDS_MS ? loggedAt : aliveAt;
}

function awaitsItsLog(attempt: InferredAttempt, { sentAt }: LogEvent): boolean {
  const { turns, starts, exit, plugin, hooks } = attempt;
  // The log has named our hooks, so it is no `--bare` process's.
  if (plugin && hooks.unregistered?.includes('UserPromptSubmit') === false) return false;
  // A plugin that has not reported since may yet name the prompt.
  if (plugin && !exit && plugin.sentAt < sentAt + TOGETHER_MS) return false;
  const isHooked = turns.length > 0 || (!!starts && !!exit?.byHook);
  return isHooked && turns.every(({ prompt, logged }) => prompt && !logged) && !hasHookRecords(attempt);
}

/** Whether the point's start lies within the attempt's log. */
export function hasLogged({ logs }: InferredAttempt, { startedAt }: UsagePoint): boolean {
  return !!logs && logs.earliest <= startedAt && startedAt <= logs.latest;
}

export function attemptForUsage(context: SessionStep, point: UsagePoint): InferredAttempt {
  const { attempts } = context.session;
  const { series, cumulative, startedAt, sentAt } = point;
  const seriesOf = ({ usage }: InferredAttempt) => usage.series.find(({ id }) => id === series);
  const isIts = (attempt: InferredAttempt) =>
    cumulative ? seriesOf(attempt)?.startedAt === startedAt : seriesOf(attempt)?.times.includes(sentAt);
  const running = attempts.filter(({ exit }) => !exit);
  return (
    attempts.find(isIts) ??
    attempts.findLast((attempt) => hasLogged(attempt, point)) ??
    (cumulative ? liveAttempts(context.session).find((attempt) => !seriesOf(attempt)) : undefined) ??
    running.at(-1) ??
    newestAttempt(context)
  );
}

/** Whether the record repeats one from the log that the attempt had before a restart. */
export function repeatsEarlierLog({ earlierLogs }: InferredAttempt, event: LogEvent): boolean {
  return !!earlierLogs && holds(earlierLogs, event) && !clashes(earlierLogs, event);
}
