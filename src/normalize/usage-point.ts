import { dropped } from '../model/catalogue.js';
import type { UsagePoint } from '../model/events.js';
import { millisecondsOf, valueIn } from '../otlp/flat.js';
import type { KeyValue, Metric, Point } from '../otlp/types.js';
import { amount, modelName, oneOf } from './allowlist.js';
import type { LogContext } from './log-event.js';

export const TOKEN_TYPES = ['input', 'output', 'cacheRead', 'cacheCreation'] as const;
const CUMULATIVE = 2;
const NO_RECORDED_VALUE = 1;
/** A cumulative point covers a whole session. Each limit is far more than a session can reach. */
export const MAX_SESSION_TOKENS = 1e12;
export const MAX_SESSION_USD = 1e6;

/** The same text for the same attributes in any order. The text is only hashed. */
export function attributesText(attributes: KeyValue[] = []): string {
  return attributes
    .map(({ key, value }) => JSON.stringify([key, value]))
    .sort()
    .join();
}

function measureOf(metric: Metric, point: Point): UsagePoint['measure'] | undefined {
  if (metric.name === 'claude_code.cost.usage') return 'costUsd';
  return metric.name === 'claude_code.token.usage' ? oneOf(TOKEN_TYPES, valueIn(point, 'type')) : undefined;
}

/** Undefined for a point that says nothing about cost or tokens. */
export function usagePoint(metric: Metric, point: Point, { digest, record }: LogContext): UsagePoint | undefined {
  const measure = measureOf(metric, point);
  if (!measure || (point.flags ?? 0) & NO_RECORDED_VALUE) return undefined;
  const value = amount(point.asDouble ?? point.asInt, measure === 'costUsd' ? MAX_SESSION_USD : MAX_SESSION_TOKENS);
  if (value === undefined) {
    record(dropped('bad_number'));
    return undefined;
  }
  return {
    source: 'metric',
    kind: 'usage_point',
    series: digest(`${metric.name}${attributesText(point.attributes)}`),
    measure,
    model: modelName(valueIn(point, 'model')),
    value,
    cumulative: metric.sum?.aggregationTemporality === CUMULATIVE,
    startedAt: millisecondsOf(point.startTimeUnixNano),
    sentAt: millisecondsOf(point.timeUnixNano),
  };
}
