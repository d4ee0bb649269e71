import { printable } from '../client/printable.js';
import { UserError } from '../model/errors.js';
import { HASH_OR_PREFIX } from '../model/events.js';
import { clientFor, createCommand, urlOption } from './command.js';

export async function main(args: string[]): Promise<void> {
  const command = createCommand('ack', 'Say that somebody has seen it, which ends its page. Needs the outcome token.')
    .argument('[id]', "the session's hash, a prefix of it, or Claude Code's own session id")
    .option('--workload <name>', "acknowledge this workload's incident, such as a missed run")
    .addOption(urlOption())
    .parse(args, { from: 'user' });
  const { workload, url } = command.opts();
  const id: string | undefined = command.processedArgs[0]?.trim();
  const api = clientFor({ url });
  if (!id === !workload) throw new UserError("give either a session's id or --workload");

  if (!id) {
    await api.ackWorkload(workload);
    return console.log(`Acknowledged ${printable(workload)}. Its next failed or missed run pages again.`);
  }
  // A raw id can look like a hash, so try it as a raw id first. That goes in a body, because proxies log URLs.
  const hash = (await api.lookup(id))?.id ?? id;
  if (!HASH_OR_PREFIX.test(hash))
    throw new UserError(`${api.url} has no such session. For a workload, use --workload.`);
  console.log(`Acknowledged ${(await api.ack(hash)).id}. It needs no attention until its verdict changes.`);
}
