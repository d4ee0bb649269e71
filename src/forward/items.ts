// Applies the allowlist to a record, a metric or a span. Decoding has left only declared fields with their declared
// types. So numbers and ids are copied, and every field that can hold text is replaced here.
import type { OtlpSignal } from '../model/outbox.js';
import { matching } from '../normalize/allowlist.js';
import { type Attributed, type Items, type KeyValue, METRIC_KINDS, type Point } from '../otlp/types.js';
import type { Filtered } from './attribute-filter.js';
import { dottedName } from './rules.js';

/** A digest of the attributes that a point lost, so that two series never merge. */
const SERIES_ATTRIBUTE = 'claude_code.health.series';

const EVENT_NAME = /^claude_code\.[a-z0-9_.]{1,64}$/;
const SEVERITY = /^(trace|debug|info|warn|warning|error|fatal)[2-4]?$/i;
const UNIT = /^[\w{}%.]{1,24}(\/[\w{}]{1,8})?$/;

export interface ItemContext {
  /** Filters the attributes of the item, or of a part of it. */
  filter(part: Attributed): Filtered;
  /** Digests what a point, its resource and its scope lost. Undefined if they lost nothing. */
  seriesOf(lost: KeyValue[]): string | undefined;
}

function forwardPoint(point: Point, { filter, seriesOf }: ItemContext): Point {
  const { kept, lost } = filter(point);
  const series = seriesOf(lost);
  const attributes = kept.filter(({ key }) => key !== SERIES_ATTRIBUTE || !series);
  if (series) attributes.push({ key: SERIES_ATTRIBUTE, value: { stringValue: series } });
  return { ...point, attributes };
}

/** Each returns undefined for an item that cannot be forwarded. */
export const FORWARD_ITEM: { [S in OtlpSignal]: (item: Items[S], context: ItemContext) => Items[S] | undefined } = {
  logs(record, { filter }) {
    const body = matching(EVENT_NAME, record.body?.stringValue);
    return {
      ...record,
      severityText: matching(SEVERITY, record.severityText),
      eventName: dottedName(record.eventName),
      body: body ? { stringValue: body } : undefined,
      attributes: filter(record).kept,
    };
  },

  metrics(metric, context) {
    const name = dottedName(metric.name);
    const kind = METRIC_KINDS.find((each) => metric[each]?.dataPoints);
    if (!name || !kind) return undefined;
    const dataPoints = metric[kind]?.dataPoints?.map((point) => forwardPoint(point, context));
    return { name, unit: matching(UNIT, metric.unit), [kind]: { ...metric[kind], dataPoints } };
  },

  traces: (span, { filter }) => ({
    ...span,
    // A span is kept whatever its name, or its children would lose their parent.
    name: dottedName(span.name) ?? 'other',
    attributes: filter(span).kept,
    events: span.events?.map((event) => ({
      ...event,
      name: dottedName(event.name) ?? 'other',
      attributes: filter(event).kept,
    })),
    links: span.links?.map((link) => ({ ...link, attributes: filter(link).kept })),
    status: span.status && { code: span.status.code },
  }),
};
