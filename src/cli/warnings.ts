import type { Settings } from '../config/schema.js';
import { isGateway } from '../config/settings.js';
import type { Backend } from '../export/backend.js';
import type { Ability } from '../model/abilities.js';
import { exposedListeners } from '../server/access.js';

/** A shorter secret can be guessed. `openssl rand -hex 32` makes one of 64. */
const MIN_SECRET_LENGTH = 16;

/** Settings that work, but are probably not what was meant. */
export function warningsAbout(settings: Settings, backend: Backend): string[] {
  const { token, outcome_token, read_token, tokens, hash_key } = settings;
  const unsent = settings.forward.filter((signal) => !backend.takes(signal));
  const exposed = exposedListeners(settings);
  const onlySends = isGateway(settings) && token.length > 0;
  const lacks = (plain: string[], ability: Ability) =>
    onlySends && plain.length === 0 && !tokens.some(({ can }) => can.includes(ability));
  const secrets = [token, outcome_token, read_token, ...tokens.map((named) => named.token), hash_key ?? []].flat();
  return [
    unsent.length > 0 && `VITALS_FORWARD names ${unsent.join(' and ')}, which no OTLP endpoint is set to take`,
    exposed.length > 0 && `${exposed.join(' and ')}: anyone who can connect is let in, as no VITALS_TOKEN is set`,
    lacks(outcome_token, 'outcome') &&
      'on a gateway VITALS_TOKEN only sends. To take runs, checks and acknowledgements, set VITALS_OUTCOME_TOKEN',
    lacks(read_token, 'read') &&
      'on a gateway VITALS_TOKEN only sends. For the page, the history and /metrics, set VITALS_READ_TOKEN',
    [...outcome_token, ...read_token].some((other) => token.includes(other)) &&
      'a token in VITALS_TOKEN is also an outcome or read token, so every sender has that access',
    settings.notify.length > 0 &&
      isGateway(settings) &&
      !settings.public_url &&
      "the links in notifications lead to this machine's own address: set VITALS_PUBLIC_URL",
    secrets.some(({ length }) => length < MIN_SECRET_LENGTH) &&
      `a token or the hash key is under ${MIN_SECRET_LENGTH} characters; make one with: openssl rand -hex 32`,
  ].filter((warning) => warning !== false);
}
