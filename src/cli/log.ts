import { writeSync } from 'node:fs';
import { pino } from 'pino';
import type { Settings } from '../config/schema.js';
import { tryOr } from '../model/json.js';
import type { Logger } from '../model/logger.js';

/** The log may be on a full disk. Pino's own destination would then end the process. */
const write = (line: string) => void tryOr(() => writeSync(2, line));

/** JSON lines on stderr, written at once so that a crash loses none. */
export function createLog(level: Settings['log_level']): Logger {
  const formatters = { level: (label: string) => ({ level: label }) };
  return pino({ level, base: null, formatters, timestamp: pino.stdTimeFunctions.isoTime }, { write });
}
