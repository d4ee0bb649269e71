import type { Attributes } from '../model/outbox.js';

export type Sums = ReturnType<typeof createSums>;

/**
 * Sums a counter's increments until collection, because the SDK sorts and serialises the attributes of each increment.
 * It holds no more series than the counter does.
 */
export function createSums(names: readonly string[], addToCounter: (value: number, attributes: Attributes) => void) {
  const sums = new Map<string, { value: number; attributes: Attributes }>();
  return {
    add(value: number, attributes: Attributes = {}): void {
      let key = '';
      for (const name of names) key += `${attributes[name]}\n`;
      const sum = sums.get(key);
      if (sum) sum.value += value;
      else sums.set(key, { value, attributes });
    },
    handOver(): void {
      for (const { value, attributes } of sums.values()) addToCounter(value, attributes);
      sums.clear();
    },
  };
}
