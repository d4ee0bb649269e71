import { createClient } from '../client/api.js';
import { printableJson } from '../client/printable.js';
import { UserError } from '../model/errors.js';
import { connectionOf, createCommand, urlOption } from './command.js';
import { explanation } from './explanation.js';

const HASH_OR_PREFIX = /^[\da-f]{1,32}$/i;

export async function main(args: string[]): Promise<void> {
  const command = createCommand('explain', 'Show the evidence behind one verdict, and where the time and money went.')
    .argument('<id>', "the session's hash, a prefix of it, or Claude Code's own session id")
    .addOption(urlOption())
    .option('--json', 'print what GET /v1/sessions/{id} does')
    .parse(args, { from: 'user' });
  const options = command.opts();
  const id: string = command.processedArgs[0].trim();
  const api = createClient(connectionOf(options));

  // A raw id may look like a hash, so it is tried as one first, in a body: proxies log URLs.
  const session = (await api.lookup(id)) ?? (HASH_OR_PREFIX.test(id) ? await api.session(id) : undefined);
  if (!session) throw new UserError(`${api.url} has no such session. It may have expired: see claude-vitals status.`);
  console.log(options.json ? printableJson(session) : explanation(session, Date.now()));
}
