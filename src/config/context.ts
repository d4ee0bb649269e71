// Reads a context from a request, a flag or the environment.

import { unescape as percentDecoded } from 'node:querystring';
import { z } from 'zod';
import { CI_URL, CONTEXT_KEYS, type Context } from '../model/context.js';
import { isObject, tryOr } from '../model/json.js';
import { LABEL_NAME } from '../model/labels.js';
import { listIn } from './lists.js';

/** A context is on each of its session's spans. */
const MAX_KEYS = 16;
const MAX_LENGTH = 256;
const ONE_LINE = new RegExp(`^[^\\p{Cc}\\p{Zl}\\p{Zp}]{1,${MAX_LENGTH}}$`, 'u');

/** Pages and messages link to it. */
function isLink(text: string): boolean {
  const url = tryOr(() => new URL(text));
  return !!url && /^https?:$/.test(url.protocol) && !url.username && !url.password && !/\s/.test(text);
}

/** The message never quotes a value, or a key that is no name. */
function faultOfContext(key: string, value: unknown): string | undefined {
  if (!LABEL_NAME.test(key))
    return 'must have keys of 1 to 64 letters, digits, dots and underscores, starting with a letter';
  if (typeof value !== 'string' || !ONE_LINE.test(value))
    return `${key} must be one line of 1 to ${MAX_LENGTH} characters`;
  return key === CI_URL && !isLink(value) ? `${key} must be an http or https URL with no password` : undefined;
}

export const CONTEXT = z
  .custom<Context>(
    (given) => isObject(given) && Object.keys(given).length <= MAX_KEYS,
    `must be an object of at most ${MAX_KEYS} keys`,
  )
  .superRefine((given, issues) => {
    for (const [key, value] of Object.entries(given)) {
      const fault = faultOfContext(key, value);
      if (fault) issues.addIssue(fault);
    }
  });

/** What nobody typed as a context is left out if it does not fit. */
export function fitting(found: Record<string, string | undefined>): Context {
  return Object.fromEntries(Object.entries(found).filter(([key, value]) => !faultOfContext(key, value))) as Context;
}

export function resourceContext({ OTEL_RESOURCE_ATTRIBUTES = '' }: NodeJS.ProcessEnv): Context {
  const pairs = listIn(OTEL_RESOURCE_ATTRIBUTES).map((pair) =>
    pair.split(/\s*=\s*(.*)/s, 2).map((part) => percentDecoded(part)),
  );
  return fitting(Object.fromEntries(pairs.filter(([key = '']) => CONTEXT_KEYS.includes(key))));
}
