import { createClient } from '../client/api.js';
import { printableJson } from '../client/printable.js';
import * as is from '../config/values.js';
import { UserError } from '../model/errors.js';
import { STATES } from '../model/states.js';
import type { SessionView } from '../model/view.js';
import { connectionOf, createCommand, parserOf, urlOption } from './command.js';
import { sessionTable } from './session-table.js';

/** A screenful or two. JSON is for programs, and has no limit unless one is given. */
const TABLE_ROWS = 100;
const PAGE_SIZE = 500;

export async function main(args: string[]): Promise<void> {
  const options = createCommand('status', 'List the sessions, those that need attention first.')
    .addOption(urlOption())
    .option(
      '--state <states>',
      'only these states, separated by commas',
      parserOf('--state', is.listOf(is.oneOf(STATES))),
    )
    .option(
      '--limit <count>',
      `at most this many (default: ${TABLE_ROWS}, or all with --json)`,
      parserOf('--limit', is.whole(1)),
    )
    .option('--json', 'print {"sessions": [...]}, as GET /v1/sessions does')
    .parse(args, { from: 'user' })
    .opts();
  const api = createClient(connectionOf(options));
  const limit: number = options.limit ?? (options.json ? Number.POSITIVE_INFINITY : TABLE_ROWS);

  // A session whose state changes between two pages may be on both.
  const found = new Map<string, SessionView>();
  let cursor: string | undefined;
  do {
    const page = await api.sessions({ state: options.state, limit: Math.min(limit - found.size, PAGE_SIZE), cursor });
    if (!Array.isArray(page.sessions)) throw new UserError(`${api.url} answers, but it is not Claude Vitals`);
    for (const session of page.sessions) found.set(session.id, session);
    cursor = page.next_cursor;
  } while (cursor && found.size < limit);

  const sessions = [...found.values()];
  if (options.json) return console.log(printableJson({ sessions }));
  if (sessions.length > 0) console.log(sessionTable(sessions, Date.now()));
  else if (options.state) console.log('No session is in those states.');
  else console.log('No sessions yet. Connect Claude Code with "claude-vitals init", or try "claude-vitals demo".');
  if (cursor) console.log(`These are the first ${limit}. See more with --limit or --state.`);
}
