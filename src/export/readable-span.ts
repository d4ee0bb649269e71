import { type SpanContext, SpanKind, SpanStatusCode, TraceFlags } from '@opentelemetry/api';
import { addHrTimes, hrTimeDuration, millisToHrTime } from '@opentelemetry/core';
import type { Resource } from '@opentelemetry/resources';
import type { ReadableSpan } from '@opentelemetry/sdk-trace-base';
import type { Span } from '../model/outbox.js';
import { SCOPE } from './meter.js';

function contextOf(traceId: string, spanId: string): SpanContext {
  return { traceId, spanId, traceFlags: TraceFlags.SAMPLED };
}

/** A tracer would choose its own ids, so the stored span is converted to a finished span directly. */
export function readableSpan(span: Span, resource: Resource): ReadableSpan {
  const startTime = millisToHrTime(span.startedAt);
  // Jaeger warns about a span of no length. Every span gets a microsecond more, so that none outlasts its parent.
  const endTime = addHrTimes(millisToHrTime(span.endedAt), [0, 1000]);
  return {
    name: span.name,
    kind: span.kind === 'client' ? SpanKind.CLIENT : SpanKind.INTERNAL,
    spanContext: () => contextOf(span.traceId, span.spanId),
    parentSpanContext: span.parentSpanId ? contextOf(span.traceId, span.parentSpanId) : undefined,
    startTime,
    endTime,
    duration: hrTimeDuration(startTime, endTime),
    ended: true,
    status: { code: span.failed ? SpanStatusCode.ERROR : SpanStatusCode.UNSET },
    attributes: span.attributes,
    events: span.event ? [{ ...span.event, time: startTime }] : [],
    links: span.link ? [{ context: contextOf(span.link.traceId, span.link.spanId) }] : [],
    resource,
    instrumentationScope: SCOPE,
    droppedAttributesCount: 0,
    droppedEventsCount: 0,
    droppedLinksCount: 0,
  };
}
