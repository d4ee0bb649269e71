// Which sidecar a command talks to, and with which tokens.

import type { Connection } from '../client/api.js';
import { baseUrl } from '../client/api.js';
import { DEFAULT_HTTP_ADDR, formatAddress, parseAddress, reachable } from '../config/address.js';
import { UserError } from '../model/errors.js';

export function connectionOf(options: { url?: string }, env: NodeJS.ProcessEnv = process.env): Connection {
  return {
    url: urlOf(options.url, env),
    token: env.VITALS_TOKEN?.trim() || undefined,
    outcomeToken: env.VITALS_OUTCOME_TOKEN?.trim() || undefined,
    readToken: env.VITALS_READ_TOKEN?.trim() || undefined,
  };
}

function urlOf(flag: string | undefined, env: NodeJS.ProcessEnv): string {
  const written = flag || env.VITALS_URL;
  if (!written) {
    const address = parseAddress(env.VITALS_HTTP_ADDR?.trim() || DEFAULT_HTTP_ADDR);
    if (!address) throw new UserError(`VITALS_HTTP_ADDR must be HOST:PORT, such as ${DEFAULT_HTTP_ADDR}`);
    return `${env.VITALS_TLS_CERT ? 'https' : 'http'}://${formatAddress(reachable(address))}`;
  }
  return baseUrl(written, flag ? '--url' : 'VITALS_URL');
}
