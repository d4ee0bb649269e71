// Reads the query of a route that lists. An unknown filter is refused: if ignored, it would match everything.

import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { mustBe, readBy, readRequest } from '../config/fields.js';
import type { Settings } from '../config/schema.js';
import { BadInput } from '../model/errors.js';
import { contradicts, type Labels } from '../model/labels.js';
import { RESULTS } from '../model/runs.js';
import { SIGNALS, STATES } from '../model/states.js';
import { parseDurationMs, parseIsoTime } from '../model/time.js';
import { outOfScope } from './refusal.js';

const DEFAULT_PAGE = 200;
/** A page is built in one turn of the event loop, and hooks wait for it. */
const MAX_PAGE = 1000;

export const once = z
  .string('is given twice')
  .refine((text) => !text.includes('\0'), 'must not hold a NUL')
  .transform((text) => text || undefined)
  .optional();
const parameter = <T>(hint: string, schema: z.ZodType<T>) =>
  (once as z.ZodType).pipe(mustBe(hint, schema).optional()).optional();

const stateList = z.preprocess((text) => String(text).split(','), z.array(z.enum(STATES)));
const states = z.preprocess(String, parameter(`a comma-separated list of ${STATES.join(', ')}`, stateList));
const time = parameter(
  'a date such as 2026-03-01, an ISO time with its zone, or a time ago such as 7d',
  readBy(timeOf),
);
const limit = parameter(`a whole number from 1 to ${MAX_PAGE}`, z.coerce.number().int().min(1).max(MAX_PAGE));

export const PAGING = { limit: limit.transform((given) => given ?? DEFAULT_PAGE), cursor: once };
const HASH = parameter('32 hex digits', z.string().regex(/^[\da-f]{32}(-\d+)?$/));
export const OF_RUNS = {
  ...{ since: time, until: time, job: HASH, session: HASH },
  ...{ reason: once, repository: once, version: once, model: once, tool: once },
  result: parameter(`one of ${RESULTS.join(', ')}`, z.enum(RESULTS)),
  signal: parameter(`one of ${SIGNALS.join(', ')}`, z.enum(SIGNALS)),
};

/** A reply quotes only what could be a label's name. */
const quoted = (name: unknown) => (/^[a-z][\w.-]{0,63}$/i.test(`${name}`) ? `"${name}"` : 'a name in the query');

export function oneNameOf(names: string[]) {
  const error = ({ input }: { input: unknown }) => `must be one of ${names.join(', ')}, and ${quoted(input)} is not`;
  return once.refine((name) => !name || names.includes(name), { error });
}

/** `own` are the route's parameters beside `state`, `owner` and the labels. */
export function createQueryReader<Own extends z.ZodRawShape>({ label_names }: Settings, own: Own) {
  const allowed = [...Object.keys(own), 'state', 'owner', ...label_names];
  const ownSchema = z.object(own);
  const commonSchema = z.object({ state: states.optional(), owner: once });
  const labelSchema = z.object(Object.fromEntries(label_names.map((name) => [name, once])));

  return ({ query, holder }: FastifyRequest) => {
    const unknown = Object.keys(Object(query)).find((name) => !allowed.includes(name));
    const advice = `is neither a parameter nor a label that is kept; use ${allowed.join(', ')}`;
    if (unknown !== undefined) throw new BadInput(`${quoted(unknown)} ${advice}`);
    const { state, owner } = readRequest(commonSchema, query);
    const given = Object.entries(readRequest(labelSchema, query)).filter(([, value]) => value);
    const labels = Object.fromEntries(given) as Labels;
    if (holder.labels && contradicts(labels, holder.labels)) throw outOfScope('the query', holder.labels);
    return {
      ...readRequest(ownSchema, query),
      states: state,
      whose: { owner, labels: { ...labels, ...holder.labels } },
    };
  };
}

function timeOf(written: unknown): number | undefined {
  // In a URL, the plus of a zone becomes a space.
  const text = String(written).replace(/ (?=\d\d:?\d\d$)/, '+');
  // A bare number is more likely a year or a Unix time than a number of seconds ago.
  const agoMs = /[a-z]$/.test(text) ? parseDurationMs(text) : undefined;
  if (agoMs !== undefined) return Date.now() - agoMs;
  // Date.parse would take 30 February for a day in March.
  if (!z.iso.date().safeParse(text.slice(0, 10)).success) return undefined;
  return parseIsoTime(text.length === 10 ? `${text}T00:00Z` : text);
}
