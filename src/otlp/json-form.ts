// Converts both encodings to one form. Only declared fields survive, each with its declared type. So text cannot hide
// in a timestamp or an unknown field, and a field of the wrong type is dropped alone.

import protobuf from 'protobufjs';
import { BadInput } from '../model/errors.js';
import { isObject } from '../model/json.js';

/** The only bytes that we declare are ids, each of a fixed size. */
const ID_SHAPES: Record<string, RegExp> = {
  traceId: /^[0-9a-f]{32}$/,
  spanId: /^[0-9a-f]{16}$/,
  parentSpanId: /^[0-9a-f]{16}$/,
};
/**
 * Eight times the SDK's limit. The list is searched again for each item under it, so a longer one would multiply the
 * work.
 */
const MAX_ATTRIBUTES = 1024;
const INTEGER = /^-?\d{1,20}$/;
const NOT_FINITE = ['NaN', 'Infinity', '-Infinity'];

function idOf(name: string, value: unknown): string | undefined {
  const hex = Buffer.isBuffer(value) ? value.toString('hex') : value;
  return typeof hex === 'string' && ID_SHAPES[name]?.test(hex.toLowerCase()) ? hex.toLowerCase() : undefined;
}

function doubleOf(value: unknown): number | string | undefined {
  if (typeof value !== 'number' && typeof value !== 'string') return undefined;
  if (value !== '' && Number.isFinite(Number(value))) return Number(value);
  return NOT_FINITE.find((name) => name === String(value));
}

function integerOf(value: unknown): string | undefined {
  const written = typeof value === 'number' || value instanceof protobuf.util.Long ? String(value) : value;
  return typeof written === 'string' && INTEGER.test(written) ? written : undefined;
}

function fieldOf(field: protobuf.Field, value: unknown): unknown {
  if (field.resolvedType instanceof protobuf.Type) return jsonForm(field.resolvedType, value);
  if (field.type === 'string') return typeof value === 'string' ? value : undefined;
  if (field.type === 'bool') return typeof value === 'boolean' ? value : undefined;
  if (field.type === 'double') return doubleOf(value);
  if (field.bytes) return idOf(field.name, value);
  const integer = integerOf(value);
  return field.long || integer === undefined ? integer : Number(integer);
}

/** Takes parsed JSON or a message that protobufjs decoded. Throws BadInput for too many attributes. */
export function jsonForm<T extends object>(type: protobuf.Type, message: unknown): T | undefined {
  if (!isObject(message)) return undefined;
  const form: Record<string, unknown> = {};
  let chosen = false;
  for (const field of type.fieldsArray) {
    const { name } = field;
    // Backends refuse a message that sets two members of its oneof.
    if (!Object.hasOwn(message, name) || (field.partOf && chosen)) continue;
    const value = message[name];
    if (!field.repeated) {
      const single = fieldOf(field, value);
      if (single === undefined) continue;
      form[name] = single;
      chosen ||= field.partOf !== null;
    } else if (Array.isArray(value) && value.length > 0) {
      if (name === 'attributes' && value.length > MAX_ATTRIBUTES) {
        throw new BadInput(`a resource, scope or record holds over ${MAX_ATTRIBUTES} attributes`);
      }
      form[name] = value.map((each) => fieldOf(field, each)).filter((each) => each !== undefined);
    }
  }
  return form as T;
}

/** protobufjs would read a hex id as base64, so ids become bytes before encoding. */
export function withBinaryIds(form: unknown): unknown {
  if (Array.isArray(form)) return form.map(withBinaryIds);
  if (!isObject(form)) return form;
  const binary = (name: string, value: unknown) =>
    name in ID_SHAPES && typeof value === 'string' ? Buffer.from(value, 'hex') : withBinaryIds(value);
  return Object.fromEntries(Object.entries(form).map(([name, value]) => [name, binary(name, value)]));
}
