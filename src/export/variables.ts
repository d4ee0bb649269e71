// The SDK ignores a value that it cannot read, and exports without it. Here such a value stops the start.

import { readFileSync } from 'node:fs';
import { parseKeyPairsIntoRecord } from '@opentelemetry/core';
import type { z } from 'zod';
import * as is from '../config/values.js';
import { tryOr } from '../model/json.js';

export type Env = Record<string, string | undefined>;

/** The longest delay that a timer takes. Past it, Node fires at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** The specification treats an empty value as unset. */
export const isSet = (env: Env, name: string) => Boolean(env[name]?.trim());

export function read<T>(env: Env, kind: z.ZodType<T>, name: string): T | undefined {
  return isSet(env, name) ? is.read(name, kind, env[name]) : undefined;
}

export const flag = is.oneOf(['true', 'false']);

export const milliseconds = is.scalar(`a whole number of milliseconds from 1 to ${MAX_TIMER_MS}`, (text) => {
  const ms = Number(text);
  return Number.isInteger(ms) && ms > 0 && ms <= MAX_TIMER_MS ? ms : undefined;
});

export const pairs = is.scalar('key=value pairs with commas between them, and with a literal % as %25', (text) => {
  // To the SDK a semicolon ends the value.
  const entries = text.replaceAll(';', '%3B').split(',');
  const given = entries.filter((entry) => !/^([^=]+=)?\s*$/.test(entry));
  const parsed = given.flatMap((entry) => Object.entries(parseKeyPairsIntoRecord(entry)));
  return parsed.length === given.length ? parsed : undefined;
});

export const pemFile = is.scalar('the path of a PEM file that can be read', (path) => {
  const pem = tryOr(() => readFileSync(path));
  return pem?.includes('-----BEGIN ') ? pem : undefined;
});

/** Runs `construct` with another `process.env`, because the SDK reads its variables only from there. */
export function withEnv<T>(env: Env, construct: () => T): T {
  const real = process.env;
  process.env = env;
  try {
    return construct();
  } finally {
    process.env = real;
  }
}
