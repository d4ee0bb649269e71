// Reads the query of a route that lists. A filter that is not understood is refused: ignored, it would match all.
import type { Settings } from '../config/settings.js';
import { parseDurationMs } from '../model/duration.js';
import type { Labels } from '../model/events.js';
import { contradicts } from '../model/labels.js';
import { STATES, type State } from '../model/states.js';
import type { RunFilter } from '../store/store.js';
import { outOfScope, Refusal } from './refusal.js';

const DEFAULT_PAGE = 200;
/** A page is built in one turn of the event loop, and hooks wait for it. */
const MAX_PAGE = 1000;
/** Without a zone, Date.parse would assume ours. A date alone is in UTC. */
const ISO_TIME = /^(\d{4}-\d\d-\d\d)(T\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d:?\d\d))?$/;
const GROUPINGS = ['owner', 'version', 'model', 'day'];

export type Query = Record<string, string | string[] | undefined>;

/** `own` are the route's parameters beside `state`, `owner` and the labels. */
export function filterOf(query: Query, { label_names }: Settings, own: string[], scope?: Labels): RunFilter {
  const allowed = [...own, 'state', 'owner', ...label_names];
  for (const [name, value] of Object.entries(query)) {
    if (!allowed.includes(name)) {
      throw bad(`${quoted(name)} is neither a parameter nor a label that is kept; use ${allowed.join(', ')}`);
    }
    if (Array.isArray(value) && name !== 'state') throw bad(`${name} is given twice`);
  }
  const text = (name: string) => query[name]?.toString() || undefined;
  const states = text('state')?.split(',');
  if (states && !states.every((state): state is State => STATES.includes(state as State))) {
    throw bad(`state must be a comma-separated list of ${STATES.join(', ')}`);
  }
  const given = label_names.filter((name) => !own.includes(name) && text(name));
  const labels = Object.fromEntries(given.map((name) => [name, String(query[name])]));
  if (scope && contradicts(labels, scope)) throw outOfScope('the query', scope);
  const whose = { owner: text('owner'), labels: { ...labels, ...scope } };
  if (!own.includes('since')) return { states, whose };
  const [since, until] = ['since', 'until'].map((name) => timeOf(name, text(name)));
  if ((since ?? 0) > (until ?? Infinity)) throw bad('since must not be after until');
  return { states, whose, since, until, version: text('version') };
}

export function pageOf(query: Query): { limit: number; cursor?: string } {
  const limit = Number(query.limit || DEFAULT_PAGE);
  if (!Number.isInteger(limit) || limit < 1 || limit > MAX_PAGE) {
    throw bad(`limit must be a whole number from 1 to ${MAX_PAGE}`);
  }
  return { limit, cursor: query.cursor?.toString() || undefined };
}

export function groupingOf(query: Query, { label_names }: Settings): string | undefined {
  const by = query.by?.toString() || undefined;
  const allowed = [...label_names, ...GROUPINGS];
  if (by && !allowed.includes(by)) throw bad(`by must be one of ${allowed.join(', ')}, and ${quoted(by)} is not`);
  return by;
}

function timeOf(name: string, written: string | undefined): number | undefined {
  if (written === undefined) return undefined;
  // A bare number is more likely a year or a Unix time than a number of seconds ago.
  const agoMs = /[a-z]$/.test(written) ? parseDurationMs(written) : undefined;
  if (agoMs !== undefined) return Date.now() - agoMs;
  // In a URL, the plus of a zone becomes a space.
  const text = written.replace(/ (?=\d\d:?\d\d$)/, '+');
  const [, date = ''] = ISO_TIME.exec(text) ?? [];
  // Date.parse would take 30 February for a day in March.
  if (new Date(date).toJSON()?.startsWith(date) && !Number.isNaN(Date.parse(text))) return Date.parse(text);
  throw bad(`${name} must be a date such as 2026-03-01, an ISO time with its zone, or a time ago such as 7d`);
}

/** A reply quotes only what could be a label's name. */
const quoted = (name: string) => (/^[a-z][\w.-]{0,63}$/i.test(name) ? `"${name}"` : 'a name in the query');
const bad = (message: string) => new Refusal('bad_input', message);
