// A Job's sidecar presumes that every process ends when it stops. A later event from a process undoes that.
import { klona } from 'klona/json';
import { liveAttempts } from '../health/attempts.js';
import { attemptStep, lastTurn, type SessionStep } from '../health/context.js';
import { closeAttempt } from './exit.js';
import { reopenTurn } from './turns.js';

export function presumeEnded(context: SessionStep): void {
  context.session.final = true;
  for (const attempt of liveAttempts(context.session)) {
    const { obligations, subagents } = attempt;
    attempt.beforeShutdown = klona({ obligations, subagents, end: lastTurn(attempt)?.end });
    closeAttempt(attemptStep(context, attempt));
  }
}

export function revive(context: SessionStep): void {
  context.session.final = undefined;
  for (const attempt of context.session.attempts) {
    if (!attempt.beforeShutdown) continue;
    const { end, obligations, subagents } = attempt.beforeShutdown;
    const turn = lastTurn(attempt);
    if (turn && end) turn.end = end;
    else if (turn?.end) reopenTurn(attemptStep(context, attempt), turn);
    attempt.obligations = obligations;
    attempt.subagents = subagents;
    attempt.exit = attempt.beforeShutdown = undefined;
  }
}
