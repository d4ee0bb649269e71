// An agent waits for a person from a request until its answer.

import type { AttemptStep } from '../health/context.js';
import { addEvidence, hasRoom } from '../health/context.js';
import { owing } from '../health/obligations.js';
import { waitSpan } from '../health/traces/spans.js';
import { workOf } from '../health/usage.js';
import type { Wait } from '../model/session.js';
import { owe, settle } from './owed.js';

/** One open wait already decides the state, so waits past the cap change no verdict. */
const MAX_WAITS = 64;

export function openWait(step: AttemptStep, wait: Omit<Wait, 'kind' | 'since'>, since = step.now): void {
  const waits = owing(step.attempt, 'answer');
  if ((wait.id && waits.some(({ id }) => id === wait.id)) || !hasRoom(step, waits, MAX_WAITS, 'wait')) return;
  owe(step.attempt, { kind: 'answer', since, ...wait });
  // An acknowledgement covers only the waits that its person saw.
  step.session.status.acknowledged = undefined;
  addEvidence(step, { kind: 'wait_started', at: since, agent: wait.agent, name: wait.name });
}

export function closeWaits(step: AttemptStep, isAnswered: (wait: Wait) => boolean, at = step.now): void {
  const { session, attempt, change } = step;
  for (const wait of owing(attempt, 'answer').filter(isAnswered)) {
    const durationMs = Math.max(0, at - wait.since);
    settle(attempt, (owed) => owed === wait);
    session.timing.waitMs += durationMs;
    workOf(attempt).waitMs += durationMs;
    change.measurements.push({ metric: 'waitDuration', value: durationMs / 1000 });
    addEvidence(step, { kind: 'wait_ended', at, agent: wait.agent, name: wait.name, duration_ms: durationMs });
    waitSpan(step, wait, durationMs);
  }
}
