import protobuf from 'protobufjs';
import type { ForwardItem } from '../model/outbox.js';
import type { Encoding } from '../otlp/encoding.js';
import { withBinaryIds } from '../otlp/json-form.js';
import { bytesOf } from '../otlp/outline.js';
import { Pace } from '../otlp/pace.js';
import { openRequest } from '../otlp/request.js';
import { LAYOUTS, RESOURCE, SCOPE } from '../otlp/schema.js';

/** The tags of the first and second field. Every level of every signal has a header, and then a list. */
const [FIRST, SECOND] = [0x0a, 0x12];

function encode(type: protobuf.Type, form: unknown): Uint8Array {
  return type.encode(type.fromObject(withBinaryIds(form) as object)).finish();
}

/** Converts a record at a time, because a whole batch would keep hooks waiting for tens of milliseconds. */
export async function forwardedProtobuf({ queue, json }: ForwardItem, pace: Pace): Promise<Uint8Array> {
  const body = Buffer.from(json);
  const writer = protobuf.Writer.create();
  const { resources, readResource, readScope } = await openRequest(queue, 'json', body, pace);
  const openLevel = (tag: number, header: Uint8Array) => writer.uint32(tag).fork().uint32(FIRST).bytes(header);
  for (const { resource, scopes } of resources) {
    openLevel(FIRST, encode(RESOURCE, readResource(resource)));
    for (const { scope, items } of scopes) {
      openLevel(SECOND, encode(SCOPE, readScope(scope)));
      for (const item of items) {
        if (!item) throw new Error('a forwarded record is damaged');
        writer.uint32(SECOND).bytes(encode(LAYOUTS[queue].item, JSON.parse(bytesOf(body, item).toString())));
        if (pace.isDue(item.end - item.start)) await pace.giveWay();
      }
      writer.ldelim();
    }
    writer.ldelim();
  }
  return writer.finish();
}

/** Joins export requests into one. Each is a single list, and protobuf lists join by concatenation. */
export async function forwardedRequest(items: ForwardItem[], encoding: Encoding): Promise<Uint8Array> {
  if (encoding === 'json') {
    const lists = items.map(({ json }) => json.slice(json.indexOf('[') + 1, json.lastIndexOf(']')));
    return Buffer.from(`${items[0]?.json.split('[', 1)}[${lists.filter((list) => list !== '').join(',')}]}`);
  }
  const pace = new Pace();
  const requests = [];
  for (const item of items) requests.push(await forwardedProtobuf(item, pace));
  return Buffer.concat(requests);
}

export interface ForwardedRecords {
  count: number;
  slice(from: number, to: number): string;
}

/** A damaged request counts as one record. */
export function recordsOf({ queue, json }: ForwardItem): ForwardedRecords {
  type Level = Record<string, Level[]>;
  const { resources, scopes, items } = LAYOUTS[queue];
  const listIn = (level: Level, name: string) => level[name] ?? [];
  try {
    const request: Level = JSON.parse(json);
    const all = listIn(request, resources).flatMap((resource) =>
      listIn(resource, scopes).flatMap((scope) => listIn(scope, items).map((item) => ({ resource, scope, item }))),
    );
    function slice(from: number, to: number): string {
      const groups = new Map<Level, { resource: Level; taken: Level[] }>();
      for (const { resource, scope, item } of all.slice(from, to)) {
        if (!groups.has(scope)) groups.set(scope, { resource, taken: [] });
        groups.get(scope)?.taken.push(item);
      }
      const list = Array.from(groups, ([scope, { resource, taken }]) => ({
        ...resource,
        [scopes]: [{ ...scope, [items]: taken }],
      }));
      return JSON.stringify({ [resources]: list });
    }
    if (all.length > 0) return { count: all.length, slice };
  } catch {}
  return { count: 1, slice: () => json };
}
