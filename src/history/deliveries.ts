/**
 * Changes to views, in time order, as they pass from a worker to the history. Each is `STRIDE`
 * integers: its time in ticks, and the `sub`, `id` and `revision` of `OnDelivery`. JSON encodes
 * these several times faster than it does records.
 */
export type Deliveries = number[];

export const STRIDE = 4;
/** The history's resolution. */
export const TICKS_PER_MS = 100;

/** Returns the offset of the first delivery, from `start` on, that is not before `t`. */
export function findDeliveryOffset(deliveries: Deliveries, t: number, start = 0): number {
  let offset = start;
  while (offset < deliveries.length && deliveries[offset] / TICKS_PER_MS < t) offset += STRIDE;
  return offset;
}

/** At equal times, those of `first` come first. */
export function mergeDeliveries(first: Deliveries, second: Deliveries): Deliveries {
  if (first.length === 0) return second;
  if (second.length === 0) return first;
  const merged: Deliveries = [];
  for (let i = 0, j = 0; i < first.length || j < second.length;) {
    const takesFirst = j === second.length || i < first.length && first[i] <= second[j];
    const source = takesFirst ? first : second;
    const offset = (takesFirst ? i += STRIDE : j += STRIDE) - STRIDE;
    merged.push(source[offset], source[offset + 1], source[offset + 2], source[offset + 3]);
  }
  return merged;
}
