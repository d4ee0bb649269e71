// Senders choose some attributes' values, so each has a cap. Past it the value is `other`, so totals stay right.
import { dropped, type MetricSpec, type Recorder } from '../model/catalogue.js';
import type { Attributes } from '../model/outbox.js';

export type Write = (value: number, attributes?: Attributes) => void;

/** Room for every current model, the built-in tools twice over, and months of Claude Code's releases. */
const MAX_NAMES: Record<string, number> = { model: 20, tool: 100, version: 100 };
/** Under the SDK's limit of 2,000, past which it drops every attribute. Each histogram series is a dozen series. */
const MAX_LABELLED = { counter: 1500, histogram: 250 };

function hasRoom(cap: number): (key: unknown) => boolean {
  const seen = new Set<unknown>();
  return (key) => (seen.size < cap ? seen.add(key) : seen).has(key);
}

function capName(write: Write, attribute: string, cap: number, record: Recorder): Write {
  const admits = hasRoom(cap);
  return (value, attributes = {}) => {
    if (admits(attributes[attribute])) return write(value, attributes);
    record(dropped(`${attribute}_name`));
    write(value, { ...attributes, [attribute]: 'other' });
  };
}

/** Also drops a label that is no longer configured, which a stored session may still have. */
function capLabels(write: Write, spec: MetricSpec, labelNames: readonly string[], record: Recorder): Write {
  const admits = hasRoom(spec.type === 'histogram' ? MAX_LABELLED.histogram : MAX_LABELLED.counter);
  const names = [...labelNames, ...spec.attributes];
  const others = Object.fromEntries(labelNames.map((name) => [name, 'other']));
  return (value, given = {}) => {
    const pick = (from: readonly string[]) =>
      Object.fromEntries(from.filter((name) => given[name] !== undefined).map((name) => [name, given[name]]));
    if (admits(names.map((name) => given[name]).join('\n'))) return write(value, pick(names) as Attributes);
    record(dropped('labelled_series'));
    write(value, { ...others, ...pick(spec.attributes) } as Attributes);
  };
}

export function withCaps(write: Write, spec: MetricSpec, labelNames: readonly string[], record: Recorder): Write {
  let capped = spec.labelled ? capLabels(write, spec, labelNames, record) : write;
  for (const attribute of spec.attributes) {
    const cap = MAX_NAMES[attribute];
    if (cap) capped = capName(capped, attribute, cap, record);
  }
  return capped;
}
