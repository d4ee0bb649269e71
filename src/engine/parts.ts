import type { Recorder } from '../model/catalogue.js';
import type { Change, StepContext } from '../model/change.js';
import type { Event } from '../model/events.js';
import type { Logger } from '../model/logger.js';
import type { Gap } from '../model/policy.js';
import type { Step, Store } from '../store/store.js';

/** What the engine's jobs share. */
export interface EngineParts {
  store: Store;
  record: Recorder;
  log: Logger;
  stepWith(events: readonly Event[], context: StepContext): Step;
  currentContext(): Promise<StepContext>;
  recordAll(changes: Iterable<Change>): void;
  gaps(): readonly Gap[];
}
