import type { OtlpSignal } from '../model/outbox.js';
import { labelValue } from '../normalize/allowlist.js';
import type { NormalizerOptions } from '../normalize/options.js';
import { withHashedId } from '../normalize/sender.js';
import type { AnyValue, KeyValue } from '../otlp/types.js';
import { FORWARDED, IDENTITY, type Rule } from './rules.js';

/** An attribute that is allowed by name may hold anything, up to Claude Code's own limit for content. */
const MAX_ALLOWED_LENGTH = 61_440;
const MAX_LIST_ITEMS = 128;

/** Rules that give different results for different values, and so merge no series. */
const ONE_TO_ONE = new Set<Rule>([FORWARDED.session.rule, FORWARDED.digest.rule]);

export interface ForwardOptions extends Pick<NormalizerOptions, 'hasher' | 'record' | 'labelNames'> {
  signals: OtlpSignal[];
  identity: 'drop' | 'hash' | 'keep';
  /** Attributes that the operator allows beside our own list. */
  attributes: string[];
}

export interface Filtered {
  kept: KeyValue[];
  /** The original attributes that were dropped or made less exact. They are only hashed. */
  lost: KeyValue[];
}

/** `sessionIds` are the raw ids to look for inside the values. */
export type AttributeFilter = (attributes: KeyValue[] | undefined, sessionIds: Iterable<string>) => Filtered;

function rulesOf(forward: ForwardOptions): Map<string | undefined, Rule> {
  const asItIs: Rule = (text) => (text.length <= MAX_ALLOWED_LENGTH ? text : undefined);
  const identity = { drop: () => undefined, hash: FORWARDED.digest.rule, keep: labelValue }[forward.identity];
  // Later groups win, so no setting lets a raw session id through.
  const groups: { rule: Rule; keys: string[] }[] = [
    { rule: labelValue, keys: forward.labelNames },
    ...Object.values(FORWARDED),
    { rule: identity, keys: IDENTITY },
    { rule: asItIs, keys: forward.attributes },
    FORWARDED.session,
  ];
  return new Map(groups.flatMap(({ rule, keys }) => keys.map((key) => [key, rule])));
}

function textOf({ stringValue, intValue, doubleValue, boolValue }: AnyValue): string | undefined {
  return (stringValue ?? intValue ?? doubleValue ?? boolValue)?.toString();
}

export function mapText(value: AnyValue, map: (text: string) => string): AnyValue {
  if (value.arrayValue) return { arrayValue: { values: value.arrayValue.values?.map((each) => mapText(each, map)) } };
  const text = textOf(value) ?? '';
  const mapped = map(text);
  return mapped === text ? value : { stringValue: mapped };
}

export function createAttributeFilter(options: ForwardOptions): AttributeFilter {
  const { hasher } = options;
  const rules = rulesOf(options);

  /** Returns the same object for a value that passes unchanged, so that its type is kept too. */
  function filterValue(value: AnyValue, rule: Rule, sessionIds: Iterable<string>): AnyValue | undefined {
    if (value.arrayValue) {
      const { values = [] } = value.arrayValue;
      const kept = values.slice(0, MAX_LIST_ITEMS).flatMap((each) => filterValue(each, rule, sessionIds) ?? []);
      if (kept.length === 0) return undefined;
      return values.every((each, i) => each === kept[i]) ? value : { arrayValue: { values: kept } };
    }
    const text = textOf(value);
    let kept = text === undefined ? undefined : rule(text, hasher);
    if (kept === undefined) return undefined;
    for (const raw of sessionIds) kept = withHashedId(kept, raw, hasher);
    return kept === text ? value : { stringValue: kept };
  }

  return (attributes = [], sessionIds) => {
    const kept = new Map<string | undefined, KeyValue>();
    const lost: KeyValue[] = [];
    for (const attribute of attributes) {
      const { key, value } = attribute;
      const rule = rules.get(key);
      const result = rule && value && filterValue(value, rule, sessionIds);
      if (result) kept.set(key, { key, value: result });
      if (!result || (result !== value && !ONE_TO_ONE.has(rule))) lost.push(attribute);
    }
    return { kept: [...kept.values()], lost };
  };
}
