import { createHash } from 'node:crypto';
import { type Address, isLoopback } from '../config/address.js';
import type { Settings } from '../config/schema.js';
import { isGateway, listenersBeyondLoopback } from '../config/settings.js';
import type { Ability, NamedToken } from '../config/tokens.js';
import { UserError } from '../model/errors.js';
import { Refusal } from './refusal.js';

/** `any` is for routes that take the raw id or a receipt, which only the session's own sender has. */
export type Permission = Ability | 'any';

/** The request's named token. Empty for a token from a plain list, and where no token is needed. */
export type Holder = Partial<Pick<NamedToken, 'name' | 'labels'>>;

/** A token with labels is refused unless `scoped` says that the route filters by them. */
export type Authorize = (needs: Permission, authorization: string | undefined, scoped?: boolean) => Holder;

/** The options of a route that needs the read token, and filters by the token's labels. */
export const SCOPED = { config: { scoped: true } };

export const FOR_OUTCOME = { config: { needs: 'outcome', scoped: true } } as const;

const ANYONE: Holder = {};

/** Tokens are looked up by digest, so that timing reveals nothing about a token. */
const digestOf = (token: string) => createHash('sha256').update(token).digest('base64');

const hasTokenFor = ({ token, tokens }: Settings, ability: Ability) =>
  token.length > 0 || tokens.some(({ can }) => can.includes(ability));

/**
 * No permission is more open than ingest. One without its own plain list accepts the plain ingest token, except on a
 * gateway, where every agent holds that token. A revoked token still counts as set, so revoking the last opens nothing.
 */
export function createAuthorize(settings: Settings): Authorize {
  const { token, outcome_token, read_token, tokens } = settings;
  const named = new Map(tokens.flatMap((entry) => entry.token.map((secret) => [digestOf(secret), entry])));
  const lock = (variable: string, plain: string[], isLocked: boolean) => ({
    source: tokens.length > 0 ? `${variable} or VITALS_TOKENS` : variable,
    digests: new Set(plain.map(digestOf)),
    isLocked,
  });
  const ingest = lock('VITALS_TOKEN', token, hasTokenFor(settings, 'ingest'));
  function lockFor(ability: Ability, variable: string, own: string[]) {
    const isLocked = own.length > 0 || ingest.isLocked || hasTokenFor(settings, ability);
    return own.length > 0 || isGateway(settings) ? lock(variable, own, isLocked) : { ...ingest, isLocked };
  }
  const locks = {
    ingest,
    outcome: lockFor('outcome', 'VITALS_OUTCOME_TOKEN', outcome_token),
    read: lockFor('read', 'VITALS_READ_TOKEN', read_token),
    any: lock('VITALS_TOKEN', [...token, ...outcome_token, ...read_token], ingest.isLocked),
  };

  return (needs, authorization, scoped = false) => {
    const { source, digests, isLocked } = locks[needs];
    if (!isLocked) return ANYONE;
    const offered = digestOf(/^Bearer +(\S+)$/i.exec(authorization ?? '')?.[1] ?? '');
    if (digests.has(offered)) return ANYONE;
    const entry = named.get(offered);
    const needed = `a token from ${source}, sent as "Authorization: Bearer TOKEN"`;
    if (!entry) throw new Refusal('unauthorized', `this route needs ${needed}`);
    const { name, can, labels, revoked } = entry;
    if (revoked) throw new Refusal('unauthorized', `the token ${name} has been revoked`, name);
    if (needs !== 'any' && !can.includes(needs)) {
      throw new Refusal('forbidden', `this route needs a token that can ${needs}, which ${name} cannot`, name);
    }
    if (labels && !scoped) {
      throw new Refusal('forbidden', `this route is for the whole fleet, and the token ${name} has labels`, name);
    }
    return { name, labels };
  };
}

/** The ingest listeners that other machines can reach with no token. */
export function exposedListeners(settings: Settings): string[] {
  return hasTokenFor(settings, 'ingest') ? [] : listenersBeyondLoopback(settings);
}

export function requireToken(settings: Settings): void {
  const [exposed] = exposedListeners(settings);
  if (exposed === undefined || settings.allow_unauthenticated) return;
  const optOut = 'To let anyone who can reach it send and read, set VITALS_ALLOW_UNAUTHENTICATED=true.';
  throw new UserError(`${exposed} is not loopback, so it needs VITALS_TOKEN. ${optOut}`);
}

/** Keeps web pages out. Another site shows in `Origin`, and a name that was rebound to us shows in `Host`. */
export function createOriginCheck(listener: Address): (host: string | undefined, origin: string | undefined) => void {
  const local = isLoopback(listener.host);
  // Senders repeat one Host, so it is parsed only when it changes.
  let lastLocalHost: string | undefined;

  return (host, origin) => {
    if (origin !== undefined && origin !== `http://${host}` && origin !== `https://${host}`) {
      throw new Refusal('forbidden', 'requests from another origin are not allowed');
    }
    if (!local || host === undefined || host === lastLocalHost) return;
    if (!isLoopback(host.replace(/:\d+$/, ''))) {
      throw new Refusal('forbidden', 'this listener is on loopback, so Host must be localhost or a loopback address');
    }
    lastLocalHost = host;
  };
}
