import type { Labels } from '../model/events.js';
import { isWithin } from '../model/labels.js';
import type { Session } from '../model/session.js';
import type { ReceiptView } from '../model/view.js';
import { Refusal } from './refusal.js';
import type { Services } from './services.js';

/** A revision only rises, so a store that holds this one or a later one holds the request. */
export const receiptOf = ({ id, revision }: Session) => `${id}.${revision}`;

export async function readReceipt(
  { store, exporting }: Services,
  receipt: string,
  scope?: Labels,
): Promise<ReceiptView> {
  const [, id, revision] = /^([\da-f]{32})\.(\d{1,15})$/.exec(receipt) ?? [];
  const found = id === undefined ? undefined : await store.sessions.detail(id);
  if (!found || found.session.revision < Number(revision) || !isWithin(found.session.status.labels, scope)) {
    throw new Refusal('not_found', 'the store does not hold this receipt');
  }
  const { queued, refused } = found.exports;
  const fate = queued > 0 ? 'queued' : refused ? 'refused' : 'acknowledged';
  return { receipt, session_id: found.session.id, export: exporting.status().traces.configured ? fate : 'none' };
}
