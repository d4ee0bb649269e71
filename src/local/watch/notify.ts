// The ways to notify a person. A name is passed only as an argument or as JSON, and never inside a script.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { printable } from '../../client/printable.js';
import { codeOf } from '../../model/errors.js';
import { type Need, needOf, wordsOf } from '../../model/notices.js';
import type { LocalName, SessionView } from '../../model/view.js';

const TIMEOUT_MS = 30_000;

/** What `--exec` reads. Every field is public contract. */
export interface Notice {
  event: Need | undefined;
  title: string;
  message: string;
  session: SessionView;
  local: LocalName | null;
}

export function noticeOf(session: SessionView, local: LocalName | undefined): Notice {
  const words = wordsOf(session, local);
  const [title, message] = [printable(words.title), printable(words.message)];
  return { event: needOf(session), title, message, session, local: local ?? null };
}

/** Resolves to an error message, or undefined on success. */
async function run(label: string, [program = '', ...args]: string[], input = ''): Promise<string | undefined> {
  const limit = { timeout: TIMEOUT_MS, killSignal: 'SIGKILL' } as const;
  const child = spawn(program, args, { stdio: ['pipe', 'ignore', 'ignore'], ...limit });
  child.stdin.on('error', () => {}).end(input);
  try {
    const [code, signal] = await once(child, 'exit');
    return code === 0 ? undefined : `${label} ended with ${code ?? signal}`;
  } catch (error) {
    return `${label} could not start (${codeOf(error)})`;
  }
}

export function desktopCommand({ title, message }: Notice, platform = process.platform): string[] {
  if (platform === 'darwin') {
    const script = ['on run argv', 'display notification (item 2 of argv) with title (item 1 of argv)', 'end run'];
    return ['osascript', ...script.flatMap((line) => ['-e', line]), '--', title, message];
  }
  // notify-send reads backslash escapes in a body, and the desktop reads markup there.
  const entities: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '\\': '\\\\' };
  const body = message.replace(/[&<>\\]/g, (sign) => entities[sign] ?? sign);
  return ['notify-send', '--app-name=Claude Vitals', '--', title, body];
}

export type Notifier = (notice: Notice) => Promise<string | undefined>;

export const NOTIFIERS = {
  desktop(notice) {
    const command = desktopCommand(notice);
    return run(`No desktop notification: ${command[0]}`, command);
  },
  async bell() {
    [process.stdout, process.stderr].find(({ isTTY }) => isTTY)?.write('\x07');
    return undefined;
  },
} satisfies Record<string, Notifier>;

export function commandNotifier(command: string): Notifier {
  return (notice) => run('The --exec command', ['/bin/sh', '-c', command], `${JSON.stringify(notice)}\n`);
}
