import { BadInput } from '../model/errors.js';
import type { Labels } from '../model/events.js';
import { inPrometheus, RESERVED_LABELS } from '../model/labels.js';
import { isObject } from '../otlp/json-form.js';
import { labelValue, MAX_LABEL_LENGTH } from './allowlist.js';
import { field } from './body-fields.js';

/** Every label is on each of its session's series. */
const MAX_LABELS = 8;
const LABEL_NAME = /^[a-z][\w.]{0,63}$/i;

export const LABEL_TEXT = field(`one line of 1 to ${MAX_LABEL_LENGTH} characters`, labelValue);

function faultOf(labels: Record<string, unknown>): string | undefined {
  const names = Object.keys(labels).map(inPrometheus);
  if (!Object.keys(labels).every((name) => LABEL_NAME.test(name))) {
    return 'have names of 1 to 64 letters, digits, dots and underscores, starting with a letter';
  }
  if (names.some((name) => RESERVED_LABELS.includes(name))) return `not be named ${RESERVED_LABELS.join(', ')}`;
  if (new Set(names).size < names.length) return 'have names that differ by more than dots and underscores';
  return Object.values(labels).every(labelValue) ? undefined : `each be ${LABEL_TEXT.hint}`;
}

export const LABELS = field(`an object of at most ${MAX_LABELS} labels`, (labels) => {
  if (!isObject(labels) || Object.keys(labels).length > MAX_LABELS) return undefined;
  const fault = faultOf(labels);
  if (fault) throw new BadInput(`labels must ${fault}`);
  return labels as Labels;
});
