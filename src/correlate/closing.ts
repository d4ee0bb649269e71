// Closes attempts: after an exit, at a shutdown, and when they are forgotten.

import { klona } from 'klona/json';
import { judgeReportedExit } from '../facts/exit.js';
import { liveAttempts } from '../health/attempts.js';
import type { AttemptStep, SessionStep } from '../health/context.js';
import { attemptStep, lastTurn, pluginOf, remove, turnNamed } from '../health/context.js';
import { owing } from '../health/obligations.js';
import { isAttended } from '../health/ownership.js';
import { judgeRun } from '../health/runs.js';
import { retireUsage } from '../health/usage.js';
import { inferExit } from '../inference/exit.js';
import { closeEverything, markExit, restoreAttempt } from '../ledger/attempts.js';
import { sealDueTurns } from '../ledger/turns.js';
import { dropped } from '../model/catalogue.js';
import type { HookEvent } from '../model/events.js';
import type { Attempt } from '../model/session.js';
import { fallBack, fallBackIfBehind, judgeDoubts } from './authority.js';

export const MAX_ATTEMPTS = 8;

/** This runs again after late evidence, which may show more work. */
export function closeOpenWork(step: AttemptStep): void {
  if (!step.attempt.exit) return;
  if (!step.attempt.exit.byHook) fallBackIfBehind(step);
  const hasReplied = lastTurn(step.attempt)?.end?.how === 'finished';
  if (hasReplied && owing(step.attempt, 'task').length > 0) step.attempt.exit.leftTasks = true;
  if (pluginOf(step.attempt)) judgeReportedExit(step);
  else inferExit(step);
  closeEverything(step);
}

/** The process has gone without an event. If a person attended, assume that they closed it. */
export function findGone(step: AttemptStep, killedAtWork: boolean): void {
  markExit(step, { found: killedAtWork ? 'killed' : 'gone', left: isAttended(step) });
  closeOpenWork(step);
}

/** No more events will come for this attempt. */
export function closeAttempt(step: AttemptStep): void {
  markExit(step);
  closeOpenWork(step);
  sealDueTurns(step, true);
  judgeDoubts(step);
}

/** The attempt is about to be forgotten, so write its run's final verdict. */
export function retireAttempt(step: AttemptStep): void {
  // A session migrated from format 1 has no run status yet.
  if (!step.attempt.run) judgeRun(step);
  closeAttempt(step);
  judgeRun(step, true);
}

/** A Job's sidecar presumes that every process ends when it stops. `revive` undoes that after a later event. */
export function presumeEnded(context: SessionStep): void {
  context.session.final = true;
  for (const attempt of liveAttempts(context.session)) {
    keepOpenWork(attempt);
    closeAttempt(attemptStep(context, attempt));
  }
}

export function revive(context: SessionStep): void {
  context.session.final = undefined;
  for (const attempt of context.session.attempts) restoreAttempt(attemptStep(context, attempt));
}

/** Past the cap, the oldest attempt that is over makes room. */
export function forgetSurplusAttempts(context: SessionStep): void {
  const { session, change } = context;
  while (session.attempts.length > MAX_ATTEMPTS) {
    const live = liveAttempts(session);
    const [oldest] = [...session.attempts.filter((attempt) => !live.includes(attempt)), ...live];
    if (!oldest) return;
    const step = attemptStep(context, oldest);
    retireAttempt({ ...step, now: oldest.exit?.at ?? oldest.aliveAt });
    retireUsage(step);
    remove(session.attempts, oldest);
    change.measurements.push(dropped('attempt'));
  }
}

function keepOpenWork(attempt: Attempt): void {
  const { obligations, subagents } = attempt;
  attempt.beforeShutdown = klona({ obligations, subagents, end: lastTurn(attempt)?.end });
}

/** The plugin's watch has closed, and we cannot see the process. It has died, unless only its plugin has. */
export function presumeKilled(step: AttemptStep): void {
  fallBackIfBehind(step);
  if (step.attempt.exit) return;
  keepOpenWork(step.attempt);
  findGone(step, true);
}

/** A hook of its turn shows that a process which we took for killed has only lost its plugin. */
export function reviveByHook(context: SessionStep, { prompt }: HookEvent): void {
  const attempt = context.session.attempts.find(
    (each) => each.beforeShutdown && each.exit?.found && each.exit.code === undefined && turnNamed(each, prompt),
  );
  if (!attempt) return;
  restoreAttempt(attemptStep(context, attempt));
  fallBack(attemptStep(context, attempt));
}
