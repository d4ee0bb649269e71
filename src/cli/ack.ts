import { Option } from 'commander';
import { printable } from '../client/printable.js';
import { UserError } from '../model/errors.js';
import { HASH_OR_PREFIX } from '../model/events.js';
import { causeOf } from '../model/figures.js';
import { clientFor, createCommand, tenantOption, urlOption } from './command.js';

export async function main(args: string[]): Promise<void> {
  const command = createCommand('ack', 'Say that somebody has seen it, which ends its page. Needs the outcome token.')
    .argument('[id]', "the session's hash, a prefix of it, or Claude Code's own session id")
    .option('--incident <id>', 'acknowledge the incident that a notification names')
    .option('--workload <name>', "acknowledge all of this workload's trouble so far")
    .addOption(new Option('--undo', 'take back the acknowledgement of a session or an incident').conflicts('workload'))
    .addOption(tenantOption())
    .addOption(urlOption())
    .parse(args, { from: 'user' });
  const { incident, workload, tenant, url, undo } = command.opts();
  const id: string | undefined = command.processedArgs[0]?.trim();
  const api = clientFor({ url });
  if ([id, incident, workload].filter(Boolean).length !== 1)
    throw new UserError("give either a session's id, --incident or --workload");

  if (undo && incident)
    return console.log(printable(`${(await api.undoAckIncident(incident.trim())).name} is no longer acknowledged.`));
  if (!id) {
    const { name, incident: later } = await (incident
      ? api.ackIncident(incident.trim())
      : api.ackWorkload(workload, tenant));
    const next = later
      ? `Later trouble is open as the incident ${later.id}: ${causeOf(later)}.`
      : 'Its next failed or missed run pages again.';
    return console.log(printable(`Acknowledged ${name}. ${next}`));
  }
  // A raw id can look like a hash, so try it as a raw id first. That goes in a body, because proxies log URLs.
  const hash = (await api.lookup(id, { expired: true }))?.id ?? id;
  if (!HASH_OR_PREFIX.test(hash))
    throw new UserError(`${api.url} has no such session. For a workload, use --workload.`);
  if (undo) return console.log(`${(await api.undoAck(hash)).id} is no longer acknowledged.`);
  console.log(`Acknowledged ${(await api.ack(hash)).id}. It needs no attention until its verdict changes.`);
}
