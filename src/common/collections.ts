export function sum(values: Iterable<number>): number {
  let total = 0;
  for (const value of values) total += value;
  return total;
}

export function range(length: number): number[] {
  return Array.from({ length }, (_, index) => index);
}

export function toArray<T>(value: T | T[] | undefined): T[] {
  if (value === undefined) return [];
  return Array.isArray(value) ? value : [value];
}

export function mapValues<A, B>(
  record: Record<string, A>,
  map: (value: A, key: string) => B,
): Record<string, B> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value, key)]));
}

/** A map that creates missing values with `createValue`, and caches the last key. */
export class MemoizingMap<Key, Value> {
  readonly map = new Map<Key, Value>();
  #key?: Key;
  #value?: Value;

  constructor(readonly createValue: (key: Key) => Value) {}

  get(key: Key): Value {
    if (key === this.#key && this.#value !== undefined) return this.#value;
    this.#key = key;
    return this.#value = this.map.get(key) ?? this.map.getOrInsertComputed(key, this.createValue);
  }
}
