// The `notify` setting. An error names the entry and the field, and never quotes a value, which may be a secret.

import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { z } from 'zod';
import { tryOr } from '../model/json.js';
import type { Labels } from '../model/labels.js';
import type { NotifyQueue } from '../model/outbox.js';
import { only } from './fields.js';
import * as is from './values.js';

const FORMATS = ['webhook', 'slack', 'pagerduty'] as const;
export type NotifyFormat = (typeof FORMATS)[number];

export interface NotifyTarget {
  format: NotifyFormat;
  url: string;
  /** It hears only of the incidents that have all of these. */
  labels: Labels;
  /** For PagerDuty. */
  routingKey?: string;
  /** For a webhook, as a bearer token. */
  token?: string;
  /** It does not depend on a secret, so a target keeps its queue when its URL is mended or rotated. */
  queue: NotifyQueue;
}

export interface GivenTarget {
  format: NotifyFormat;
  url?: string;
  url_file?: string;
  routing_key?: string;
  routing_key_file?: string;
  token?: string;
  token_file?: string;
  labels?: Labels;
}

/** Each target is a queue that is polled, and a few series. */
const MAX_TARGETS = 50;
const PAGERDUTY_URL = 'https://events.pagerduty.com/v2/enqueue';

const URL_OF_TARGET = is.scalar('an http or https URL with no password', (text) => {
  const url = tryOr(() => new URL(text));
  return url && /^https?:$/.test(url.protocol) && !url.username && !url.password ? url.href : undefined;
});
const ROUTING_KEY = is.matching(/^[\w-]{32}$/, "the 32 characters of an Events API v2 integration's key");

const inFile = (kind: z.ZodType<string>) =>
  is.scalar(`the path of a readable file that holds ${kind.description}`, (path) =>
    tryOr(() => kind.parse(readFileSync(is.path.parse(path), 'utf8'))),
  );

const FIELDS = only({
  format: is.oneOf(FORMATS),
  url: URL_OF_TARGET.optional(),
  url_file: inFile(URL_OF_TARGET).optional(),
  routing_key: ROUTING_KEY.optional(),
  routing_key_file: inFile(ROUTING_KEY).optional(),
  token: is.token.optional(),
  token_file: inFile(is.token).optional(),
  // An empty `labels`, as a template leaves it, must not send every team's incidents to one team.
  labels: is.notEmpty(is.labels).optional(),
});

const ENTRY = FIELDS.transform((given, issues) => {
  const { format, labels = {} } = given;
  const [url, routingKey, token] = (['url', 'routing_key', 'token'] as const).map((name) => {
    if (given[name] && given[`${name}_file`]) issues.addIssue(`it has both ${name} and ${name}_file`);
    return given[name] ?? given[`${name}_file`];
  });
  const target = { format, labels, routingKey, token, url: url ?? (format === 'pagerduty' ? PAGERDUTY_URL : '') };
  if (!target.url) issues.addIssue('it needs url or url_file');
  // An integration's own URL has the key in its path.
  const lacksKey = format === 'pagerduty' && !routingKey && target.url.endsWith('/v2/enqueue');
  if (lacksKey) issues.addIssue('it needs routing_key or routing_key_file');
  if (routingKey && format !== 'pagerduty') issues.addIssue('routing_key is only for the format pagerduty');
  if (token && format !== 'webhook') issues.addIssue('token is only for the format webhook');
  return target;
});

function withQueues(targets: Omit<NotifyTarget, 'queue'>[]): NotifyTarget[] {
  const kinds = targets.map(({ format, labels }) => JSON.stringify([format, Object.entries(labels).sort()]));
  return targets.map((target, index) => {
    const earlierAlike = kinds.slice(0, index).filter((kind) => kind === kinds[index]).length;
    return {
      ...target,
      queue: `notify-${target.format}-${hash('sha256', `${kinds[index]} ${earlierAlike}`).slice(0, 8)}`,
    };
  });
}

const LIST_HINT = `a list of at most ${MAX_TARGETS} entries, such as [{"format": "slack", "url": "https://…"}]`;
const ENTRIES = z.array(z.record(z.string(), z.unknown().transform(is.asText))).max(MAX_TARGETS);

export const notifyTargets = is.json<unknown>(LIST_HINT, ENTRIES).pipe(z.array(ENTRY)).transform(withQueues);
