// The labels that come from a request's token and headers, and not from its body.

import type { IncomingHttpHeaders } from 'node:http';
import { unescape as percentDecoded } from 'node:querystring';
import type { Batch, Event } from '../model/events.js';
import { contradicts, type Labels, labelHeader } from '../model/labels.js';
import { labelValue } from '../normalize/allowlist.js';
import type { Holder } from './access.js';
import { outOfScope } from './refusal.js';

export interface Stamp {
  /** The token's labels. Nothing in the request may contradict them. */
  scope?: Labels;
  /** The headers' labels, which outrank the resource attributes. */
  labels?: Labels;
  /** Whether a relay's token may also report runs. */
  mayReportRuns?: boolean;
}

export function stampOf({ labels: scope }: Holder, headers: IncomingHttpHeaders, labelNames: string[]): Stamp {
  let labels: Labels | undefined;
  for (const name of labelNames) {
    const written = headers[labelHeader(name)];
    const value = written && labelValue(percentDecoded(String(written)));
    if (value) labels = { ...labels, [name]: value };
  }
  return { scope, labels };
}

/** Throws if any label in the request names another team. */
export function stamped(batch: Batch, scope: Labels | undefined): Batch {
  if (!scope) return batch;
  const events: Batch['events'] = new Map();
  for (const [id, own] of batch.events) {
    if (own.some((event) => contradicts(labelsIn(event), scope))) throw outOfScope('the request', scope);
    events.set(id, [{ source: 'note', kind: 'sender', scope }, ...own]);
  }
  if (batch.forward?.some(({ json }) => copyContradicts(json, scope))) throw outOfScope('the request', scope);
  return { ...batch, events, scope };
}

function labelsIn(event: Event): Labels | undefined {
  if (event.kind === 'run_registered') return { ...event.run.labels, ...event.run.tenant };
  return event.kind === 'sender' || event.kind === 'entry' ? event.labels : undefined;
}

/** A forwarded copy can have a label on any record. We wrote its JSON, so only an attribute can have this form. */
function copyContradicts(json: string, scope: Labels): boolean {
  return Object.entries(scope).some(([name, stringValue]) => {
    const values = json.split(`{"key":${JSON.stringify(name)},"value":`).slice(1);
    const own = JSON.stringify({ stringValue });
    return values.some((value) => !value.startsWith(own));
  });
}
