// Runs on every hook event while the agent waits, so it loads no package. It always exits 0, because to Claude Code
// exit 2 means "block this tool".

import { json } from 'node:stream/consumers';
import { parseArgs } from 'node:util';
import { DENIAL, isDenial } from '../client/hook/denial.js';
import { postHook, withoutContent } from '../client/hook/forward.js';
import { DEFAULT_HTTP_ADDR } from '../config/address.js';
import { tokensIn } from '../config/lists.js';

/** The most that a hung sidecar or network costs the agent for one event. */
const DEADLINE_MS = 2000;

const HELP = `Usage: claude-vitals hook [options]

Reads one hook event on standard input, strips its content and paths, and sends it to the sidecar with VITALS_TOKEN.
Prints only the budget breaker's denial, and always exits 0.

Options:
  --url <url>      the sidecar (default: VITALS_URL, else http://${DEFAULT_HTTP_ADDR})
  --socket <path>  reach it by this Unix socket, in place of the URL's port
  --verbose        say on standard error why an event was not delivered
  -h, --help       display help for command`;

const OPTIONS = {
  url: { type: 'string' },
  socket: { type: 'string' },
  verbose: { type: 'boolean' },
  help: { type: 'boolean', short: 'h' },
} as const;

async function run(args: string[]): Promise<void> {
  const { url, socket, help } = parseArgs({ args, options: OPTIONS }).values;
  if (help) return console.log(HELP);
  const event = await json(process.stdin).catch(() => {
    throw new Error('standard input is not JSON');
  });
  const { VITALS_URL, VITALS_TOKEN } = process.env;
  const [token] = tokensIn(VITALS_TOKEN);
  const target = { url: url || VITALS_URL || `http://${DEFAULT_HTTP_ADDR}`, socket, token };
  // The socket leads to this user's own sidecar, which needs the whole input to detect a duplicate hook.
  const reply = await postHook(target, socket ? JSON.stringify(event) : withoutContent(event));
  if (Object(event).hook_event_name === 'PreToolUse' && isDenial(reply)) console.log(DENIAL);
}

export async function main(args: string[]): Promise<void> {
  function giveUp(reason: string): void {
    if (args.includes('--verbose')) console.error(`claude-vitals: not delivered: ${reason}`);
    process.exit(0);
  }
  process.on('uncaughtException', ({ message }) => giveUp(message));
  setTimeout(giveUp, DEADLINE_MS, `no reply in ${DEADLINE_MS} ms`).unref();
  await run(args).catch(({ message, code }) => giveUp(message || code));
}
