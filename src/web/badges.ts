import { titleOf } from '../model/notices.js';
import { SIGNAL_ADVICE } from '../model/signals.js';
import { BROKEN_DELIVERIES, type State } from '../model/states.js';
import type { SessionView } from '../model/view.js';
import { h, icon } from './dom.js';
import { spaced } from './format.js';
import { localName } from './names.js';
import { DELIVERY_MEANINGS, STATE_NAMES } from './words.js';

/** A state always has its shape and its name beside its colour. */
export function stateBadge(state: State, name = STATE_NAMES[state]): HTMLElement {
  return h('span', { class: 'state', 'data-state': state }, icon(state), name);
}

export function flag(name: string, meaning?: string): HTMLElement {
  return h('span', { class: 'flag', title: meaning }, spaced(name));
}

export function hasBrokenDelivery({ delivery }: SessionView): boolean {
  return BROKEN_DELIVERIES.includes(delivery);
}

export function flagsOf(session: SessionView): HTMLElement[] {
  const flags = session.signals.map((signal) => flag(signal, SIGNAL_ADVICE[signal]));
  if (session.acknowledged) flags.push(flag('acknowledged', 'Somebody has seen this verdict.'));
  return hasBrokenDelivery(session) ? [...flags, flag(session.delivery, DELIVERY_MEANINGS[session.delivery])] : flags;
}

export function nameOf(session: SessionView): string {
  return titleOf(session, localName(session));
}
