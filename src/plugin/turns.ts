// Each agent's turns, and how they end. Claude Code calls many endings an `answer`, so the turn's last rows tell more.

import type { TurnCompleteReason } from 'claude-code';
import type { ActivityOf, TurnResult } from '../model/plugin.js';
import { statusIn } from '../normalize/allowlist.js';
import { dropCallsOf } from './calls.js';
import { errorIn } from './error-replies.js';
import { begin, end, mark, open, progress, turnOf } from './journal.js';

export type ReportedTurn = ActivityOf<'turn'>;

/** What has happened in a turn since the model's last block. */
interface Signs {
  /** The model has nothing more to do. */
  hasReplied?: boolean;
  /** Outranks what the end of the turn says. */
  result?: TurnResult;
  error?: string;
  errorInReply?: string;
  status?: number;
}

/** The turn ends with this call, and no reply follows it. */
const FINAL_TOOL = 'StructuredOutput';

const signs = new WeakMap<ReportedTurn, Signs>();

export function note(agent: string | undefined, sign: Signs): void {
  const turn = turnOf(agent);
  if (turn) signs.set(turn, { ...signs.get(turn), ...sign });
}

export function startTurn(id: string, agent: string | undefined): ReportedTurn {
  const earlier = turnOf(agent);
  if (earlier) finish(earlier, 'interrupted');
  return begin<ReportedTurn>({ kind: 'turn', id, agent, began: mark() });
}

/** `tool` is the name of the tool that the block calls, if it calls one. */
export function noteBlock(agent: string | undefined, tool: string | undefined): void {
  const turn = turnOf(agent);
  if (turn) signs.set(turn, { hasReplied: tool === undefined || tool === FINAL_TOOL });
  progress(agent);
}

/** Claude Code writes an API error as a reply of its own. */
export function noteErrorReply(agent: string | undefined, text: unknown): void {
  note(agent, { errorInReply: errorIn(text), status: statusIn(text) });
}

export const ROWS = [
  'stop_hook_summary',
  'hook_blocking_error',
  'hook_stopped_continuation',
  'hook_deferred_tool',
  'max_turns_reached',
] as const;

export function noteRow(agent: string | undefined, name: string | undefined): void {
  const turn = turnOf(agent);
  if (name === 'stop_hook_summary') note(agent, { hasReplied: true });
  else if (name === 'hook_deferred_tool') note(agent, { result: 'deferred' });
  else if (name === 'max_turns_reached') note(agent, { result: 'max_turns' });
  // After a veto that Claude Code obeys, the model's next block clears this.
  else if (turn && signs.get(turn)?.hasReplied) note(agent, { result: 'unconfirmed' });
}

function resultOf(reason: TurnCompleteReason, { hasReplied, result }: Signs): TurnResult {
  if (result === 'over_budget') return result;
  if (reason === 'error' || reason === 'refusal') return 'failed';
  if (reason === 'aborted') return result === 'interrupted' ? result : 'aborted';
  return result ?? (hasReplied ? 'finished' : 'halted');
}

export function completeTurn(agent: string | undefined, reason: TurnCompleteReason): ReportedTurn | undefined {
  const turn = turnOf(agent);
  if (!turn) return undefined;
  const seen = signs.get(turn) ?? {};
  finish(turn, resultOf(reason, seen));
  if (turn.result !== 'failed') return turn;
  turn.error = seen.error ?? seen.errorInReply ?? (reason === 'refusal' ? 'invalid_request' : undefined);
  turn.status = seen.status;
  return turn;
}

export function finish(turn: ReportedTurn, result: TurnResult): void {
  dropCallsOf(turn.agent);
  for (const compaction of open('compaction')) if (compaction.agent === turn.agent) end(compaction);
  turn.result = result;
  end(turn);
}
