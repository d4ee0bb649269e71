// Detects loops and repeated failures in an agent's last calls. Inputs are compared by keyed digest.
import type { Digest } from '../model/events.js';
import type { Policy } from '../model/policy.js';
import type { Agent, Call } from '../model/session.js';
import { slide } from './context.js';

/** Any other tool may change what a repeated call finds. */
const ONLY_READS = new Set([
  'Read',
  'Grep',
  'Glob',
  'LS',
  'WebFetch',
  'WebSearch',
  'ToolSearch',
  'TodoWrite',
  'TaskOutput',
]);

export interface CallEnd {
  result: 'ok' | 'failed' | 'denied' | 'cancelled';
  output?: Digest;
}

export function noteCall(agent: Agent | undefined, { input }: Call, { loopWindow, loopRepeats }: Policy): void {
  if (agent && input) slide(agent.recentInputs, input, loopWindow * loopRepeats);
}

export function noteResult(agent: Agent | undefined, call: Call, { result, output }: CallEnd, policy: Policy): void {
  if (!agent || result === 'cancelled') return;
  agent.failuresInARow = result === 'ok' ? 0 : agent.failuresInARow + 1;
  if (result === 'ok') noteSuccess(agent, call, output, policy);
}

export function noteSuccess(agent: Agent, { name, input }: Call, output: Digest | undefined, policy: Policy): void {
  if (input && !ONLY_READS.has(name)) slide(agent.recentChanges, input, policy.loopWindow);
  if (input && output) noteOutput(agent, input, output, policy);
}

/** A call whose output has changed is polling that sees progress, so its earlier repeats no longer count. */
function noteOutput(agent: Agent, input: Digest, output: Digest, { loopWindow }: Policy): void {
  const outputs = agent.recentOutputs ?? [];
  const earlier = outputs.find(([known]) => known === input);
  const last = agent.recentInputs.lastIndexOf(input);
  if (earlier && earlier[1] !== output)
    agent.recentInputs = agent.recentInputs.filter((each, index) => each !== input || index === last);
  agent.recentOutputs = outputs.filter((each) => each !== earlier);
  slide(agent.recentOutputs, [input, output], loopWindow);
}

export function isLooping({ recentInputs, recentChanges }: Agent, { loopWindow, loopRepeats }: Policy): boolean {
  const count = (inputs: string[], input: string) => inputs.filter((other) => other === input).length;
  // A retry after a new change is progress. An edit and its undoing are not.
  const isNewChange = (input: string) => recentChanges.includes(input) && count(recentInputs, input) === 1;
  const window = recentInputs.slice(-loopWindow);
  const repeats = window.some(
    (input, first) =>
      count(window.slice(first), input) >= loopRepeats &&
      !window.slice(first, window.lastIndexOf(input)).some(isNewChange),
  );
  if (repeats) return true;

  // A cycle of several calls is too long for the window to hold its repeats.
  for (let length = 3; length * loopRepeats <= recentInputs.length; length++) {
    if (recentInputs.slice(-length * loopRepeats).every((input, i, all) => input === all[i % length])) return true;
  }
  return false;
}

export function resetHabits(agent: Agent): void {
  agent.recentInputs = [];
  agent.recentChanges = [];
  agent.recentOutputs = undefined;
  agent.failuresInARow = 0;
}
