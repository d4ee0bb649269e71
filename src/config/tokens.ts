// The `tokens` setting. A fault names the entry and the field, and never quotes a value: it may be the secret.
import { readFileSync } from 'node:fs';
import { BadInput } from '../model/errors.js';
import type { Labels } from '../model/events.js';
import * as is from './values.js';

export const ABILITIES = ['ingest', 'outcome', 'read'] as const;
export type Ability = (typeof ABILITIES)[number];

export interface NamedToken {
  name: string;
  /** Several while it is being rotated. */
  token: string[];
  can: Ability[];
  /** Absent for a token of the whole fleet. */
  labels?: Labels;
  revoked: boolean;
}

/** An entry as a program gives it. */
export interface GivenToken {
  name: string;
  token?: string | readonly string[];
  token_file?: string;
  can: readonly Ability[];
  labels?: Labels;
  revoked?: boolean;
}

/** Each name has series of its own in the counter of refusals. */
const MAX_TOKENS = 500;
const SECRETS = is.listOf(is.token);
const FIELDS = {
  name: is.matching(/^[a-z\d][\w.-]{0,63}$/i, 'up to 64 letters, digits, dots, hyphens and underscores'),
  token: SECRETS,
  token_file: is.scalar('the path of a readable file that holds the token', (path) => {
    try {
      return SECRETS.parse(readFileSync(is.path.parse(path) ?? path, 'utf8'));
    } catch {
      return undefined;
    }
  }),
  can: is.listOf(is.oneOf(ABILITIES)),
  labels: is.labels,
  revoked: is.boolean,
};

const isEntry = (value: unknown) => Object(value) === value && !Array.isArray(value);

function entryOf(given: Record<string, unknown>, index: number): NamedToken {
  const fault = (text: string) => new BadInput(`entry ${index + 1}: ${text}`);
  function field<T>(name: keyof typeof FIELDS, kind: is.Kind<T>): T | undefined {
    const value = given[name];
    if (value === undefined) return undefined;
    const parsed = kind.parse(typeof value === 'object' ? value : String(value));
    // An empty `labels`, as a template leaves it, must not turn a team's token into the fleet's.
    const isEmpty = typeof parsed === 'object' && Object.keys(Object(parsed)).length === 0;
    if (parsed === undefined || isEmpty) throw fault(`${name} must be ${kind.hint}`);
    return parsed;
  }

  if (Object.keys(given).some((name) => !Object.hasOwn(FIELDS, name))) {
    throw fault(`the only fields are ${Object.keys(FIELDS).join(', ')}`);
  }
  const [name, can] = [field('name', FIELDS.name), field('can', FIELDS.can)];
  const [token, other] = [field('token', FIELDS.token), field('token_file', FIELDS.token_file)].filter(Boolean);
  if (!name || !can || !token || other) throw fault('it needs name, can, and either token or token_file');
  return {
    name,
    token,
    can,
    labels: field('labels', FIELDS.labels),
    revoked: field('revoked', FIELDS.revoked) ?? false,
  };
}

function fromJson(text: string): unknown {
  try {
    return JSON.parse(text.trim() || '[]');
  } catch {
    return undefined;
  }
}

export const namedTokens: is.Kind<NamedToken[]> = {
  hint: `a list of at most ${MAX_TOKENS} entries, such as [{"name": "docs", "token": "…", "can": ["ingest"]}]`,
  parse(value) {
    const written = typeof value === 'string' ? fromJson(value) : value;
    const isList = Array.isArray(written) && written.length <= MAX_TOKENS && written.every(isEntry);
    return isList ? written.map(entryOf) : undefined;
  },
};

/** A secret in two places would be revoked or scoped in one of them only. */
export function faultsOfTokens(tokens: NamedToken[], plain: string[], labelNames: string[]): string[] {
  return tokens.flatMap(({ name, token, labels = {} }, index) => {
    const earlier = tokens.slice(0, index);
    const taken = [...plain, ...earlier.flatMap((other) => other.token)];
    return [
      earlier.some((other) => other.name === name) && 'its name is that of an earlier entry',
      token.some((secret) => taken.includes(secret)) && 'its token is also in an earlier entry or a plain list',
      Object.keys(labels).some((label) => !labelNames.includes(label)) &&
        `labels may use only the names in label_names: ${labelNames.join(', ')}`,
    ].flatMap((fault) => (fault ? `entry ${index + 1}: ${fault}` : []));
  });
}
