// A real normalizer with a fixed key, and builders for what Claude Code sends it.
import { readdirSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { createForwarding } from '#dist/forward/forwarder.js';
import { createHasher } from '#dist/normalize/hasher.js';
import { createNormalizer } from '#dist/normalize/normalizer.js';
import { encodeRequest } from './encode-request.js';

export const ENCODINGS = ['json', 'protobuf'];
export const SIGNALS = ['logs', 'metrics', 'traces'];
export const SESSION = '5b0f8e0c-3c56-4f0e-9d3b-7a41c2e6d901';
export const NANOS = '1798218139499000000';
export const hasher = createHasher(Buffer.from('a key for tests'));

const RECORDINGS = new URL('../recordings/', import.meta.url);

/** Without the keys whose value is undefined. */
export const plain = (value) => JSON.parse(JSON.stringify(value));
export const eventsOf = (batch) => plain([...batch.events.values()].flat());
export const withoutNotes = (batch) => eventsOf(batch).filter(({ source }) => source !== 'note');

export function bodyOf(signal, encoding, request) {
  return encoding === 'json' ? Buffer.from(JSON.stringify(request)) : encodeRequest(signal, request);
}

/** `drops` counts by what was dropped. `send` encodes a request that is in OTLP's JSON form. */
export function testNormalizer(forward = {}) {
  const drops = {};
  const options = {
    hasher,
    record: ({ attributes: { what }, value }) => {
      drops[what] = (drops[what] ?? 0) + value;
    },
    labelNames: ['workload', 'team'],
  };
  const forwarderFor = createForwarding({ ...options, signals: [], identity: 'drop', attributes: [], ...forward });
  const normalizer = createNormalizer({ ...options, forwarderFor });
  const send = (signal, request, encoding = 'protobuf') =>
    normalizer.otlp(signal, encoding, bodyOf(signal, encoding, request));
  return { ...normalizer, drops, send };
}

function anyValue(value) {
  if (typeof value === 'object') return value;
  if (typeof value === 'string') return { stringValue: value };
  if (typeof value === 'boolean') return { boolValue: value };
  return Number.isSafeInteger(value)
    ? { intValue: value }
    : { doubleValue: Number.isFinite(value) ? value : String(value) };
}

export function attributes(values) {
  const entries = Object.entries(values).filter(([, value]) => value !== undefined);
  return entries.map(([key, value]) => ({ key, value: anyValue(value) }));
}

export const attributesOf = (owner) =>
  Object.fromEntries((owner.attributes ?? []).map(({ key, value }) => [key, Object.values(value)[0]]));

const LISTS = { logs: ['Logs', 'logRecords'], metrics: ['Metrics', 'metrics'], traces: ['Spans', 'spans'] };

/** Each group is `{ items, resource?, scope? }`, and is Claude Code's unless it says otherwise. */
export function requestOf(signal, ...groups) {
  const [kind, list] = LISTS[signal];
  return {
    [`resource${kind}`]: groups.map(({ items, resource, scope = { name: 'com.anthropic.claude_code' } }) => ({
      resource: { attributes: attributes({ 'service.name': 'claude-code', ...resource }) },
      [`scope${kind}`]: [{ scope, [list]: items }],
    })),
  };
}

export function itemsOf(signal, request) {
  const [kind, list] = LISTS[signal];
  return request[`resource${kind}`].flatMap((group) => group[`scope${kind}`]).flatMap((scope) => scope[list]);
}

export const forwardedItems = (signal, parts) => parts.flatMap(({ json }) => itemsOf(signal, JSON.parse(json)));

export const logs = (...items) => requestOf('logs', { items });
export const metrics = (...items) => requestOf('metrics', { items });

export function logRecord(name, values = {}) {
  return {
    timeUnixNano: NANOS,
    body: { stringValue: `claude_code.${name}` },
    attributes: attributes({ 'session.id': SESSION, 'event.name': name, ...values }),
  };
}

export function point(value, values = {}) {
  return {
    startTimeUnixNano: NANOS,
    timeUnixNano: NANOS,
    asDouble: value,
    attributes: attributes({ 'session.id': SESSION, ...values }),
  };
}

export function sum(name, dataPoints, aggregationTemporality = 1) {
  return { name: `claude_code.${name}`, unit: 'USD', sum: { dataPoints, aggregationTemporality, isMonotonic: true } };
}

export const hookOf = (name, fields = {}) => ({ session_id: SESSION, hook_event_name: name, ...fields });

/** The requests of one recording or of all, as `{ route, json?, encoding, body }`, where `route` is hooks or a signal. */
export function recordedRequests(name) {
  const files = name ? [`${name}.jsonl`] : readdirSync(RECORDINGS).filter((file) => file.endsWith('.jsonl'));
  const lines = files.flatMap((file) => readFileSync(new URL(file, RECORDINGS), 'utf8').trim().split('\n'));
  return lines
    .map((line) => JSON.parse(line))
    .filter(({ path }) => path)
    .map(({ path, json, base64, headers }) => {
      const sent = json ? Buffer.from(JSON.stringify(json)) : Buffer.from(base64, 'base64');
      const body = headers['content-encoding'] === 'gzip' ? gunzipSync(sent) : sent;
      const isJson = headers['content-type'].includes('json');
      const route = path.slice('/v1/'.length);
      return { route, json: isJson ? JSON.parse(body) : undefined, encoding: isJson ? 'json' : 'protobuf', body };
    });
}
