// The page's one way to report an error and to ask for a token.
import { hasStatus, isDenied, messageOf, readToken } from './api.js';
import { byId, h, show } from './dom.js';

const dialog = byId<HTMLDialogElement>('dialog');
const input = byId<HTMLInputElement>('token');
const banner = byId('stale');

// The form fills the dialog, so this is a click outside it.
dialog.addEventListener('click', ({ target }) => target === dialog && dialog.close());
byId('cancel').addEventListener('click', () => dialog.close());

/** Without `tokenName` it only shows the message. Resolves to the token, or to undefined if the person gives up. */
export function openDialog(title: string, message: string, tokenName?: string): Promise<string | undefined> {
  if (dialog.open) return Promise.resolve(undefined);
  show(byId('dialog-title'), title);
  show(byId('token-fault'), message);
  show(byId('token-name'), tokenName);
  byId('token-fields').hidden = !tokenName;
  dialog.returnValue = '';
  dialog.showModal();
  return new Promise((resolve) => {
    function onClose(): void {
      resolve(dialog.returnValue ? input.value.trim() : undefined);
      input.value = '';
    }
    dialog.addEventListener('close', onClose, { once: true });
  });
}

interface Fault {
  title: string;
  error: unknown;
  /** What follows the cause. */
  more?: string;
  retry(): void;
}

let shown: Fault | undefined;

async function askForReadToken({ error, retry }: Fault): Promise<void> {
  const title = readToken.get() ? 'That token was refused' : 'This sidecar needs a token';
  if (hasStatus(error, 401)) readToken.forget();
  const token = await openDialog(title, messageOf(error), 'Read token');
  if (!token) return;
  readToken.set(token);
  retry();
}

function bannerOf({ title, error, more = '' }: Fault): HTMLElement {
  const token = isDenied(error) && h('button', { type: 'button', 'data-token': true }, 'Enter a token');
  const retry = h('button', { type: 'button' }, 'Try again');
  return h('p', {}, h('span', {}, h('b', {}, title), ` ${messageOf(error)} ${more}`), token, retry);
}

/** Call it with nothing once all is well. A request with no valid token also opens the dialog. */
export function showFault(fault?: Fault): void {
  const isNew = fault?.error !== shown?.error;
  shown = fault;
  if (fault && isNew && hasStatus(fault.error, 401)) void askForReadToken(fault);
  byId('lock').hidden = !readToken.get();
  show(banner, fault && bannerOf(fault));
}

banner.addEventListener('click', ({ target }) => {
  if (!shown || !(target instanceof HTMLButtonElement)) return;
  if (target.dataset.token) void askForReadToken(shown);
  else shown.retry();
});
