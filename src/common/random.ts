import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";

/** Returns a number in [0, 1). */
export type Random = () => number;

/** Hashes `parts` to an unsigned 32-bit integer. Adjacent inputs give uncorrelated outputs. */
export function hashIntegers(...parts: number[]): number {
  let hash = 0;
  for (const part of parts) {
    hash = Math.imul(hash ^ part, 0x2c1b3c6d) + 0x297a2d39;
    hash = Math.imul(hash ^ (hash >>> 15), 0x85ebca6b);
    hash ^= hash >>> 13;
  }
  return hash >>> 0;
}

/** Returns an independent random stream for each list of `parts`. */
export function createRandom(...parts: number[]): Random {
  const generator = xoroshiro128plus(hashIntegers(...parts) | 0);
  // The first outputs are correlated with the seed.
  for (let i = 0; i < 4; i++) generator.next();
  return () => uniformFloat64(generator);
}

export function toShuffled<T>(items: readonly T[], random: Random): T[] {
  return items
    .map((item) => ({ item, key: random() }))
    .sort((a, b) => a.key - b.key)
    .map(({ item }) => item);
}

/** Binary search for the first of `runningTotals` that exceeds `position`. */
export function findCumulativeIndex(runningTotals: ArrayLike<number>, position: number): number {
  let low = 0;
  let high = runningTotals.length - 1;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (runningTotals[middle] > position) high = middle;
    else low = middle + 1;
  }
  return low;
}
