import type { Labels } from './labels.js';

export interface Ownership {
  owner?: string | null;
  labels?: Labels;
}

/** The value of the `whose` column, which both databases can search as text. No label can be named `owner`. */
export function ownershipText({ owner, labels }: Ownership): string {
  return JSON.stringify({ ...labels, owner: owner ?? undefined });
}

/**
 * SQL conditions on the `whose` column, with parameters numbered from `first`.
 * Every quote inside a JSON string is escaped, so a value can never match as a name and value pair.
 */
export function ownershipFilter(ownership: Ownership = {}, first: number): { sql: string; parameters: string[] } {
  const pairs = Object.entries(JSON.parse(ownershipText(ownership)));
  const parameters = pairs.map(([name, value]) => `${JSON.stringify(name)}:${JSON.stringify(value)}`);
  return { sql: parameters.map((_, index) => ` AND strpos(whose, $${first + index}) > 0`).join(''), parameters };
}
