const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const PART = /(\d+(?:\.\d+)?) ?(ms|s|m|h|d) ?/g;
const SECONDS = /^\d+(\.\d+)?$/;
/** Longer than any real limit, and short enough that a deadline is always a valid date. */
const MAX_MS = 366 * 86_400_000;

export const DURATION_HINT = 'a duration such as 90s, 15m or 1h30m, of at most 366d';

/** A bare number means seconds. Returns undefined for anything that is not a duration. */
export function parseDurationMs(value: string | number): number | undefined {
  const written = String(value).trim();
  const text = SECONDS.test(written) ? `${written}s` : written;
  if (text === '' || text.length > 64 || text.replace(PART, '') !== '') return undefined;
  let ms = 0;
  for (const [, amount, unit = ''] of text.matchAll(PART)) ms += Number(amount) * (UNIT_MS[unit] ?? 0);
  return ms <= MAX_MS ? Math.round(ms) : undefined;
}

const UNITS = Object.entries(UNIT_MS).slice(1).reverse();

/** The two largest units, in the form that a setting accepts: `1h30m`, `45s`, `1.5s`, `120ms`. */
export function formatDuration(ms: number): string {
  const first = UNITS.findIndex(([, size]) => ms >= size);
  if (first === -1) return `${Math.max(0, Math.round(ms))}ms`;
  if (ms < 10_000) return `${Number((ms / 1000).toFixed(1))}s`;
  let rest = ms;
  return UNITS.slice(first, first + 2)
    .map(([unit, size]) => {
      const amount = Math.floor(rest / size);
      rest -= amount * size;
      return amount > 0 ? `${amount}${unit}` : '';
    })
    .join('');
}

export function iso(time: number): string {
  return new Date(time).toISOString();
}

/** The zone is required, because without one `Date.parse` assumes this machine's. */
const ISO_TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)$/i;

export function parseIsoTime(value: unknown): number | undefined {
  const time = typeof value === 'string' && ISO_TIME.test(value) ? Date.parse(value) : Number.NaN;
  return Number.isNaN(time) ? undefined : time;
}
