import { byId } from './dom.js';
import { currentRoute, linkTo } from './route.js';

const STEPS: Record<string, number> = { j: 1, k: -1 };
/** These scroll the page unless the focus is in the list. */
const STEPS_IN_LIST: Record<string, number> = { ...STEPS, ArrowDown: 1, ArrowUp: -1, End: Infinity, Home: -Infinity };

export function rowLinks(): HTMLElement[] {
  return [...byId('rows').querySelectorAll('a')];
}

export function focusRow(index: number): void {
  const links = rowLinks();
  (links[Math.max(0, Math.min(index, links.length - 1))] ?? byId('search')).focus();
}

export function focusList(): void {
  focusRow(rowLinks().findIndex((link) => link.tabIndex === 0));
}

function actionFor(key: string): (() => void) | undefined {
  const focused = document.activeElement;
  const route = currentRoute();
  if (focused === byId('search')) return key === 'ArrowDown' || key === 'Enter' ? () => focusRow(0) : undefined;
  if (focused?.closest('dialog')) return undefined;
  if (key === '/') return () => byId('search').focus();
  if (key === 'Escape' && route.session) return () => location.assign(linkTo({ ...route, session: undefined }));
  const index = rowLinks().indexOf(focused as HTMLElement);
  const step = (index < 0 ? STEPS : STEPS_IN_LIST)[key];
  if (step === undefined) return undefined;
  return index < 0 ? focusList : () => focusRow(index + step);
}

export function onKey(event: KeyboardEvent): void {
  const action = event.ctrlKey || event.metaKey || event.altKey ? undefined : actionFor(event.key);
  if (!action) return;
  event.preventDefault();
  action();
}
