import type { AttemptContext } from '../health/context.js';
import { missedSome } from '../health/context.js';
import { obligationsOf, owing } from '../health/obligations.js';
import { isAttended } from '../health/ownership.js';
import type { Doubts, PluginSource } from '../model/session.js';

export function reportedDoubts(context: AttemptContext, plugin: PluginSource): Doubts {
  const { attempt, now } = context;
  plugin.isSilent = (now >= plugin.silentAt && !attempt.exit) || undefined;
  const hasMissed = !attempt.exit && missedSome(context, plugin.heardAt);
  for (const wait of owing(attempt, 'answer')) wait.doubt = hasMissed && plugin.isSilent ? 'monitor_gap' : undefined;
  const doubts: Doubts = {};
  if (plugin.earlierUsage || plugin.dropped > 0) doubts.cost = true;
  // Nothing has been heard since before the gap, so the turn may have ended in any way.
  if (hasMissed) doubts.silence = 'monitor_gap';
  if (
    attempt.exit &&
    !attempt.exit.byHook &&
    !attempt.exit.code &&
    missedSome(context, plugin.heardAt, attempt.exit.at)
  )
    doubts.failure = 'monitor_gap';
  // A person's suspended process is no stall. Without a person, it is one at the usual time.
  const isAtWork = obligationsOf(attempt).some(({ kind }) => kind !== 'task' && kind !== 'wake_up');
  if (plugin.isSilent && isAttended(context)) doubts.silence ??= 'suspended';
  if (plugin.isSilent && (isAtWork || (obligationsOf(attempt).length > 0 && !isAttended(context))))
    doubts.work = doubts.silence;
  return doubts;
}
