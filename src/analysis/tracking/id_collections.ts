const MIN_TABLE_SIZE = 64;
/** `IdMap` keeps at least this many table entries per item, so that few ids collide. */
const ENTRIES_PER_ITEM = 4;

/**
 * Items by id, in a direct-mapped table. Ids are dense, so an operation reads one entry, where a
 * `Map` of 20,000 items has two or three cache misses.
 */
export class IdMap<T extends { id: number }> {
  size = 0;
  #table = createTable<T>(MIN_TABLE_SIZE);
  /** The items that a later one has displaced from `#table`. */
  #displaced = new Map<number, T>();

  get(id: number): T | undefined {
    const item = this.#table[id & (this.#table.length - 1)];
    return item !== undefined && item.id === id ? item : this.#displaced.get(id);
  }

  /** Replaces any item with the same id. */
  add(item: T): void {
    this.delete(item.id);
    if (++this.size * ENTRIES_PER_ITEM > this.#table.length) {
      const items = this.listItems();
      this.#table = createTable(2 * this.#table.length);
      this.#displaced = new Map();
      for (const other of items) this.#insert(other);
    }
    this.#insert(item);
  }

  delete(id: number): void {
    const index = id & (this.#table.length - 1);
    if (this.#table[index]?.id === id) this.#table[index] = undefined;
    else if (this.#displaced.size === 0 || !this.#displaced.delete(id)) return;
    this.size--;
  }

  /** In no particular order. */
  listItems(): T[] {
    return [...this.#table.filter((item) => item !== undefined), ...this.#displaced.values()];
  }

  #insert(item: T): void {
    const index = item.id & (this.#table.length - 1);
    const previous = this.#table[index];
    if (previous !== undefined) this.#displaced.set(previous.id, previous);
    this.#table[index] = item;
  }
}

function createTable<T>(size: number): (T | undefined)[] {
  return new Array(size).fill(undefined);
}

const PAGE_SIZE = 256;
const NO_PAGES = new Int32Array();

/** An integer for each client id, 0 until set. Ids are dense, so each costs four bytes. */
export class IdTable {
  /** Where each page starts in `#values`, by its first id. */
  readonly #starts = new Map<number, number>();
  #values = NO_PAGES;
  /** The last page that was found, since consecutive lookups are mostly for nearby ids. */
  #cachedFirstId = NaN;
  #cachedStart = 0;

  get(id: number): number {
    const offset = id & (PAGE_SIZE - 1);
    const start = this.#findPage(id - offset);
    return start === undefined ? 0 : this.#values[start + offset];
  }

  set(id: number, value: number): void {
    const offset = id & (PAGE_SIZE - 1);
    const start = this.#findPage(id - offset) ?? this.#addPage(id - offset);
    this.#values[start + offset] = value;
  }

  #findPage(firstId: number): number | undefined {
    if (firstId === this.#cachedFirstId) return this.#cachedStart;
    const start = this.#starts.get(firstId);
    if (start === undefined) return undefined;
    this.#cachedFirstId = firstId;
    return this.#cachedStart = start;
  }

  #addPage(firstId: number): number {
    const [start, old] = [this.#starts.size * PAGE_SIZE, this.#values];
    if (start === old.length) (this.#values = new Int32Array(2 * start || PAGE_SIZE)).set(old);
    this.#starts.set(firstId, start);
    return start;
  }
}

/** A set of ids, at one bit each. */
export class IdSet {
  readonly #words = new IdTable();

  has(id: number): boolean {
    return (this.#words.get(getWordIndex(id)) & 1 << id) !== 0;
  }

  add(id: number): void {
    this.#words.set(getWordIndex(id), this.#words.get(getWordIndex(id)) | 1 << id);
  }

  delete(id: number): void {
    this.#words.set(getWordIndex(id), this.#words.get(getWordIndex(id)) & ~(1 << id));
  }
}

function getWordIndex(id: number): number {
  return (id - (id & 31)) / 32;
}
