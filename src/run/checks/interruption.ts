import { basename } from 'node:path';
import { readProc, statOf } from '../../local/system.js';

/** What a terminal, a CI runner and Kubernetes send to end a job. */
const ENDING_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;
export type Interruption = (typeof ENDING_SIGNALS)[number] | 'deadline';

/** After this call, a signal no longer ends the process. It aborts the returned signal, with its name as the reason. */
export function catchInterruptions(): AbortSignal {
  const controller = new AbortController();
  for (const name of ENDING_SIGNALS) process.on(name, () => controller.abort(name));
  whenShellIsKilled(() => controller.abort('SIGHUP'));
  return controller.signal;
}

// A CI runner may signal only the shell of a step, which dies without passing the signal on. We can see that on Linux.

const POLL_MS = 250;
const SHELL = /^(a|ba|da|k|z)?sh$/;

/** Our ancestor shells that are asleep, each with its children. */
function waitingShells(): { id: string; children: string[] }[] {
  const self = statOf('self');
  const shells = [];
  for (let id = self.parent, stat = statOf(id); stat.isAlive && stat.session === self.session; ) {
    const children = readProc(id, `task/${id}/children`).match(/\d+/g) ?? [];
    const [program = ''] = readProc(id, 'cmdline').split('\0');
    // An interactive shell also sleeps at its prompt, and sends SIGHUP itself when it exits.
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
 * A script that leaves us in the background and ends has not cancelled us. It ends only after another child has. So a
 * shell was killed if it has gone while all its children still live.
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
