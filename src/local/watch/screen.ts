// The output of `watch`: the whole terminal, or one line for each notice if there is no terminal.
import type { Notice } from './notify.js';

/** The alternate screen, with no cursor and no wrapping of long lines. */
const ENTER = '\x1b[?1049h\x1b[?25l\x1b[?7l';
const LEAVE = '\x1b[?7h\x1b[?25h\x1b[?1049l';
const HOME = '\x1b[H';
const CLEAR_LINE = '\x1b[K';
const CLEAR_BELOW = '\x1b[J';

export interface Screen {
  draw?(lines: string[]): void;
  notice(notice: Notice): void;
  fault(text: string): void;
}

const stamped = (text: string) => `${new Date().toTimeString().slice(0, 8)} ${text}`;
const lineOf = ({ title, message }: Notice) => stamped(`${title}: ${message}`);

export function openScreen(): Screen {
  const { stdout } = process;
  if (!stdout.isTTY)
    return { notice: (notice) => console.log(lineOf(notice)), fault: (text) => console.error(stamped(text)) };

  stdout.write(ENTER);
  process.on('exit', () => stdout.write(LEAVE));
  let lastFault: string[] = [];
  return {
    draw(lines) {
      const room = Math.max(2, (stdout.rows || Infinity) - 1 - lastFault.length);
      const shown =
        lines.length > room ? [...lines.slice(0, room - 1), `… and ${lines.length - room + 1} more lines`] : lines;
      stdout.write(HOME + [...shown, ...lastFault].map((line) => `${CLEAR_LINE}${line}\n`).join('') + CLEAR_BELOW);
    },
    notice() {},
    fault(text) {
      lastFault = ['', stamped(text)];
    },
  };
}
