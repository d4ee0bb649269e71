import type { Attributes } from '../model/outbox.js';
import type { GaugePoint } from './gauge-points.js';

/**
 * A pushed series that just stops keeps its last value for minutes, and its alert keeps firing. So we remember the
 * series that a consumer may have seen, until that consumer has taken a 0 for each.
 */

export function seriesKey(attributes: object): string {
  return JSON.stringify(attributes, Object.keys(attributes).sort());
}

export function createClearing(maxZeros: number, onDrop: () => void) {
  let shown = new Map<string, Attributes>();
  const owed = new Map<string, Attributes>();
  return {
    /** The live points, and a 0 for each series that has gone. */
    withZeros(live: GaugePoint[]): GaugePoint[] {
      const before = shown;
      shown = new Map(live.map(({ attributes }) => [seriesKey(attributes), attributes]));
      for (const [key, attributes] of before) if (!shown.has(key)) owed.set(key, attributes);
      for (const key of owed.keys()) if (shown.has(key)) owed.delete(key);
      for (const key of owed.keys()) {
        if (owed.size <= maxZeros) break;
        owed.delete(key);
        onDrop();
      }
      return [...live, ...[...owed.values()].map((attributes) => ({ attributes, value: 0 }))];
    },
    /** The consumer took the points that `withZeros` returned last. */
    acknowledge: () => owed.clear(),
  };
}
