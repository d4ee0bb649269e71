// Helpers for zod. A message names the field and what it must be. It never quotes a value, which may be secret.

import { z } from 'zod';
import { BadInput } from '../model/errors.js';
import { DURATION_HINT, parseDurationMs } from '../model/time.js';

/** An unknown key is quoted only if it looks like a misspelt field. */
const FIELD_NAME = /^[a-z][A-Za-z_-]{0,31}$/;

/** Replaces all of zod's messages for a value with one. The hint is also the schema's `description`. */
export function mustBe<T>(hint: string, schema: z.ZodType<T>): z.ZodType<T> {
  const checked = z.unknown().transform((value, context) => {
    const result = schema.safeParse(value);
    if (!result.success) context.addIssue(value === undefined ? 'is required' : `must be ${hint}`);
    return result.data as T;
  });
  return checked.describe(hint);
}

/** A schema for what `read` does not turn into undefined. */
export const readBy = <T>(read: (value: unknown) => T | undefined) => z.unknown().transform(read).nonoptional();

const durationMs = z.union([z.string(), z.number()]).transform(parseDurationMs);
export const DURATION = mustBe(DURATION_HINT, durationMs.nonoptional());
export const NONZERO_DURATION = mustBe(`${DURATION_HINT}, and not zero`, DURATION.refine(Boolean));

/** An object that refuses unknown keys. The message of that issue is only the list of fields. */
export function only<Shape extends z.ZodRawShape>(shape: Shape, hint = 'a JSON object') {
  const fields = Object.keys(shape).join(', ');
  return z.strictObject(shape, { error: ({ code }) => (code === 'unrecognized_keys' ? fields : `must be ${hint}`) });
}

/** Such as "VITALS_TOKENS: entry 2: can must be…". `origin` names the whole value. */
export function describeIssue(issue: z.core.$ZodIssue, ...origin: string[]): string {
  const subject = [...origin, ...issue.path.map((key) => (typeof key === 'number' ? `entry ${key + 1}` : String(key)))];
  const message = issue.code === 'unrecognized_keys' ? `the only fields are ${issue.message}` : issue.message;
  return `${subject.join(': ') || 'the body'}${/^(must|is) /.test(message) ? '' : ':'} ${message}`;
}

/** Reads a request's body or query. Throws `BadInput`. */
export function readRequest<T>(schema: z.ZodType<T>, input: unknown): T {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const unknown = result.error.issues.find((issue) => issue.code === 'unrecognized_keys');
  const name = unknown?.keys.find((key) => FIELD_NAME.test(key)) ?? 'a field';
  if (unknown) throw new BadInput(`${name} is unknown; the fields are ${unknown.message}`);
  throw new BadInput(result.error.issues.map((issue) => describeIssue(issue)).join('; '));
}
