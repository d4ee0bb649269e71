import { Option } from 'commander';
import type { Api } from '../client/api.js';
import { printable, printableJson } from '../client/printable.js';
import { isCalled, listSessions, namesFor } from '../local/sessions.js';
import { UserError } from '../model/errors.js';
import { recentSpending } from '../model/figures.js';
import { UPDATE_PLUGIN } from '../model/plugin.js';
import type { RelayStatus } from '../model/relay.js';
import { HELD_ADVICE } from '../model/relay.js';
import { STATES } from '../model/states.js';
import type { SessionView } from '../model/view.js';
import { dollars } from './columns.js';
import { clientFor, createCommand, urlOption } from './command.js';
import { sessionTable } from './session-table.js';
import { printShortStatus } from './short-status.js';

/** A screenful or two. JSON is for programs, and has no limit unless one is given. */
const TABLE_ROWS = 100;

async function search(api: Api, sessions: SessionView[], words: string[]) {
  const [byRawId, names] = await Promise.all([api.lookup(words.join(' ')), namesFor(api, sessions)]);
  const matches = (session: SessionView) =>
    session.id === byRawId?.id || isCalled(words, session, names.get(session.id));
  return { found: sessions.filter(matches), names };
}

function relayLine({ url, queued, held, failing, last_error }: RelayStatus): string {
  if (failing) return `Not reaching ${url}, so ${queued} entries are kept: ${last_error?.advice}`;
  const refusal =
    last_error?.class === 'partly_refused' && ` It left out entries at ${last_error.at}: ${last_error.advice}`;
  const backlog = held > 0 && ` ${held} entries were made for another gateway, and are held. ${HELD_ADVICE}`;
  return `Relaying to ${url}.${refusal || ''}${backlog || ''}`;
}

/** zod takes tens of milliseconds to load, and a shell prompt waits for `--short`. So it is loaded only here. */
async function readFilters({ state, limit }: { state?: string; limit?: string }) {
  const is = await import('../config/values.js');
  return {
    state: is.read('--state', is.listOf(is.oneOf(STATES)), state),
    limit: is.read('--limit', is.whole(1), limit),
  };
}

export async function main(args: string[]): Promise<void> {
  const short = new Option('--short', 'one line for a status bar or a prompt, and nothing if the sidecar is down');
  const command = createCommand('status', 'List the sessions, those that need attention first.')
    .argument('[words...]', "only sessions with these in their project or name, or with this hash or Claude Code's id")
    .addOption(urlOption())
    .option('--state <states>', 'only these states, separated by commas')
    .option('--limit <count>', `at most this many (default: ${TABLE_ROWS}, or all with --json)`)
    .option('--json', 'print {"sessions": [...]}, as GET /v1/sessions does')
    .addOption(short.conflicts(['state', 'limit', 'json']))
    .parse(args, { from: 'user' });
  const options = command.opts();
  const words = command.args.flatMap((arg) => arg.match(/\S+/g) ?? []);
  if (options.short && words.length > 0) throw new UserError('--short takes no words to search for');
  if (options.short) return printShortStatus(options);
  const api = clientFor(options);

  const { state, limit: given } = await readFilters(options);
  const limit = given ?? (options.json ? Number.POSITIVE_INFINITY : TABLE_ROWS);
  const listed = await listSessions(api, state, words.length > 0 ? undefined : limit);
  const { found = listed.sessions, names } = words.length > 0 ? await search(api, listed.sessions, words) : {};
  const sessions = found.slice(0, limit);

  if (options.json) return console.log(printableJson({ sessions }));
  if (sessions.length > 0) console.log(sessionTable(sessions, Date.now(), names ?? (await namesFor(api, sessions))));
  else if (words.length > 0) console.log('No session has that name or id.');
  else if (options.state) console.log('No session is in those states.');
  else console.log('No sessions yet. Connect Claude Code with "claude-vitals init", or try "claude-vitals demo".');
  if (sessions.some(({ plugin_mismatch }) => plugin_mismatch))
    console.log(`A session's plugin is of another version than the sidecar, which ignores it. ${UPDATE_PLUGIN}`);
  // The history needs the read token.
  const spent = words.length === 0 && (await recentSpending(api.historySummary, dollars).catch(() => ''));
  if (spent) console.log(spent);
  const relay = (await api.info().catch(() => undefined))?.relay;
  if (relay) console.log(printable(relayLine(relay)));
  if (listed.hasMore || found.length > limit)
    console.log(`These are the first ${limit}. See more with --limit or --state.`);
}
