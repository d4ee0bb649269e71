// The kinds of value that a setting can have. Scalars arrive as text, from YAML too, so all three sources read alike.

import { isIP } from 'node:net';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { DURATION_HINT, parseDurationMs } from '../model/duration.js';
import { BadInput } from '../model/errors.js';
import type { Labels } from '../model/events.js';
import { inPrometheus, RESERVED_LABELS } from '../model/labels.js';
import { MAX_WORKLOADS, readSchedule, type Schedule } from '../model/schedule.js';
import { parseAddress } from './address.js';

export interface Kind<T> {
  /** Completes "must be …". An error says this and never what was found, because the value may be a secret. */
  hint: string;
  /** Returns undefined for a value that is not of this kind, or throws `BadInput` to say which part is wrong. */
  parse(value: unknown): T | undefined;
}

/** Short enough for a metric label on every backend. */
const MAX_TEXT_LENGTH = 128;
const TRUTH = new Map([
  ...['true', 'yes', 'on', '1'].map((word) => [word, true] as const),
  ...['false', 'no', 'off', '0'].map((word) => [word, false] as const),
]);

export function scalar<T>(hint: string, parse: (text: string) => T | undefined): Kind<T> {
  return { hint, parse: (value) => (typeof value === 'string' ? parse(value.trim()) : undefined) };
}

export function matching(pattern: RegExp, hint: string): Kind<string> {
  return scalar(hint, (text) => (pattern.test(text) ? text : undefined));
}

function numeric(pattern: RegExp, hint: string, holds: (value: number) => boolean): Kind<number> {
  return scalar(hint, (text) => (pattern.test(text) && holds(Number(text)) ? Number(text) : undefined));
}

export function whole(min: number, max?: number): Kind<number> {
  const hint = `a whole number ${max === undefined ? `of at least ${min}` : `from ${min} to ${max}`}`;
  return numeric(/^\d{1,9}$/, hint, (value) => value >= min && value <= (max ?? value));
}

export function oneOf<const T extends string>(choices: readonly T[]): Kind<T> {
  return scalar(`one of ${choices.join(', ')}`, (text) => choices.find((choice) => choice === text.toLowerCase()));
}

const splitList = (text: string) => text.split(',').flatMap((item) => item.trim() || []);

export function listOf<T>(item: Kind<T>, maxItems?: number): Kind<T[]> {
  return {
    hint: `a comma-separated list${maxItems ? ` of at most ${maxItems}` : ''}, each ${item.hint}`,
    parse(value) {
      const written = typeof value === 'string' ? splitList(value) : value;
      if (!Array.isArray(written) || written.length > (maxItems ?? written.length)) return undefined;
      // Commas alone are what a template leaves when its secrets are missing.
      if (written.length === 0 && String(value).includes(',')) return undefined;
      const items = [...new Set(written.map(item.parse))];
      return items.every((parsed) => parsed !== undefined) ? items : undefined;
    },
  };
}

const DECIMAL = /^\d{0,9}\.?\d{1,9}$/;
export const dollars = numeric(DECIMAL, 'an amount above 0, such as 5 or 0.50', (value) => value > 0);
export const ratio = numeric(DECIMAL, 'a number from 0 to 1, such as 0.5', (value) => value <= 1);
export const boolean = scalar('true or false', (text) => TRUTH.get(text.toLowerCase()));
export const duration = scalar(DURATION_HINT, parseDurationMs);
export const positiveDuration = scalar(`${DURATION_HINT} and above 0`, (text) => parseDurationMs(text) || undefined);
/** A bare number, or `6m` for six months, would read as seconds or minutes and empty the history. */
export const retention = scalar('a number of days or hours, such as 90d or 36h, of at most 366d, or 0', (text) =>
  /^(0|(\d+(\.\d+)? ?[dh] ?)+)$/.test(text) ? parseDurationMs(text) : undefined,
);
export const path = scalar('a path', (text) => resolve(text.replace(/^~(?=$|[/\\])/, homedir)));
export const token = matching(/^[\x21-\x2b\x2d-\x7e]+$/, 'printable ASCII with no space or comma');
export const baseUrl = scalar('a URL such as https://vitals.example.com, with no password or query', (text) => {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const isPlain = url && /^https?:$/.test(url.protocol) && !url.username && !url.password && !url.search;
  return isPlain ? url.origin + url.pathname.replace(/\/+$/, '') : undefined;
});
export const address = scalar('HOST:PORT, such as 127.0.0.1:4318 or [::1]:4318', parseAddress);
export const addressOrOff = scalar('HOST:PORT, such as 127.0.0.1:4317, or off', (text) =>
  text.toLowerCase() === 'off' ? ('off' as const) : parseAddress(text),
);

export const shortText = matching(
  new RegExp(`^\\P{Cc}{1,${MAX_TEXT_LENGTH}}$`, 'u'),
  `one line of at most ${MAX_TEXT_LENGTH} characters`,
);

export const subnet = scalar('an IP address or a range such as 10.0.0.0/8', (text) => {
  const [, network = '', length] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(text) ?? [];
  const [family, bits] = isIP(network) === 6 ? (['ipv6', 128] as const) : (['ipv4', 32] as const);
  const prefix = Number(length ?? bits);
  return isIP(network) !== 0 && prefix <= bits ? { network, prefix, family } : undefined;
});

export const labelName = scalar(
  `a name of letters, digits, dots and underscores other than ${RESERVED_LABELS.join(', ')}`,
  (text) => (/^[a-z][\w.]{0,63}$/i.test(text) && !RESERVED_LABELS.includes(inPrometheus(text)) ? text : undefined),
);

export const labels: Kind<Labels> = {
  hint: `NAME=VALUE pairs such as workload=nightly,team=docs, each value ${shortText.hint}`,
  parse(value) {
    const written =
      typeof value === 'string'
        ? splitList(value).map((pair) => pair.split(/\s*=(.*)/s))
        : Object.entries(Object(value));
    const pairs = written.map(([name, text]) => [labelName.parse(name), shortText.parse(text)]);
    return pairs.flat().includes(undefined) ? undefined : Object.fromEntries(pairs);
  },
};

export const schedules: Kind<Map<string, Schedule>> = {
  hint: 'names with their schedules, such as {"nightly": {"cron": "0 2 * * *"}}',
  parse(value) {
    let name = '';
    try {
      const written = typeof value === 'string' ? JSON.parse(value) : value;
      if (written?.constructor !== Object || !Object.keys(written).every(shortText.parse)) return undefined;
      const count = Object.keys(written).length;
      if (count > MAX_WORKLOADS) throw new BadInput(`${count} schedules are too many: the limit is ${MAX_WORKLOADS}`);
      const parsed = new Map<string, Schedule>();
      for (name of Object.keys(written)) parsed.set(name, readSchedule(written[name]));
      return parsed;
    } catch (error) {
      if (error instanceof BadInput) throw name ? new BadInput(`${name}: ${error.message}`) : error;
      return undefined;
    }
  },
};
