// The history's whole view is in the address's fragment. Every field but those in `VIEW` is a filter of the API.
import { type Fields, searchOf } from '../api.js';

const VIEW = ['days', 'by', 'cursor', 'run', 'began', 'job'];
export const NO_PANEL = { run: undefined, began: undefined, job: undefined };

export const currentFields = (): Fields => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** A change of filter leads to the first page. */
export const linkWith = (changes: Fields) => `#${searchOf({ ...currentFields(), cursor: undefined, ...changes })}`;

/** Opens or closes the panel, and leaves the list as it is. */
export const panelLink = (panel: Fields) => `#${searchOf({ ...currentFields(), ...NO_PANEL, ...panel })}`;

/** The window is the command's: `days=30` is `--since 30d`. */
export function filtersOf(fields: Fields): Fields {
  const filters = Object.entries(fields).filter(([name]) => !VIEW.includes(name));
  return { since: `${fields.days ?? 30}d`, ...Object.fromEntries(filters) };
}

export function dayFilter(day: string): Fields {
  return { since: day, until: new Date(Date.parse(day) + 86_400_000).toISOString().slice(0, 10) };
}
