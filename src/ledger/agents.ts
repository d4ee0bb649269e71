// Subagents and teammates. Each is busy from its start until its end.

import { newAgent } from '../health/attempts.js';
import type { AttemptStep } from '../health/context.js';
import { addEvidence, hasRoom, lastTurn, remove, subagentNamed } from '../health/context.js';
import { resetHabits } from '../health/loops.js';
import { runningSubagents } from '../health/obligations.js';
import { subagentSpan } from '../health/traces/spans.js';
import type { Digest } from '../model/events.js';
import type { Attempt, Subagent } from '../model/session.js';
import { rememberClosed } from './calls.js';

const MAX_RUNNING = 64;

/** Enough for the model requests that are logged after their subagent's end. */
const ENDED_KEPT = 4;

/** Undefined if it is running already, or there is no room. One that has ended can start again. */
export function beginSubagent(step: AttemptStep, id: Digest, type?: string, at = step.now): Subagent | undefined {
  const { attempt } = step;
  const running = runningSubagents(attempt);
  if (running.some((each) => each.id === id) || !hasRoom(step, running, MAX_RUNNING, 'subagent')) return undefined;
  const before = subagentNamed(attempt, id);
  if (before) remove(attempt.subagents, before);
  const turn = lastTurn(attempt);
  const subagent: Subagent = {
    ...newAgent(at),
    id,
    type: type ?? before?.type ?? 'unknown',
    turn: turn && { number: turn.number, prompt: turn.prompt },
    startedAt: at,
  };
  attempt.subagents.push(subagent);
  addEvidence(step, { kind: 'subagent_started', at, agent: id, name: subagent.type });
  return subagent;
}

export function finishSubagent(step: AttemptStep, subagent: Subagent, error?: string, at = step.now): void {
  const { attempt } = step;
  const { id, type: name } = subagent;
  resetHabits(subagent);
  subagent.progressAt = subagent.endedAt = at;
  rememberClosed(attempt, id);
  const durationMs = Math.max(0, at - subagent.startedAt);
  addEvidence(step, { kind: 'subagent_ended', at, agent: id, name, result: error, duration_ms: durationMs });
  subagentSpan(step, subagent, durationMs, error);
  const ended = attempt.subagents.filter(({ endedAt }) => endedAt !== undefined);
  for (const forgotten of ended.slice(0, -ENDED_KEPT)) remove(attempt.subagents, forgotten);
}

/** Older versions do not name a request's subagent. Such a request is assigned only if there is one candidate. */
export function subagentOf(attempt: Attempt, agent: Digest | undefined, at: number): Subagent | undefined {
  if (agent) return subagentNamed(attempt, agent);
  const candidates = attempt.subagents.filter(({ startedAt, endedAt }) => startedAt <= at && at <= (endedAt ?? at));
  return candidates.length === 1 ? candidates[0] : undefined;
}
