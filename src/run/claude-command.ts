// Reads the command after `--` just far enough to add a session id and settings to it.

import { randomUUID } from 'node:crypto';
import { basename } from 'node:path';
import { parseArgs } from 'node:util';
import { shellWord } from '../config/shell.js';
import { UserError } from '../model/errors.js';
import { RAW_SESSION_ID } from '../model/events.js';

const CLAUDE = /^claude(-code)?(@.+|-[\d.]+)?$/;

/** With these flags the process exits at once, and the work goes on elsewhere. */
const DETACHING = ['bg', 'background', 'cloud', 'desktop', 'environment', 'tmux'];
const RESUMING = ['resume', 'continue', 'from-pr'];
const OPTIONS = {
  settings: { type: 'string' },
  'session-id': { type: 'string' },
  print: { type: 'boolean', short: 'p' },
  resume: { type: 'boolean', short: 'r' },
  continue: { type: 'boolean', short: 'c' },
  worktree: { type: 'boolean', short: 'w' },
  // Free text, which must not be taken for a flag.
  'system-prompt': { type: 'string' },
  'append-system-prompt': { type: 'string' },
  name: { type: 'string', short: 'n' },
} as const;

export interface ClaudeCommand {
  /** The words that start Claude Code, such as `npx @anthropic-ai/claude-code`. Absent for an unknown wrapper. */
  launcher?: string[];
  sessionId: string;
  /** The conversation goes on under a new id, because the old id is not known beforehand. */
  forked: boolean;
  settings?: string;
  has(flag: string): boolean;
  /** The whole command, with our session id and with `settingsFile` in place of the user's settings. */
  argv(settingsFile: string): string[];
}

/** How many words come before Claude Code's own arguments, or 0 if none of them names it. */
function launcherLength(words: string[]): number {
  const names = (index: number) => CLAUDE.test(basename(words[index] ?? ''));
  const first = words.findIndex((_, index) => names(index));
  // After -p, the word is a wrapper script's prompt, unless it is npx's package.
  if (first === -1 || (words.slice(0, first).includes('-p') && !/^np[xm]$/.test(basename(words[0] ?? '')))) return 0;
  if (first > 0 && names(first + 1)) return first + 2; // npx -p @anthropic-ai/claude-code claude
  if (first > 0 && words[first + 1] === '--') return first + (names(first + 2) ? 3 : 2); // npm exec PACKAGE --
  return first + 1;
}

/** Like `launcherLength`, for a command that does not name Claude Code. */
function wrapperLength([program = '', flag = '', script = '', name]: string[]): number {
  if (!/^(ba|da|z)?sh$/.test(basename(program)) || !/^-[a-z]*c$/.test(flag)) return 1;
  if (/\bclaude\b/.test(script) && !(script.includes('"$@"') && name)) {
    throw new UserError(`the shell would not pass run's flags on. Write: sh -c '… claude "$@"' sh -p …`);
  }
  return 3;
}

export function parseClaudeCommand(words: string[]): ClaudeCommand {
  const known = launcherLength(words);
  const start = known || wrapperLength(words);
  const args = words.slice(start);
  const { tokens } = parseArgs({ args, options: OPTIONS, strict: false, tokens: true });
  const flags = tokens.filter((token) => token.kind === 'option');
  const last = (flag: string) => flags.findLast(({ name }) => name === flag);
  const has = (flag: string) => last(flag) !== undefined;

  const detaching = DETACHING.find(has);
  if (detaching) throw new UserError(`run must wait for the agent, so it cannot be used with --${detaching}`);

  const resume = last('resume');
  const resumed = resume && (resume.value ?? args[resume.index + 1]);
  const kept = last('session-id')?.value ?? (has('fork-session') ? undefined : resumed?.match(RAW_SESSION_ID)?.[0]);
  const sessionId = kept ?? randomUUID();
  const forked = kept === undefined && RESUMING.some(has) && !has('fork-session');
  const added = [...(forked ? ['--fork-session'] : []), ...(kept === undefined ? ['--session-id', sessionId] : [])];
  const end = start + (tokens.find(({ kind }) => kind === 'option-terminator')?.index ?? args.length);
  const settings = flags.filter(({ name }) => name === 'settings');
  const replaced = settings.flatMap(({ index, inlineValue }) => (inlineValue ? [index] : [index, index + 1]));
  if (settings.some(({ value }) => !value)) throw new UserError("Claude Code's --settings needs a file or JSON");

  return {
    launcher: known ? words.slice(0, known) : undefined,
    sessionId,
    forked,
    // Claude Code also reads only the last.
    settings: settings.at(-1)?.value,
    has,
    argv: (settingsFile) => [
      ...words.slice(0, end).filter((_, index) => !replaced.includes(index - start)),
      ...added,
      '--settings',
      settingsFile,
      ...words.slice(end),
    ],
  };
}

/** A wrapper's words may hold a secret, as in `env KEY=… claude`, so only a package runner's are repeated. */
export function resumeCommand(sessionId: string, dir: string, launcher = ['claude']): string {
  const isRunner = /^(npx|npm|pnpm|yarn|bunx)$/.test(basename(launcher[0] ?? ''));
  const words = [...(isRunner ? launcher : launcher.slice(-1)), '--resume', sessionId];
  return `cd ${shellWord(dir)} && ${words.map(shellWord).join(' ')}`;
}
