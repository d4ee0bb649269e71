import type { Api } from '../client/api.js';
import { printableJson } from '../client/printable.js';
import { isCalled, listSessions, namesFor } from '../local/sessions.js';
import { UserError } from '../model/errors.js';
import { HASH_OR_PREFIX, RAW_SESSION_ID } from '../model/events.js';
import type { SessionDetailView, SessionView } from '../model/view.js';
import { clientFor, createCommand, urlOption } from './command.js';
import { explanation } from './explanation.js';
import { sessionTable } from './session-table.js';

/** An exact name wins over a partial match, and a running session over ended ones. */
async function byName(api: Api, name: string): Promise<SessionDetailView | undefined> {
  const { sessions } = await listSessions(api);
  const names = await namesFor(api, sessions);
  const isExact = ({ id }: SessionView) => [names.get(id)?.project, names.get(id)?.name].includes(name);
  let found = sessions.filter((session) => isCalled([name], session, names.get(session.id)));
  for (const wins of [isExact, ({ ended }: SessionView) => !ended]) if (found.some(wins)) found = found.filter(wins);
  if (found.length > 1)
    throw new UserError(`several sessions have that name. Give an id.\n${sessionTable(found, Date.now(), names)}`);
  return found[0] && api.session(found[0].id);
}

export async function findSession(api: Api, given: string): Promise<SessionDetailView> {
  const id = given.trim();
  // A raw id can look like a hash, so try it as a raw id first. That goes in a body, because proxies log URLs.
  const session =
    (await api.lookup(id, { expired: true })) ??
    (HASH_OR_PREFIX.test(id) ? await api.session(id) : undefined) ??
    (RAW_SESSION_ID.test(id) ? undefined : await byName(api, id));
  if (!session) throw new UserError(`${api.url} has no such session. It may have expired: see claude-vitals status.`);
  return session;
}

export async function main(args: string[]): Promise<void> {
  const command = createCommand('explain', 'Show the evidence behind one verdict, and where the time and money went.')
    .argument('<session>', "its hash or a prefix of it, Claude Code's own session id, its name or its project")
    .addOption(urlOption())
    .option('--json', 'print what GET /v1/sessions/{id} does')
    .parse(args, { from: 'user' });
  const options = command.opts();
  const api = clientFor(options);
  const session = await findSession(api, command.processedArgs[0]);
  if (options.json) return console.log(printableJson(session));
  console.log(explanation(session, Date.now(), (await namesFor(api, [session])).get(session.id)));
}
