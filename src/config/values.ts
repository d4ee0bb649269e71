// The kinds of value that a setting or a flag can have. Every source, even YAML, gives scalars as text.

import { isIP } from 'node:net';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { z } from 'zod';
import { UserError } from '../model/errors.js';
import { parseOr } from '../model/json.js';
import { fitsInPath, inPrometheus, LABEL_NAME, type Labels, RESERVED_LABELS } from '../model/labels.js';
import { DURATION_HINT, parseDurationMs } from '../model/time.js';
import { parseAddress, parseBaseUrl } from './address.js';
import { mustBe } from './fields.js';
import { listIn } from './lists.js';

/** Short enough for a metric label on every backend. */
const MAX_TEXT_LENGTH = 128;

const trimmed = z.string().trim();
const decimal = trimmed.regex(/^\d{0,9}\.?\d{1,9}$/).transform(Number);
const digits = trimmed.regex(/^\d{1,9}$/).transform(Number);

/** `parse` returns undefined for text that does not fit. */
export function scalar<T>(hint: string, parse: (text: string) => T | undefined) {
  return mustBe(hint, trimmed.transform(parse).nonoptional());
}

export const matching = (pattern: RegExp, hint: string) => mustBe(hint, trimmed.regex(pattern));

export function whole(min: number, max = Infinity) {
  const range = max === Infinity ? `of at least ${min}` : `from ${min} to ${max}`;
  return mustBe(`a whole number ${range}`, digits.pipe(z.number().min(min).max(max)));
}

export function oneOf<const T extends string>(choices: readonly T[]) {
  return mustBe<T>(`one of ${choices.join(', ')}`, trimmed.toLowerCase().pipe(z.enum(choices)));
}

/** Text with only commas is refused. A template leaves that when its secrets are missing. */
const commaList = trimmed.regex(/^$|[^\s,]/).transform(listIn);

export function listOf<T>(item: z.ZodType<T>, maxItems = Infinity) {
  const hint = `a comma-separated list${maxItems < Infinity ? ` of at most ${maxItems}` : ''}, each ${item.description}`;
  const list = z.union([commaList, z.array(z.unknown())]).pipe(z.array(item).max(maxItems));
  const distinct = list.transform((items) => [...new Set(items)]);
  return mustBe(hint, distinct);
}

export function notEmpty<T extends object>(kind: z.ZodType<T>) {
  const hint = kind.description ?? '';
  return kind.refine((value) => Object.keys(value).length > 0, `must be ${hint}`).describe(hint);
}

/** A structure, which outside the settings file is written as JSON. */
export function json<T>(hint: string, schema: z.ZodType<T>) {
  const parse = (value: unknown) => (typeof value === 'string' ? parseOr(value.trim() || '[]') : value);
  return mustBe(hint, z.preprocess(parse, schema));
}

export const dollars = mustBe('an amount above 0, such as 5 or 0.50', decimal.pipe(z.number().positive()));
export const ratio = mustBe('a number from 0 to 1, such as 0.5', decimal.pipe(z.number().max(1)));
const TRUTH = { truthy: ['true', 'yes', 'on', '1'], falsy: ['false', 'no', 'off', '0'] };
export const boolean = mustBe('true or false', trimmed.pipe(z.stringbool(TRUTH)));
export const duration = scalar(DURATION_HINT, parseDurationMs);
export const positiveDuration = scalar(`${DURATION_HINT} and above 0`, (text) => parseDurationMs(text) || undefined);
/** A bare number, or `6m` for six months, would read as seconds or minutes and empty the history. */
export const retention = scalar('a number of days or hours, such as 90d or 36h, of at most 366d, or 0', (text) =>
  /^(0|(\d+(\.\d+)? ?[dh] ?)+)$/.test(text) ? parseDurationMs(text) : undefined,
);
export const path = scalar('a path', (text) => resolve(text.replace(/^~(?=$|[/\\])/, homedir)));
export const token = matching(/^[\x21-\x2b\x2d-\x7e]+$/, 'printable ASCII with no space or comma');
export const claudeVersion = matching(/^\d+\.\d+\.\d+$/, 'a version such as 2.1.358');
export const baseUrl = scalar('a URL such as https://vitals.example.com, with no password or query', parseBaseUrl);
export const address = scalar('HOST:PORT, such as 127.0.0.1:4318 or [::1]:4318', parseAddress);
export const addressOrOff = scalar('HOST:PORT, such as 127.0.0.1:4317, or off', (text) =>
  text.toLowerCase() === 'off' ? ('off' as const) : parseAddress(text),
);

const ONE_LINE = new RegExp(`^\\P{Cc}{1,${MAX_TEXT_LENGTH}}$`, 'u');
export const shortText = matching(ONE_LINE, `one line of at most ${MAX_TEXT_LENGTH} characters`);

export const workloadName = mustBe(`${shortText.description}, other than . and ..`, shortText.refine(fitsInPath));

export const subnet = scalar('an IP address or a range such as 10.0.0.0/8', (text) => {
  const [, network = '', length] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(text) ?? [];
  const [family, bits] = isIP(network) === 6 ? (['ipv6', 128] as const) : (['ipv4', 32] as const);
  const prefix = Number(length ?? bits);
  return isIP(network) !== 0 && prefix <= bits ? { network, prefix, family } : undefined;
});

export const labelName = mustBe(
  `a name of letters, digits, dots and underscores that is no field's: not ${RESERVED_LABELS.join(', ')}`,
  trimmed.regex(LABEL_NAME).refine((name) => !RESERVED_LABELS.includes(inPrometheus(name))),
);

function labelPairs(value: unknown): unknown[] {
  return typeof value === 'string'
    ? listIn(value).map((pair) => pair.split(/\s*=(.*)/s, 2))
    : Object.entries(Object(value));
}

export const labels = mustBe<Labels>(
  `NAME=VALUE pairs such as workload=nightly,team=docs, each value ${shortText.description}, and no workload named . or ..`,
  z
    .preprocess(labelPairs, z.array(z.tuple([labelName, shortText])))
    .transform(Object.fromEntries)
    .refine(({ workload }) => fitsInPath(workload)),
);

/** For scalars from JSON or from a program. */
export const asText = (value: unknown) => (typeof value === 'object' || value === undefined ? value : String(value));

export function read<T>(origin: string, kind: z.ZodType<T>, text: string | undefined): T | undefined {
  const result = kind.optional().safeParse(text);
  if (!result.success) throw new UserError(`${origin} must be ${kind.description}`);
  return result.data;
}
