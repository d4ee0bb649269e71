// Reads a cron expression as Kubernetes does, and rewrites it in a form that every cron library reads alike.

const MONTHS = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');
const DAYS = 'sun mon tue wed thu fri sat'.split(' ');

/** Kubernetes has no seconds and no day 7. Other schedulers have both, and neither can be misread. */
const FIELDS = [
  { name: 'second', min: 0, max: 59 },
  { name: 'minute', min: 0, max: 59 },
  { name: 'hour', min: 0, max: 23 },
  { name: 'day of the month', min: 1, max: 31 },
  { name: 'month', min: 1, max: 12, words: MONTHS },
  { name: 'day of the week', min: 0, max: 6, words: DAYS, alsoTakes: 7 },
];
type CronField = (typeof FIELDS)[number];

const NAMED: Record<string, string> = {
  '@yearly': '0 0 1 1 *',
  '@annually': '0 0 1 1 *',
  '@monthly': '0 0 1 * *',
  '@weekly': '0 0 * * 0',
  '@daily': '0 0 * * *',
  '@midnight': '0 0 * * *',
  '@hourly': '0 * * * *',
};

const RANGE = /^(?:([*?])|(\w+)(?:-(\w+))?)(?:\/(\d+))?$/;
/** The last day, the nearest weekday and the nth weekday, which only the library knows. */
const LIBRARYS_OWN = /^(l|\w*[\dl][lw]|\w+#\w+)$/;

function numberIn({ words = [], min }: CronField, word: string): number {
  return words.includes(word) ? words.indexOf(word) + min : Number(/^\d+$/.exec(word)?.[0]);
}

/** A star with no step matters beyond its values: with two restricted day fields, either one may match. */
function expandRange(field: CronField, text: string): string {
  if (LIBRARYS_OWN.test(text)) return text;
  const [matched, star, from = '', to, written] = RANGE.exec(text) ?? [];
  const step = Number(written ?? 1);
  if (star && step === 1) return '*';
  const first = star ? field.min : numberIn(field, from);
  // `20/15` runs from 20 to the field's end.
  const last = to ? numberIn(field, to) : written ? Math.max(first, field.max) : first;
  const limit = field.alsoTakes ?? field.max;
  // A range may end on Sunday.
  const end = last === 0 && to === 'sun' && first > 0 ? limit : last;
  if (!matched || !(field.min <= first && first <= end && end <= limit && step > 0)) {
    throw new RangeError(`its ${field.name} must be *, or numbers from ${field.min} to ${field.max} with , - and /`);
  }
  return Array.from({ length: Math.floor((end - first) / step) + 1 }, (_, index) => first + index * step).join();
}

/** Six fields, each a star or a list. Throws a `RangeError` that names the fault. */
export function expandCron(cron: string): string {
  const text = cron.toLowerCase();
  if (/^(cron_)?tz=/.test(text)) throw new RangeError('give its time zone as timezone, and not with TZ=');
  const parts = (NAMED[text] ?? text).split(/\s+/);
  if (parts.length === 5) parts.unshift('0');
  if (parts.length !== 6) throw new RangeError('it needs five fields, or six with the seconds first');
  const expanded = FIELDS.map((field, index) => {
    const ranges = (parts[index] ?? '').split(',').filter(Boolean);
    const values = ranges.map((range) => expandRange(field, range));
    return values.includes('*') ? '*' : values.join();
  });
  return expanded.join(' ');
}
