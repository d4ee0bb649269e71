// An owner and labels in one column, which both databases can search as text.
import type { Labels } from './events.js';

export interface Whose {
  owner?: string | null;
  labels?: Labels;
}

/** No label can be named `owner`. */
export function whoseText({ owner, labels }: Whose): string {
  return JSON.stringify({ ...labels, owner: owner ?? undefined });
}

/**
 * Conditions on the column, numbered from parameter `first`. Inside a JSON string every quote is escaped, so no
 * value can pass for a pair.
 */
export function whoseFilter(whose: Whose | undefined, first: number): { sql: string; parameters: string[] } {
  const pairs = Object.entries(JSON.parse(whoseText(whose ?? {})));
  const parameters = pairs.map(([name, value]) => `${JSON.stringify(name)}:${JSON.stringify(value)}`);
  return { sql: parameters.map((_, index) => ` AND strpos(whose, $${first + index}) > 0`).join(''), parameters };
}
