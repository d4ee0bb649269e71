import { Command, InvalidArgumentError, Option } from 'commander';
import type { z } from 'zod';
import { createClient } from '../client/api.js';
import { DEFAULT_HTTP_ADDR } from '../config/address.js';
import { UserError } from '../model/errors.js';
import { connectionOf } from './connection.js';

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

export const clientFor = (options: { url?: string }) => createClient(connectionOf(options));
