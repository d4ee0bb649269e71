import type { AttemptStep } from '../health/context.js';
import { lastTurn, pluginOf } from '../health/context.js';
import { obligationsOf } from '../health/obligations.js';
import { isAttended } from '../health/ownership.js';
import { beginTurn, finishTurn, resumeTurn } from '../ledger/turns.js';
import type { Ending, Obligation } from '../model/session.js';

/** An exit while the process had work is that work's end, whatever the last turn said. */
export function judgeReportedExit(step: AttemptStep): void {
  const { attempt } = step;
  const { exit, plugin } = attempt;
  if (!exit) return;
  const isChosen = !!exit.left;
  function isWork({ kind, ...owed }: Obligation): boolean {
    // A process that says it is idle as it exits has chosen to drop its tasks.
    const dropsTasks = plugin?.isOneShot && !plugin.isBusy && exit?.byHook;
    if (kind === 'task') return Object(owed).name !== 'shell' ? true : !isAttended(step) && !isChosen && !dropsTasks;
    // Another process of the session has the same schedule.
    if (kind === 'wake_up')
      return !isAttended(step) && !isChosen && !step.session.attempts.some((other) => pluginOf(other) && !other.exit);
    if (kind === 'wake') return !isChosen;
    return kind !== 'exit' && kind !== 'start' && (kind !== 'compaction' || !isChosen);
  }
  const turn = lastTurn(attempt);
  const hasWork = obligationsOf(attempt).some(isWork);
  exit.leftWork ||= hasWork;
  if (!hasWork || (turn?.end && turn.end.how !== 'finished')) return;
  if (turn?.end) resumeTurn(step, turn);
  const ending: Ending = isChosen ? { how: 'interrupted' } : { how: 'cut_short', reason: 'ended_mid_turn' };
  finishTurn(step, turn ?? beginTurn(step, undefined, attempt.progressAt, attempt.progressAt), ending, exit.at);
}
