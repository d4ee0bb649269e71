import { TraceFlags } from '@opentelemetry/api';
import { millisToHrTime } from '@opentelemetry/core';
import type { Resource } from '@opentelemetry/resources';
import type { ReadableLogRecord } from '@opentelemetry/sdk-logs';
import type { HealthRecord } from '../model/outbox.js';
import { SCOPE } from './meter.js';

/** OpenTelemetry's numbers for the severities. */
const SEVERITY_NUMBERS = { INFO: 9, WARN: 13, ERROR: 17 };

/** The name is also an attribute, as in Claude Code's own records, since some back ends drop the field. */
export function readableRecord(
  { at, name, severity, body, attributes, traceId, spanId }: HealthRecord,
  resource: Resource,
): ReadableLogRecord {
  return {
    hrTime: millisToHrTime(at),
    hrTimeObserved: millisToHrTime(at),
    eventName: name,
    severityText: severity,
    severityNumber: SEVERITY_NUMBERS[severity],
    body,
    attributes: { ...attributes, 'event.name': name },
    spanContext: traceId && spanId ? { traceId, spanId, traceFlags: TraceFlags.SAMPLED } : undefined,
    resource,
    instrumentationScope: SCOPE,
    droppedAttributesCount: 0,
  };
}
