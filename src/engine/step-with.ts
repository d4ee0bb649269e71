import { dropped, type Recorder } from '../model/catalogue.js';
import type { Change, StepContext, StepFunction } from '../model/change.js';
import type { Event } from '../model/events.js';
import type { Logger } from '../model/logger.js';
import { type Gap, MAX_SKEW_MS } from '../model/policy.js';
import { addEntries } from '../relay/outbound.js';
import { stepAnySource } from '../relay/relayed.js';
import type { Store } from '../store/open.js';
import type { Step } from '../store/sessions/group.js';
import { OVERFLOW, workloadUpdates } from '../workloads/reports.js';

/** A step that commits after a later one takes that one's time. Otherwise it would undo a transition and repeat it. */
const stepInTime: StepFunction = (id, stored, events, context) => {
  const lateByMs = (stored?.steppedAt ?? 0) - context.now;
  const isLate = lateByMs > 0 && lateByMs <= MAX_SKEW_MS;
  const change = stepAnySource(id, stored, events, isLate ? { ...context, now: context.now + lateByMs } : context);
  if (Number.isNaN(change.dueAt)) throw new Error('a session has no deadline');
  change.workloads = workloadUpdates(change, context.workloads);
  if (change.workloads.some(([key]) => key === OVERFLOW)) change.measurements.push(dropped('workload_name'));
  if (context.relay) addEntries(change, stored, events, context);
  return change;
};

/** A session that cannot be stepped even without events is damaged. If kept, it would hold its verdict for ever. */
export function createStepWith(log: Logger) {
  return (events: readonly Event[], context: StepContext): Step =>
    (id, session) => {
      try {
        return stepInTime(id, session, events, context);
      } catch (error) {
        try {
          stepInTime(id, session, [], context);
        } catch (err) {
          log.error({ err, session: id }, 'a stored session was damaged, and is dropped');
          const change = stepInTime(id, undefined, events, context);
          change.measurements.push(dropped('damaged_row'));
          return change;
        }
        throw error;
      }
    };
}

export interface EngineParts {
  store: Store;
  record: Recorder;
  log: Logger;
  stepWith(events: readonly Event[], context: StepContext): Step;
  currentContext(): Promise<StepContext>;
  recordAll(changes: Iterable<Change>): void;
  gaps(): readonly Gap[];
}
