// `watch` polls and does not read the stream, because a laptop's token for a gateway cannot open the stream.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Api } from '../client/api.js';
import { ApiError } from '../client/request.js';
import { listOf, oneOf } from '../config/values.js';
import type { Names } from '../local/names.js';
import { namesFor, ownSessions } from '../local/sessions.js';
import { commandNotifier, NOTIFIERS, type Notifier, noticeOf } from '../local/watch/notify.js';
import { openScreen, type Screen } from '../local/watch/screen.js';
import { UserError } from '../model/errors.js';
import { createNotices, needOf } from '../model/notices.js';
import { clientFor, createCommand, flagValue, urlOption } from './command.js';
import { sessionTable } from './session-table.js';

const LOOK_EVERY_MS = 1000;
/** A gateway answers a whole fleet. */
const LOOK_AT_GATEWAY_EVERY_MS = 5000;
/** How soon the table shows a new name or pane. A notice always reads fresh names. */
const NAMES_LAST_MS = 30_000;
/** The most notifier programs that run at once. */
const MAX_NOTIFIERS_RUNNING = 32;

const WAYS = ['desktop', 'bell', 'none'] as const;
const WAYS_HELP = 'desktop, bell or none (default: desktop,bell, or none with --exec)';

/** Returns the poll function, which resolves to the pause before the next poll. */
function createLook(api: Api, notifiers: Notifier[], screen: Screen): () => Promise<number> {
  const notices = createNotices();
  let isGateway: boolean | undefined;
  let named: { names: Names; ids: string; at: number } = { names: new Map(), ids: '', at: 0 };
  let running = 0;

  return async () => {
    isGateway ??= (await api.info()).gateway;
    const sessions = await ownSessions(api, isGateway);
    const { due, nextInMs = Infinity } = notices(sessions, Date.now());
    const namesOfDue = await namesFor(api, due);
    for (const notice of due.map((session) => noticeOf(session, namesOfDue.get(session.id)))) {
      screen.notice(notice);
      if (running >= MAX_NOTIFIERS_RUNNING) screen.fault(`Not sent, since earlier notices still are: ${notice.title}`);
      else {
        running++;
        void Promise.all(notifiers.map((notify) => notify(notice))).then((faults) => {
          running--;
          for (const fault of faults) if (fault) screen.fault(fault);
        });
      }
    }

    if (screen.draw) {
      const shown = sessions.filter((session) => !session.ended || needOf(session));
      const keys = shown.map(({ id, ended }) => id + ended);
      const ids = keys.sort().join();
      if (ids !== named.ids || Date.now() - named.at > NAMES_LAST_MS)
        named = { names: await namesFor(api, shown), ids, at: Date.now() };
      const table = shown.length > 0 ? sessionTable(shown, Date.now(), named.names) : 'No session is running.';
      screen.draw([`Watching ${api.url}. Ctrl-C stops.`, '', ...table.split('\n')]);
    }
    return Math.min(nextInMs, isGateway ? LOOK_AT_GATEWAY_EVERY_MS : LOOK_EVERY_MS);
  };
}

export async function main(args: string[]): Promise<void> {
  const options = createCommand('watch', 'Show a live table, and notify when a session needs you or is ready.')
    .addOption(urlOption())
    .option('--notify <ways>', WAYS_HELP, flagValue(listOf(oneOf(WAYS))))
    .option('--exec <command>', 'a shell command to run for each notice, with it as JSON on standard input')
    .parse(args, { from: 'user' })
    .opts<{ url?: string; notify?: (typeof WAYS)[number][]; exec?: string }>();
  const { exec, notify = exec ? [] : (['desktop', 'bell'] as const) } = options;
  const notifiers: Notifier[] = notify.flatMap((way) => (way === 'none' ? [] : NOTIFIERS[way]));
  if (exec) notifiers.push(commandNotifier(exec));
  const api = clientFor(options);

  // Waiting cannot fix a refused token, and the message must not vanish with the table.
  await api
    .info()
    .then(({ gateway }) => ownSessions(api, gateway))
    .catch((error: unknown) => {
      if (error instanceof ApiError && error.status === 401) throw error;
    });
  const screen = openScreen();
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(0));
  const look = createLook(api, notifiers, screen);
  for (let outage: string | undefined; ; ) {
    try {
      await sleep(await look());
      outage = undefined;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      const text = `Nothing is being watched: ${error.message}`;
      if (screen.draw) screen.draw(text.split(/(?<=\.) /));
      else if (text !== outage) screen.fault(text);
      outage = text;
      await sleep(LOOK_EVERY_MS);
    }
  }
}
