import { createHash } from 'node:crypto';
import { type Address, isLoopback } from '../config/address.js';
import type { Settings } from '../config/schema.js';
import { isGateway, listenersBeyondLoopback } from '../config/settings.js';
import type { NamedToken } from '../config/tokens.js';
import type { Ability } from '../model/abilities.js';
import { ABILITIES } from '../model/abilities.js';
import { UserError } from '../model/errors.js';
import { Refusal } from './refusal.js';

/** `any` is for routes that take the raw id or a receipt, which only the session's own sender has. */
export type Permission = Ability | 'any';

/** Who sent the request. A token from a plain list has no name. */
export type Holder = Pick<NamedToken, 'can'> & Partial<Pick<NamedToken, 'name' | 'labels'>>;

/** A token with labels is refused unless `scoped` says that the route filters by them. */
export type Authorize = (needs: Permission, authorization: string | undefined, scoped?: boolean) => Holder;

/** The options of a route that needs the read token, and filters by the token's labels. */
export const SCOPED = { config: { scoped: true } };

export const FOR_OUTCOME = { config: { needs: 'outcome', scoped: true } } as const;

type AnyToken = Holder & Pick<NamedToken, 'token' | 'revoked'>;

const VARIABLES = { ingest: 'VITALS_TOKEN', outcome: 'VITALS_OUTCOME_TOKEN', read: 'VITALS_READ_TOKEN' };

/** Tokens are looked up by digest, so that timing reveals nothing about a token. */
const digestOf = (token: string) => createHash('sha256').update(token).digest('base64');

const hasTokenFor = ({ token, tokens }: Settings, ability: Ability) =>
  token.length > 0 || tokens.some(({ can }) => can.includes(ability));

/** An ability without its own plain list goes to the ingest token, except on a gateway, where every agent holds that. */
function allTokens(settings: Settings): AnyToken[] {
  const lists = { ingest: settings.token, outcome: settings.outcome_token, read: settings.read_token };
  const listFor = (ability: Ability) =>
    lists[ability].length > 0 || isGateway(settings) ? lists[ability] : lists.ingest;
  const plain = [...new Set(Object.values(lists).flat())].map((secret) => ({
    token: [secret],
    can: ABILITIES.filter((ability) => listFor(ability).includes(secret)),
    revoked: false,
  }));
  return [...plain, ...settings.tokens];
}

/** No ability is more open than ingest. A revoked token still counts as set, so revoking the last opens nothing. */
export function createAuthorize(settings: Settings): Authorize {
  const tokens = allTokens(settings);
  const byDigest = new Map(tokens.flatMap((entry) => entry.token.map((secret) => [digestOf(secret), entry])));
  const isLocked = (ability: Ability) => tokens.some(({ can }) => can.includes('ingest') || can.includes(ability));
  const open = ABILITIES.filter((ability) => !isLocked(ability));
  const anyone: Holder = { can: open };

  function unauthorized(ability: Ability): Refusal {
    const isOfIngest =
      !isGateway(settings) && (ability === 'read' ? settings.read_token : settings.outcome_token).length === 0;
    const source = `${VARIABLES[isOfIngest ? 'ingest' : ability]}${settings.tokens.length > 0 ? ' or VITALS_TOKENS' : ''}`;
    return new Refusal(
      'unauthorized',
      `this route needs a token from ${source}, sent as "Authorization: Bearer TOKEN"`,
    );
  }

  return (needs, authorization, scoped = false) => {
    const ability = needs === 'any' ? 'ingest' : needs;
    if (open.includes(ability)) return anyone;
    const entry = byDigest.get(digestOf(/^Bearer +(\S+)$/i.exec(authorization ?? '')?.[1] ?? ''));
    const isAble = needs === 'any' || entry?.can.includes(needs);
    if (!entry || (!isAble && !entry.name)) throw unauthorized(ability);
    const { name, can, labels, revoked } = entry;
    if (revoked) throw new Refusal('unauthorized', `the token ${name} has been revoked`, name);
    if (!isAble)
      throw new Refusal('forbidden', `this route needs a token that can ${needs}, which ${name} cannot`, name);
    if (labels && !scoped) {
      throw new Refusal('forbidden', `this route is for the whole fleet, and the token ${name} has labels`, name);
    }
    return { name, can, labels };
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
