import { Command, InvalidArgumentError, Option } from 'commander';
import type { z } from 'zod';
import { baseUrl, type Connection, createClient } from '../client/api.js';
import { DEFAULT_HTTP_ADDR, formatAddress, parseAddress, reachable } from '../config/address.js';
import { UserError } from '../model/errors.js';

/** Call `.parse(args, { from: 'user' })` on it. A mistake in the arguments throws a `UserError`. */
export function createCommand(name: string, description: string): Command {
  return new Command(`claude-vitals ${name}`)
    .description(description)
    .configureOutput({ outputError() {} })
    .exitOverride(({ exitCode, message }) => {
      if (exitCode === 0) return;
      // The value of a misspelt flag may be a secret.
      const fault = message.replace(/^error: /, '').replace(/(unknown option '[^=']*)=.*'/, "$1'");
      throw new UserError(`${fault}\nSee claude-vitals ${name} --help.`);
    });
}

export function flagValue<T>(kind: z.ZodType<T>, subject = 'It'): (text: string) => T {
  return (text) => {
    const result = kind.safeParse(text);
    if (!result.success) throw new InvalidArgumentError(`${subject} must be ${kind.description}.`);
    return result.data;
  };
}

export function urlOption(): Option {
  return new Option('--url <url>', `the sidecar (default: VITALS_URL, else http://${DEFAULT_HTTP_ADDR})`);
}

export function tenantOption(): Option {
  return new Option('--tenant <labels>', "the team whose workload it is, by its token's labels, such as team=docs");
}

export function connectionOf(options: { url?: string }, env: NodeJS.ProcessEnv = process.env): Connection {
  return {
    url: urlOf(options.url, env),
    token: env.VITALS_TOKEN?.trim() || undefined,
    outcomeToken: env.VITALS_OUTCOME_TOKEN?.trim() || undefined,
    readToken: env.VITALS_READ_TOKEN?.trim() || undefined,
  };
}

export const clientFor = (options: { url?: string }) => createClient(connectionOf(options));

function urlOf(flag: string | undefined, env: NodeJS.ProcessEnv): string {
  const written = flag || env.VITALS_URL;
  if (!written) {
    const address = parseAddress(env.VITALS_HTTP_ADDR?.trim() || DEFAULT_HTTP_ADDR);
    if (!address) throw new UserError(`VITALS_HTTP_ADDR must be HOST:PORT, such as ${DEFAULT_HTTP_ADDR}`);
    return `${env.VITALS_TLS_CERT ? 'https' : 'http'}://${formatAddress(reachable(address))}`;
  }
  return baseUrl(written, flag ? '--url' : 'VITALS_URL');
}
