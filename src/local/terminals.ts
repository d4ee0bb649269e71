import type { ClaudeProcess } from './processes.js';
import { outputOf } from './system.js';

/** A stopped tmux server never answers. */
const TIMEOUT_MS = 1000;

/** Maps each line's first word to the rest of the line. */
async function tableFrom(program: string, ...args: string[]): Promise<Map<string, string>> {
  const stdout = await outputOf(program, args, { timeout: TIMEOUT_MS });
  return new Map(Array.from(stdout.matchAll(/^ *(\S+) +(.*\S)/gm), ([, key = '', value = '']) => [key, value]));
}

/** Finds a process's pane in tmux, else the pane that Claude Code recorded, else its terminal. */
export async function findTerminals(living: ClaudeProcess[]): Promise<(one: ClaudeProcess) => string | undefined> {
  const pids = living.filter(({ isHere }) => isHere !== false).map(({ pid }) => pid);
  if (pids.length === 0) return ({ tmux }) => tmux && `tmux ${tmux}`;
  const [ttys, panes] = await Promise.all([
    tableFrom('ps', '-o', 'pid=', '-o', 'tty=', '-p', pids.join()),
    tableFrom('tmux', 'list-panes', '-aF', '#{pane_tty} #{session_name}:#{window_index}.#{pane_index}'),
  ]);
  return ({ pid, tmux }) => {
    const tty = ttys.get(`${pid}`);
    const pane = panes.get(`/dev/${tty}`) ?? tmux;
    return pane ? `tmux ${pane}` : tty?.startsWith('?') ? undefined : tty;
  };
}
