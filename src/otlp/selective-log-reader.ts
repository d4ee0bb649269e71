// The fast path for protobuf logs. It skips unwanted attributes, compares keys as bytes, and decodes a repeated string
// once. It knows only the layout that exporters write, and leaves any other to the plain decoder.
import protobuf from 'protobufjs';
import { eventNameOf, type FlatLog, millisecondsOf, type Scalar, scalarOf, type Values } from './flat.js';
import { MAX_VALUES, type Range } from './outline.js';
import { decodeAlone } from './protobuf-outline.js';
import { messageType } from './schema.js';
import type { KeyValue } from './types.js';

/** A tag is a field's number times 8, plus its wire type. */
const TAG = { time: 0x09, attribute: 0x32, key: 0x0a, value: 0x12, string: 0x0a, bool: 0x10, int: 0x18, double: 0x21 };
/** A length below this takes one byte. */
const ONE_BYTE = 128;
/** Several times the distinct strings in one session's batch. A power of two, so that a mask picks the slot. */
const STRING_SLOTS = 256;
/** Eight times the SDK's limit. Reading one record cannot yield, so a flood inside it must end early. */
const MAX_FIELDS = 1024;
const KEY_VALUE = messageType('KeyValue');

export interface WantedKeys<Key extends string> {
  names: ReadonlySet<Key>;
  byLength: { name: Key; bytes: Buffer }[][];
}

export function wantedKeys<Key extends string>(names: readonly Key[]): WantedKeys<Key> {
  const keys = names.map((name) => ({ name, bytes: Buffer.from(name) }));
  const byLength = Array.from({ length: ONE_BYTE }, (_, length) => keys.filter(({ bytes }) => bytes.length === length));
  return { names: new Set(names), byLength };
}

/** Buffer's own comparison is a native call, which costs more than these few bytes do. */
function sameBytes(a: Buffer, aStart: number, b: Buffer, bStart: number, length: number): boolean {
  for (let i = length - 1; i >= 0; i--) if (a[aStart + i] !== b[bStart + i]) return false;
  return true;
}

export class SelectiveLogReader<Key extends string> {
  private readonly reader: protobuf.Reader;
  /** The bytes of this record that took the slow path, where each byte may be a value. */
  private decodedBytes = 0;
  private readonly strings: ({ start: number; length: number; text: string } | undefined)[] = new Array(STRING_SLOTS);

  constructor(
    private readonly body: Buffer,
    private readonly wanted: WantedKeys<Key | 'event.name'>,
  ) {
    this.reader = protobuf.Reader.create(body);
  }

  /** Undefined for a record that is corrupt, is over the limits, or has its name or time in an unusual place. */
  read({ start, end }: Range): FlatLog<Key> | undefined {
    const { reader } = this;
    const values: Values<Key | 'event.name'> = {};
    let timeMs = 0;
    this.decodedBytes = 0;
    reader.pos = start;
    reader.len = end;
    try {
      for (let fields = 0; reader.pos < end; fields++) {
        if (fields === MAX_FIELDS || this.decodedBytes > MAX_VALUES) return undefined;
        const tag = reader.tag();
        if (tag === TAG.attribute) {
          const size = reader.size();
          const next = reader.pos + size;
          if (next > end) return undefined;
          this.readAttribute(values, next);
          reader.pos = next;
        } else if (tag === TAG.time) timeMs = millisecondsOf(reader.fixed32() + reader.fixed32() * 2 ** 32);
        else reader.skipType(tag & 7, 0, tag >>> 3);
      }
    } catch {
      return undefined;
    }
    const name = values['event.name'];
    return timeMs > 0 && name !== undefined ? { name: eventNameOf(name), timeMs, values } : undefined;
  }

  private readAttribute(values: Values<Key | 'event.name'>, end: number): void {
    const { body } = this;
    const start = this.reader.pos;
    const keyLength = body[start + 1] ?? ONE_BYTE;
    if (body[start] === TAG.key && keyLength < ONE_BYTE) {
      const key = this.wantedKey(start + 2, keyLength);
      if (key === undefined) return;
      const value = this.shortValue(start + 2 + keyLength, end);
      if (value !== undefined) {
        values[key] = value;
        return;
      }
    }
    this.decodedBytes += end - start;
    const { key, value } = decodeAlone<KeyValue>(KEY_VALUE, body.subarray(start, end)) ?? {};
    const scalar = scalarOf(value);
    if (scalar !== undefined && this.wanted.names.has(key as Key)) values[key as Key] = scalar;
  }

  private wantedKey(start: number, length: number): Key | 'event.name' | undefined {
    for (const { name, bytes } of this.wanted.byLength[length] ?? []) {
      if (sameBytes(bytes, 0, this.body, start, length)) return name;
    }
    return undefined;
  }

  /** Reads a value with one field that fills the rest of its attribute, and whose lengths each take one byte. */
  private shortValue(start: number, end: number): Scalar | undefined {
    const { body, reader } = this;
    const size = end - start - 2;
    if (size < 2 || size >= ONE_BYTE || body[start] !== TAG.value || body[start + 1] !== size) return undefined;
    const tag = body[start + 2];
    if (tag === TAG.string) return body[start + 3] === size - 2 ? this.stringAt(start + 4, size - 2) : undefined;
    reader.pos = start + 3;
    let value: Scalar | undefined;
    // Four bytes of a varint hold 28 bits, which need no 64-bit arithmetic.
    if (tag === TAG.int && size <= 5) value = reader.uint32();
    else if (tag === TAG.double) value = reader.double();
    else if (tag === TAG.bool) value = reader.bool();
    return reader.pos === end ? value : undefined;
  }

  private stringAt(start: number, length: number): string {
    const { body } = this;
    const slot = (length * 31 + (body[start + length - 1] ?? 0) * 7 + (body[start] ?? 0)) & (STRING_SLOTS - 1);
    const known = this.strings[slot];
    if (known?.length === length && sameBytes(body, known.start, body, start, length)) return known.text;
    const text = body.toString('utf8', start, start + length);
    this.strings[slot] = { start, length, text };
    return text;
  }
}
