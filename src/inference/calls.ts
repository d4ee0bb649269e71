// Matches hooks and log records to tool calls.

import { lastTurn, slide } from '../health/context.js';
import type { CallEnd } from '../health/loops.js';
import { owing } from '../health/obligations.js';
import { beginCall, endCompaction, finishCall } from '../ledger/calls.js';
import { closeWaits } from '../ledger/waits.js';
import type { Digest } from '../model/events.js';
import type { InferenceStep, InferredAttempt, InferredCall } from './state.js';
import { isElicitationOfCall } from './waits.js';

/** More calls than one log batch is likely to cover. */
const UNDECIDED_TOOLS_KEPT = 64;

/** A call of the main agent with no permission request and no decision. */
export function undecidedCall(attempt: InferredAttempt): InferredCall | undefined {
  return owing(attempt, 'tool').find(({ agent, asked, decided }) => !agent && !asked && !decided);
}

/** A compaction that fails sends no `PostCompact`, so any later work ends it. */
export function openCall(step: InferenceStep, call: InferredCall): void {
  endCompaction(step, call.agent);
  beginCall(step, call);
}

export function closeCall(step: InferenceStep, call: InferredCall, end: CallEnd, at = step.now, durationMs = 0): void {
  const { attempt } = step;
  // An approval fires no hook, so only the tool's run time shows when the wait ended.
  releaseCall(step, call, at - durationMs);
  // An elicitation's result may never arrive, but the wait cannot outlast the calls to its server.
  if (!owing(attempt, 'tool').some((open) => open !== call && open.name === 'mcp_tool'))
    closeWaits(step, isElicitationOfCall);
  finishCall(step, call, end, at);
  if (call.decided || lastTurn(attempt)?.prompt) return;
  attempt.undecidedTools ??= [];
  slide(attempt.undecidedTools, call.name, UNDECIDED_TOOLS_KEPT);
}

/** Ends the call's wait for a person, if it has one. */
export function releaseCall(step: InferenceStep, call: InferredCall, at: number): void {
  const wait = owing(step.attempt, 'answer').find(
    ({ name, agent, id, tool = call.name }) =>
      name !== 'elicitation' && (call.id && id ? id === call.id : agent === call.agent && tool === call.name),
  );
  if (!wait) return;
  call.releasedAt = Math.max(wait.since, at);
  closeWaits(step, (other) => other === wait, call.releasedAt);
}

/** The agent has moved on, so close all that it had open. A call that asked and never ran was denied. */
export function settleAllOf(
  step: InferenceStep,
  agent: Digest | undefined,
  unreported: CallEnd['result'] = 'cancelled',
): void {
  for (const call of owing(step.attempt, 'tool').filter((open) => open.agent === agent)) {
    closeCall(step, call, { result: call.decided ? 'cancelled' : call.asked ? 'denied' : unreported });
  }
  closeWaits(step, (wait) => wait.agent === agent && !isElicitationOfCall(wait));
  endCompaction(step, agent);
}
