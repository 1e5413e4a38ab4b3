// A step's random choices depend on the scenario's seed and on that step alone, so that adding,
// removing or reordering other steps does not change them.
import { crc32 } from "node:zlib";
import { toArray } from "../common/collections.ts";
import { hashIntegers } from "../common/random.ts";

/** The keys from which a step's id is derived. */
export interface StepIdentity {
  name?: string;
  at: number;
  do: string;
  who?: string | string[];
  sides?: (string | string[])[];
}

/** Exceeds `LIMITS.clients`. A 32-bit hash times this, plus an index, is exact in a double. */
const INDEX_RANGE = 2 ** 21;

export function hashText(seed: number, text: string): number {
  return hashIntegers(seed, crc32(text));
}

/**
 * A step's id is its `name`. An unnamed step's id is its `at`, `do` and `who` or `sides`, so a
 * change to a duration, a count or a rate keeps its targets. `at` is included because it is often
 * all that distinguishes two steps. Steps with the same id are numbered in timeline order.
 */
export function computeStepSeeds(seed: number, timeline: StepIdentity[]): number[] {
  const countById = new Map<string, number>();
  return timeline.map((step) => {
    const selectors = (step.sides ?? [step.who]).map((who) => toArray(who).toSorted());
    const id = step.name ?? JSON.stringify([step.at, step.do, selectors]);
    const duplicateIndex = countById.get(id) ?? 0;
    countById.set(id, duplicateIndex + 1);
    return hashIntegers(hashText(seed, id), duplicateIndex);
  });
}

/**
 * Returns the `count` items with the lowest 32-bit `hashes`, in ascending order. Removing an item
 * therefore replaces at most that item in the result.
 */
export function selectLowestHashes<T>(items: T[], hashes: Uint32Array, count: number): T[] {
  // A repeated step may take a few of very many items, so only those below a threshold are sorted.
  let keys: number[] = [];
  for (let threshold = 2 ** 33 * (count + 1) / items.length; keys.length < count; threshold *= 2) {
    keys = [];
    for (let index = 0; index < items.length; index++) {
      if (hashes[index] < threshold) keys.push(hashes[index] * INDEX_RANGE + index);
    }
  }
  const lowestKeys = new Float64Array(keys).sort().subarray(0, count);
  return Array.from(lowestKeys, (key) => items[key % INDEX_RANGE]);
}
