import { createHash } from 'node:crypto';

/** The same choices for the same seed. */
export function seeded(seed) {
  let drawn = 0;
  const next = () => createHash('sha256').update(`${seed} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
  const below = (limit) => Math.floor(next() * limit);
  return {
    below,
    chance: (share) => next() < share,
    pick: (list) => list[below(list.length)],
    /** Of `[name, { weight }]` pairs. */
    weighted(pairs) {
      let left = next() * pairs.reduce((sum, [, { weight }]) => sum + weight, 0);
      return pairs.find(([, { weight }]) => {
        left -= weight;
        return left < 0;
      });
    },
  };
}
