// One document holds both views, and the address chooses.
import { readToken } from './api.js';
import { byId } from './dom.js';

const isHistory = location.pathname.endsWith('/history');
for (const id of isHistory ? ['live', 'to-history', 'notify'] : ['history', 'to-live']) byId(id).remove();
byId(isHistory ? 'history' : 'live').hidden = false;

byId('lock').addEventListener('click', () => {
  readToken.forget();
  location.reload();
});

await (isHistory ? import('./history/main.js') : import('./sessions.js'));
