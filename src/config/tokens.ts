// The `tokens` setting. An error names the entry and the field, and never quotes a value, which may be the secret.

import { readFileSync } from 'node:fs';
import { z } from 'zod';
import type { Ability } from '../model/abilities.js';
import { ABILITIES } from '../model/abilities.js';
import { tryOr } from '../model/json.js';
import type { Labels } from '../model/labels.js';
import { only } from './fields.js';
import * as is from './values.js';

export interface NamedToken {
  name: string;
  /** Several during a rotation. */
  token: string[];
  can: Ability[];
  /** Absent for a token of the whole fleet. */
  labels?: Labels;
  revoked: boolean;
}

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
const secretsInFile = (path: string) => tryOr(() => SECRETS.parse(readFileSync(is.path.parse(path), 'utf8')));

const ENTRY = only({
  name: is.matching(/^[a-z\d][\w.-]{0,63}$/i, 'up to 64 letters, digits, dots, hyphens and underscores'),
  token: is.notEmpty(SECRETS).optional(),
  token_file: is.notEmpty(is.scalar('the path of a readable file that holds the token', secretsInFile)).optional(),
  can: is.notEmpty(is.listOf(is.oneOf(ABILITIES))),
  // An empty `labels`, as a template leaves it, must not turn a team's token into the whole fleet's.
  labels: is.notEmpty(is.labels).optional(),
  revoked: is.boolean.default(false),
})
  .refine(({ token, token_file }) => !token !== !token_file, 'it needs either token or token_file')
  .transform(({ token_file = [], token = token_file, labels, ...entry }): NamedToken => ({ ...entry, token, labels }));

const LIST_HINT = `a list of at most ${MAX_TOKENS} entries, such as [{"name": "docs", "token": "…", "can": ["ingest"]}]`;
const ENTRIES = z.array(z.record(z.string(), z.unknown().transform(is.asText))).max(MAX_TOKENS);

export const namedTokens = is.json<unknown>(LIST_HINT, ENTRIES).pipe(z.array(ENTRY));

/** A secret that is listed twice would be revoked or scoped in only one place. */
export function faultsOfTokens(
  tokens: NamedToken[],
  plain: string[],
  labelNames: string[],
): [index: number, fault: string][] {
  return tokens.flatMap(({ name, token, labels = {} }, index) => {
    const earlier = tokens.slice(0, index);
    const taken = [...plain, ...earlier.flatMap((other) => other.token)];
    return [
      earlier.some((other) => other.name === name) && 'its name is that of an earlier entry',
      token.some((secret) => taken.includes(secret)) && 'its token is also in an earlier entry or a plain list',
      Object.keys(labels).some((label) => !labelNames.includes(label)) &&
        `labels may use only the names in label_names: ${labelNames.join(', ')}`,
    ].flatMap((fault): [number, string][] => (fault ? [[index, fault]] : []));
  });
}
