// A CI runner may signal only the shell of a step, which dies without passing the signal on. Linux only.
import { basename } from 'node:path';
import { readProc, statOf } from '../../local/proc.js';

const POLL_MS = 250;
const SHELL = /^(a|ba|da|k|z)?sh$/;

/** The shells above us that are asleep, each with its children. */
function waitingShells(): { id: string; children: string[] }[] {
  const self = statOf('self');
  const shells = [];
  for (let id = self.parent, stat = statOf(id); stat.isAlive && stat.session === self.session; ) {
    const children = readProc(id, `task/${id}/children`).match(/\d+/g) ?? [];
    const [program = ''] = readProc(id, 'cmdline').split('\0');
    // A terminal's own shell sleeps at its prompt too, and sends SIGHUP when it means to.
    const isInteractive = stat.terminal !== '0' && stat.group !== self.group;
    if (stat.isAsleep && children.length > 0 && !isInteractive && SHELL.test(basename(program))) {
      shells.push({ id, children });
    }
    id = stat.parent;
    stat = statOf(id);
  }
  return shells;
}

/**
 * A script that leaves us in the background and ends is no cancellation, and it ends only after some other child has.
 * So a shell was killed if it has gone while every child that it was waiting with still lives.
 */
export function whenShellIsKilled(act: () => void): void {
  let shells = waitingShells();
  setInterval(() => {
    const current = waitingShells();
    const isGone = (id: string) => !statOf(id).isAlive;
    if (shells.some(({ id, children }) => isGone(id) && !children.some(isGone))) act();
    shells = current;
  }, POLL_MS).unref();
}
