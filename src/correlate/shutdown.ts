// A Job's sidecar presumes that its own stop is the end of every process. Word from one of them proves that wrong.
import { klona } from 'klona/json';
import { liveAttempts } from '../health/attempts.js';
import { type Context, lastTurn, scopeOf } from '../health/context.js';
import { closeAttempt } from './exit.js';
import { reopenTurn } from './turns.js';

export function presumeEnded(context: Context): void {
  context.session.final = true;
  for (const attempt of liveAttempts(context.session)) {
    const { obligations, subagents } = attempt;
    attempt.beforeShutdown = klona({ obligations, subagents, end: lastTurn(attempt)?.end });
    closeAttempt(scopeOf(context, attempt));
  }
}

export function revive(context: Context): void {
  context.session.final = undefined;
  for (const attempt of context.session.attempts) {
    if (!attempt.beforeShutdown) continue;
    const { end, obligations, subagents } = attempt.beforeShutdown;
    const turn = lastTurn(attempt);
    if (turn && end) turn.end = end;
    else if (turn?.end) reopenTurn(scopeOf(context, attempt), turn);
    attempt.obligations = obligations;
    attempt.subagents = subagents;
    attempt.exit = attempt.beforeShutdown = undefined;
  }
}
