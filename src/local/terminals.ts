import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { ClaudeProcess } from './processes.js';

/** A tmux server that is stopped never answers. */
const TIMEOUT_MS = 1000;

/** Each line's first word, to the rest of it. Empty if the program is missing or fails. */
async function tableFrom(program: string, ...args: string[]): Promise<Map<string, string>> {
  const { stdout } = await promisify(execFile)(program, args, { timeout: TIMEOUT_MS }).catch(() => ({ stdout: '' }));
  return new Map(Array.from(stdout.matchAll(/^ *(\S+) +(.*\S)/gm), ([, key = '', value = '']) => [key, value]));
}

/** Gives a process's pane as tmux shows it now, else as Claude Code noted it on another server, else its terminal. */
export async function findTerminals(living: ClaudeProcess[]): Promise<(one: ClaudeProcess) => string | undefined> {
  const pids = living.filter(({ isHere }) => isHere !== false).map(({ pid }) => pid);
  const [ttys, panes] =
    pids.length > 0
      ? await Promise.all([
          tableFrom('ps', '-o', 'pid=', '-o', 'tty=', '-p', pids.join()),
          tableFrom('tmux', 'list-panes', '-aF', '#{pane_tty} #{session_name}:#{window_index}.#{pane_index}'),
        ])
      : [];
  return ({ pid, tmux }) => {
    const tty = ttys?.get(`${pid}`);
    const pane = panes?.get(`/dev/${tty}`) ?? tmux;
    return pane ? `tmux ${pane}` : tty?.startsWith('?') ? undefined : tty;
  };
}
