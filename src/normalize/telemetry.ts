import type { Batch } from '../model/events.js';
import type { Labels } from '../model/labels.js';
import type { OtlpSignal } from '../model/outbox.js';
import type { Encoding } from '../otlp/encoding.js';
import { flattenLog, SCOPE_PREFIX, valueIn } from '../otlp/flat.js';
import { bufferOf } from '../otlp/messages.js';
import type { Item } from '../otlp/outline.js';
import { Pace } from '../otlp/pace.js';
import { openRequest } from '../otlp/request.js';
import { SelectiveLogReader, wantedKeys } from '../otlp/selective-log-reader.js';
import type { Attributed, InstrumentationScope, Items } from '../otlp/types.js';
import { Collector } from './collector.js';
import { LOG_ATTRIBUTES, type Log, logEvent } from './log-event.js';
import type { NormalizerOptions, ScopeForwarder } from './options.js';
import { usagePoint } from './usage-point.js';

const SERVICES: unknown[] = ['claude-code', 'claude-code-desktop'];
const WANTED = wantedKeys(LOG_ATTRIBUTES);

/** OTEL_SERVICE_NAME can rename the service, but not the scope. */
function isClaudeCode(resource: Attributed, scope: InstrumentationScope): boolean {
  return scope.name?.startsWith(SCOPE_PREFIX) || SERVICES.includes(valueIn(resource, 'service.name'));
}

function takeLog(log: Log, collector: Collector): boolean {
  const session = collector.sessionOf(log.values['session.id']);
  if (session) collector.add(session, logEvent(log, collector));
  return true;
}

/** Each returns whether the item was well formed. */
const TAKE: { [S in OtlpSignal]: (item: Items[S], collector: Collector) => boolean } = {
  logs: (record, collector) => takeLog(flattenLog(record, WANTED.names), collector),
  metrics(metric, collector) {
    for (const point of metric.sum?.dataPoints ?? []) {
      const session = collector.sessionOf(valueIn(point, 'session.id'));
      const event = session && usagePoint(metric, point, collector);
      if (event) collector.add(session, event);
    }
    return Boolean(metric.name);
  },
  traces: (span) => Boolean(span.traceId && span.spanId),
};

export function createTelemetryNormalizer(options: NormalizerOptions) {
  return async <S extends OtlpSignal>(
    signal: S,
    encoding: Encoding,
    bytes: Uint8Array,
    maxEntries?: number,
    labels?: Labels,
  ): Promise<Batch> => {
    const body = bufferOf(bytes);
    const pace = new Pace(body.length);
    const request = await openRequest(signal, encoding, body, pace, maxEntries);
    const collector = new Collector(options, labels);
    const forwarder = options.forwarderFor?.(signal, pace);
    const selective = signal === 'logs' && encoding === 'protobuf' ? new SelectiveLogReader(body, WANTED) : undefined;

    /** Events take the same path with and without forwarding, so that forwarding can never change a verdict. */
    function take(range: Item, forward?: ScopeForwarder<S>): boolean {
      const log = selective?.read(range);
      const item = log && !forward ? undefined : request.readItem(range);
      const usable = log ? takeLog(log, collector) : item !== undefined && TAKE[signal](item, collector);
      if (usable) forward?.add(item);
      return usable;
    }

    for (const group of request.resources) {
      const resource = request.readResource(group.resource);
      collector.enterResource(resource);
      if (pace.isDue()) await pace.giveWay();
      for (const { items, ...header } of group.scopes) {
        const scope = request.readScope(header.scope);
        if (pace.isDue()) await pace.giveWay();
        if (!isClaudeCode(resource, scope)) continue;
        const forward = forwarder?.openScope(resource, scope);
        for (const range of items) {
          if (!range || !take(range, forward)) collector.reject('bad_record');
          if (pace.isDue(range ? range.end - range.start : 0)) await pace.giveWay();
        }
        await forward?.close();
      }
    }
    return { ...collector.finish(), forward: forwarder?.finish() };
  };
}
