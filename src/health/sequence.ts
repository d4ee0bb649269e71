// Tracks one process's log records. Each process restarts the sequence, so a record's number and time identify it
// together.

import type { LogEvent } from '../model/events.js';
import type { Attempt, LogSource, SeenRecords } from '../model/session.js';
import { type AttemptStep, hasRoom, slide } from './context.js';

/** Each lost batch adds a range. */
const MAX_RANGES = 32;
const UNNUMBERED_KEPT = 128;

export const highest = ({ ranges }: LogSource) => ranges.at(-1)?.[1] ?? -1;

export function holds({ ranges }: SeenRecords, { sequence = -1 }: LogEvent): boolean {
  return ranges.some(([from, to]) => from <= sequence && sequence <= to);
}

/** Whether the process has used this number for another record. */
export function clashes(logs: SeenRecords, event: LogEvent): boolean {
  const { sequence, sentAt } = event;
  if (sequence === logs.ranges[0]?.[0] && sequence !== undefined) return sentAt !== logs.firstAt;
  return holds(logs, event) && (sentAt < logs.earliest || sentAt > logs.latest);
}

export function continues({ ranges }: LogSource, first: LogEvent, last: LogEvent): boolean {
  return ranges.some(([from, to]) => first.sequence === to + 1 || last.sequence === from - 1);
}

/** Whether the record can be this process's, with records lost or overtaken in between. */
export function follows(logs: LogSource, { sequence = Infinity, sentAt }: LogEvent): boolean {
  return sequence > highest(logs) || sentAt <= logs.latest;
}

export function hasSequenceGap({ logs }: Attempt): boolean {
  return (logs?.ranges.length ?? 0) > 1;
}

/** Whether no record is missing, from the process's first on. */
export const isWhole = ({ logs }: Attempt) => logs?.ranges.length === 1 && logs.ranges[0]?.[0] === 0;

/** Returns false for a repeat. */
export function addRecord(step: AttemptStep, logs: LogSource, event: LogEvent): boolean {
  const { sequence, sentAt, kind } = event;
  if (sequence === undefined) {
    if (logs.unnumbered.includes(`${kind}@${sentAt}`)) return false;
    slide(logs.unnumbered, `${kind}@${sentAt}`, UNNUMBERED_KEPT);
  } else {
    if (holds(logs, event)) return false;
    if (sequence < (logs.ranges[0]?.[0] ?? Infinity)) logs.firstAt = sentAt;
    addNumber(step, logs, sequence);
  }
  logs.earliest = Math.min(logs.earliest, sentAt);
  logs.latest = Math.max(logs.latest, sentAt);
  return true;
}

function addNumber(step: AttemptStep, { ranges }: LogSource, sequence: number): void {
  const index = ranges.findLastIndex(([from]) => from < sequence);
  const [before, after] = [ranges[index], ranges[index + 1]];
  if (before?.[1] === sequence - 1) {
    before[1] = after?.[0] === sequence + 1 ? after[1] : sequence;
    if (before[1] !== sequence) ranges.splice(index + 1, 1);
  } else if (after?.[0] === sequence + 1) after[0] = sequence;
  else {
    const isFull = !hasRoom(step, ranges, MAX_RANGES, 'log_range');
    ranges.splice(index + 1, 0, [sequence, sequence]);
    // Treat the oldest gap as lost for good.
    if (isFull) ranges.splice(0, 2, [ranges[0]?.[0] ?? 0, ranges[1]?.[1] ?? 0]);
  }
}
