// A hook carries whole files, and the rules only need to know whether two are equal. Parsing them would copy them five
// times and delay every other hook. So a long value is replaced by its digest first.

import { createHash } from 'node:crypto';
import type { FastifyRequest } from 'fastify';
import { JsonCursor, parseJsonText } from '../otlp/json-cursor.js';
import type { Range } from '../otlp/outline.js';
import { Pace } from '../otlp/pace.js';
import { payloadOf, readBody } from './body.js';
import { createBudget, MIB, SMALL_BYTES } from './budget.js';
import { Refusal } from './refusal.js';

/** We read the hook's own fields, and those of its tool's input. */
const OPENED_LEVELS = 2;
/** The limits for one object. A real hook has a dozen fields, of which two can be long. */
const MAX_FIELDS = 256;
const MAX_KEPT_BYTES = MIB;
const UTF8 = new TextDecoder();

/** A `__proto__` key stays ordinary data, as `JSON.parse` leaves it. */
export function parseJson(body: Buffer): unknown {
  return parseJsonText(UTF8.decode(body));
}

/** A value's replacement depends only on that value, so the same input gives the same digest in any hook. */
export async function abridgeJson(body: Buffer): Promise<Buffer> {
  const pace = new Pace();
  const cursor = new JsonCursor(body, pace);

  async function digestOf({ start, end }: Range): Promise<string> {
    const hash = createHash('sha256');
    for (let at = start; at < end; at += SMALL_BYTES) {
      hash.update(body.subarray(at, Math.min(at + SMALL_BYTES, end)));
      if (pace.isDue()) await pace.giveWay();
    }
    return hash.digest('hex');
  }

  /** Undefined if the object is over the limits. */
  async function abridgeObject(level: number): Promise<Buffer | undefined> {
    const pieces: Buffer[] = [];
    let bytes = 0;
    const fits = () => pieces.length <= 2 * MAX_FIELDS && bytes <= MAX_KEPT_BYTES;
    await cursor.members(async (key) => {
      if (!fits()) return cursor.skip();
      const value = await abridgeValue(level + 1);
      bytes += value.length;
      return pieces.push(Buffer.from(`${pieces.length > 0 ? ',' : ''}${JSON.stringify(key)}:`), value);
    });
    return fits() ? Buffer.concat([Buffer.from('{'), ...pieces, Buffer.from('}')]) : undefined;
  }

  async function abridgeValue(level: number): Promise<Buffer> {
    const kind = await cursor.kind();
    const { at: start } = cursor;
    const opened = kind === 'object' && level < OPENED_LEVELS ? await abridgeObject(level) : void (await cursor.skip());
    const { at: end } = cursor;
    if (end - start <= SMALL_BYTES) return body.subarray(start, end);
    if (opened && opened.length <= SMALL_BYTES) return opened;
    // An object cannot pass for an id or a name. A list stays a list, so that tasks do not read as absent.
    const digest = `{"digest":"${await digestOf({ start, end })}"}`;
    return Buffer.from(kind === 'list' ? `[${digest}]` : digest);
  }

  const abridged = (await cursor.kind()) === 'object' ? await abridgeObject(0) : await abridgeValue(0);
  await cursor.end();
  if (abridged) return abridged;
  const limit = `${MAX_FIELDS} fields, or over ${MAX_KEPT_BYTES / MIB} MiB in those that are up to ${SMALL_BYTES / 1024} KiB`;
  throw new Refusal('too_large', `the body holds over ${limit}`);
}

const takeLease = createBudget(0, 'the small bodies in flight');

export async function readJson({ raw, headers }: FastifyRequest): Promise<unknown> {
  const lease = takeLease();
  return parseJson(await readBody(payloadOf(raw, headers, ['json']), MAX_RUN_BYTES, lease).finally(lease.release));
}

/** A job that names a thousand sessions is under 48 KiB. */
export const MAX_RUN_BYTES = 64 * 1024;
