const NO_PAIRS = new Int32Array();
const MIN_CAPACITY = 8;

/**
 * Maps provider ids to revisions, in order of id. A fleet's views have millions of entries, and one
 * takes 8 bytes here, against 28 in a `Map`.
 */
export class RevisionMap {
  /** Each id, followed by its revision. */
  #pairs = NO_PAIRS;
  #length = 0;

  get(id: number): number | undefined {
    const offset = this.#findOffset(id);
    return this.#hasIdAt(offset, id) ? this.#pairs[offset + 1] : undefined;
  }

  /** Returns false if `id` had this revision already. */
  set(id: number, revision: number): boolean {
    const offset = this.#findOffset(id);
    if (!this.#hasIdAt(offset, id)) this.#insertAt(offset, id);
    else if (this.#pairs[offset + 1] === revision) return false;
    this.#pairs[offset + 1] = revision;
    return true;
  }

  /** Returns false if `id` was absent. */
  delete(id: number): boolean {
    const offset = this.#findOffset(id);
    if (!this.#hasIdAt(offset, id)) return false;
    this.#pairs.copyWithin(offset, offset + 2, this.#length);
    this.#length -= 2;
    return true;
  }

  /** Returns the ids that `includes` accepts. */
  filterIds(includes: (id: number) => boolean): number[] {
    const ids = [];
    for (let offset = 0; offset < this.#length; offset += 2) {
      if (includes(this.#pairs[offset])) ids.push(this.#pairs[offset]);
    }
    return ids;
  }

  #hasIdAt(offset: number, id: number): boolean {
    return offset < this.#length && this.#pairs[offset] === id;
  }

  /** The offset of the first id that is not below `id`. */
  #findOffset(id: number): number {
    const pairs = this.#pairs;
    let low = 0;
    let high = this.#length >> 1;
    // Ids are assigned in ascending order, so a new one is usually the highest.
    if (high === 0 || pairs[2 * high - 2] < id) return this.#length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (pairs[2 * middle] < id) low = middle + 1;
      else high = middle;
    }
    return 2 * low;
  }

  #insertAt(offset: number, id: number): void {
    if (this.#length === this.#pairs.length) {
      const grown = new Int32Array(2 * Math.max(MIN_CAPACITY, this.#length));
      grown.set(this.#pairs);
      this.#pairs = grown;
    }
    if (offset < this.#length) this.#pairs.copyWithin(offset + 2, offset, this.#length);
    this.#pairs[offset] = id;
    this.#length += 2;
  }
}
