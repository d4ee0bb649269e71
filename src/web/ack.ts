// Any button with `data-ack` acknowledges what that path names, or takes it back.
import { isDenied, messageOf, request } from './api.js';
import { h } from './dom.js';
import { openDialog } from './faults.js';

/** This token can change verdicts, so it is kept only in the page's memory. */
let outcomeToken: string | undefined;
let isBusy = false;

/** "Undo" stands beside the place of "Acknowledge", so that a second click does nothing. */
export function ackControl(name: string, path: string, isDone: boolean): HTMLElement {
  const verb = isDone ? 'Undo' : 'Acknowledge';
  const label = isDone ? `Undo the acknowledgement of ${name}` : `Acknowledge ${name}`;
  const button = h('button', { type: 'button', 'aria-label': label, 'data-ack': path, 'data-undo': isDone }, verb);
  return h('span', { class: 'ack', tabindex: -1 }, isDone && h('span', {}, 'acknowledged'), button);
}

/** Resolves to whether it was done. */
async function send(title: string, path: string, method: string): Promise<boolean> {
  for (let token = outcomeToken; ; ) {
    try {
      await request(path, { method, token });
      outcomeToken = token;
      return true;
    } catch (error) {
      const message = `${token && isDenied(error) ? 'That token was refused. ' : ''}${messageOf(error)}`;
      token = await openDialog(title, message, isDenied(error) ? 'Outcome token' : undefined);
      if (!token) return false;
    }
  }
}

export function handleAcks(onDone: (path: string, isUndone: boolean) => void): void {
  addEventListener('click', async ({ target, detail: clicks }) => {
    if (!(target instanceof HTMLButtonElement) || clicks > 1 || isBusy) return;
    const { ack: path, undo } = target.dataset;
    if (!path) return;
    // The button is about to change. The focus stays in its place, where Enter does nothing.
    target.parentElement?.focus();
    isBusy = true;
    const isDone = await send(target.ariaLabel ?? '', path, undo ? 'DELETE' : 'POST');
    isBusy = false;
    if (isDone) onDone(path, !!undo);
  });
}
