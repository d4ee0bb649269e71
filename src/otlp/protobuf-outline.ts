import protobuf from 'protobufjs';
import { BadInput } from '../model/errors.js';
import { tryOr } from '../model/json.js';
import { jsonForm } from './json-form.js';
import { undecodable } from './messages.js';
import {
  bytesOf,
  type Item,
  MAX_AROUND_BYTES,
  MAX_VALUES,
  type Outlining,
  oversizedHeader,
  PART_BYTES,
  type Range,
  type ResourceOutline,
  TooManyEntries,
} from './outline.js';
import { LAYOUTS, RESOURCE, SCOPE } from './schema.js';
import { METRIC_KINDS } from './types.js';

const DELIMITED = 2;
/** At every level of every signal, field 1 is the header and field 2 the list. In a metric's data, 1 is the points. */
const [FIELD_1, FIELD_2] = [0x0a, 0x12];
const METRIC_DATA = METRIC_KINDS.map((kind) => Number(LAYOUTS.metrics.item.fields[kind]?.id) * 8 + DELIMITED);
/** Claude Code cuts each text in a record to 61,440 characters. */
const MAX_DECODED_BYTES = 2 * 2 ** 20;

/** Stops counting past the limit. A packed list may have a value in each byte. */
function valuesIn(type: protobuf.Type, reader: protobuf.Reader, end: number): number {
  let values = 0;
  for (; reader.pos < end && values <= MAX_VALUES; values++) {
    const tag = reader.tag();
    const field = (tag & 7) === DELIMITED ? type.fieldsById[tag >>> 3] : undefined;
    const { pos } = reader;
    if (field?.resolvedType instanceof protobuf.Type) {
      const size = reader.size();
      values += valuesIn(field.resolvedType, reader, reader.pos + size);
    } else {
      reader.skipType(tag & 7, 0, tag >>> 3);
      if (field?.repeated) values += reader.pos - pos;
    }
  }
  return values;
}

/** Decoded objects can take a hundred times the memory of their bytes. */
function isDecodable(type: protobuf.Type, bytes: Buffer): boolean {
  if (bytes.length <= MAX_VALUES) return true;
  return bytes.length <= MAX_DECODED_BYTES && valuesIn(type, protobuf.Reader.create(bytes), bytes.length) <= MAX_VALUES;
}

/** Undefined if the message is corrupt or too large. */
export function decodeAlone<T extends object>(type: protobuf.Type, bytes: Buffer): T | undefined {
  return tryOr(() => (isDecodable(type, bytes) ? jsonForm<T>(type, type.decode(bytes)) : undefined));
}

/** `start` and `end` bound its content, and `from` is where its tag begins. */
interface ProtoField extends Range {
  tag: number;
  from: number;
}

export async function outlineProtobuf({ signal, body, pace, count }: Outlining): Promise<ResourceOutline[]> {
  const reader = protobuf.Reader.create(body);

  async function eachField({ start, end }: Range, take: (field: ProtoField) => void): Promise<void> {
    reader.pos = start;
    reader.len = end;
    while (reader.pos < end) {
      const from = reader.pos;
      const tag = reader.tag();
      const size = (tag & 7) === DELIMITED ? reader.size() : undefined;
      const content = reader.pos;
      if (size === undefined) reader.skipType(tag & 7, 0, tag >>> 3);
      else reader.skip(size);
      take({ tag, from, start: content, end: reader.pos });
      if (pace.isDue(0)) await pace.giveWay();
    }
  }

  /** Every level has a list, and all but the first a header. */
  async function level(range: Range, headerType?: protobuf.Type): Promise<{ header?: Range; list: Range[] }> {
    const list: Range[] = [];
    let header: Range | undefined;
    await eachField(range, ({ tag, start, end }) => {
      if (tag === (headerType ? FIELD_2 : FIELD_1)) {
        count();
        list.push({ start, end });
      } else if (tag === FIELD_1) header = { start, end };
    });
    if (headerType && header && !isDecodable(headerType, bytesOf(body, header)))
      throw oversizedHeader(MAX_DECODED_BYTES);
    if (pace.isDue(header ? header.end - header.start : 0)) await pace.giveWay();
    return { header, list };
  }

  /** Counts a metric's points, and cuts a long one between them. */
  async function partsOf(metric: Range): Promise<Item[]> {
    let data: ProtoField | undefined;
    await eachField(metric, (field) => {
      if (METRIC_DATA.includes(field.tag)) data = field;
    });
    if (!data) return [metric];
    const runs: Range[] = [];
    await eachField(data, ({ tag, from, end }) => {
      if (tag !== FIELD_1) return;
      count();
      const run = runs.at(-1);
      if (!run || end - run.start > PART_BYTES) runs.push({ start: from, end });
      else run.end = end;
    });
    if (runs.length < 2) return [metric];
    const { tag, from, start, end } = data;
    const outside = [body.subarray(metric.start, from), body.subarray(end, metric.end)];
    const beside = [body.subarray(start, runs[0]?.start), body.subarray(runs.at(-1)?.end, end)];
    if ([...outside, ...beside].reduce((sum, { length }) => sum + length, 0) > MAX_AROUND_BYTES) return [metric];
    const after = Buffer.concat(beside);
    return runs.map((run) => {
      const size = run.end - run.start + after.length;
      const opening = protobuf.Writer.create().uint32(tag).uint32(size);
      return { ...run, around: [Buffer.concat([...outside, opening.finish()]), after] };
    });
  }

  async function metricsIn(ranges: Range[]): Promise<(Item | undefined)[]> {
    const items: (Item | undefined)[] = [];
    for (const range of ranges) {
      try {
        items.push(...(await partsOf(range)));
      } catch (error) {
        if (error instanceof TooManyEntries) throw error;
        items.push(undefined);
      }
    }
    return items;
  }

  try {
    const resources: ResourceOutline[] = [];
    for (const resourceRange of (await level({ start: 0, end: body.length })).list) {
      const { header: resource, list: scopeRanges } = await level(resourceRange, RESOURCE);
      const scopes: ResourceOutline['scopes'] = [];
      for (const scopeRange of scopeRanges) {
        const { header: scope, list } = await level(scopeRange, SCOPE);
        scopes.push({ scope, items: signal === 'metrics' ? await metricsIn(list) : list });
      }
      resources.push({ resource, scopes });
    }
    return resources;
  } catch (error) {
    throw error instanceof BadInput ? error : undecodable('protobuf');
  }
}
