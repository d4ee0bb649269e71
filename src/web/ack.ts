// Any button with `data-ack` posts to that path. If the sidecar refuses, the page asks for the outcome token.
import { readToken } from './api.js';
import { h } from './dom.js';

const TIMEOUT_MS = 15_000;
/** This token can change verdicts, so it is kept only in the page's memory. */
let outcomeToken: string | undefined;

export function ackButton(path: string, query = ''): HTMLElement {
  return h('button', { type: 'button', 'data-ack': `${path}/ack${query}` }, 'Acknowledge');
}

/** Resolves to undefined if the person gives up. */
function askForToken(): Promise<string | undefined> {
  const input = h('input', { type: 'password', autocomplete: 'off', required: true, pattern: '\\s*[!-~]+\\s*' });
  const advice = outcomeToken ? 'The sidecar refused that token.' : 'Acknowledging needs the outcome token.';
  const submit = h('button', { type: 'submit', value: 'given' }, 'Acknowledge');
  const label = h('label', {}, 'Outcome token ', input);
  const form = h('form', { method: 'dialog' }, h('p', {}, advice), label, ' ', submit);
  const dialog = document.body.appendChild(h('dialog', { class: 'card panel' }, form)) as HTMLDialogElement;
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener('close', () => {
      dialog.remove();
      resolve(dialog.returnValue ? (input as HTMLInputElement).value.trim() : undefined);
    }),
  );
}

async function acknowledge(path: string): Promise<void> {
  const token = outcomeToken ?? readToken.get();
  const headers = new Headers(token ? { authorization: `Bearer ${token}` } : {});
  const response = await fetch(path, { method: 'POST', headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (response.ok) return;
  if (response.status !== 401) throw new Error((await response.json()).message);
  outcomeToken = await askForToken();
  if (outcomeToken) await acknowledge(path);
}

export function handleAcks(onDone: () => void): void {
  addEventListener('click', ({ target }) => {
    const path = (target as HTMLElement).dataset?.ack;
    if (path) acknowledge(path).then(onDone, ({ message }) => alert(`It was not acknowledged: ${message}`));
  });
}
