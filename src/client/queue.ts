const MIN_CAPACITY = 2;
/** An empty queue keeps a buffer of up to this capacity. */
const MAX_IDLE_CAPACITY = 32;

/** A FIFO queue in a ring buffer. Unlike an array, it allocates nothing per `push` and `shift`. */
export class Queue<T> {
  /** Its length is a power of two. */
  #items = new Array<T | undefined>(MIN_CAPACITY);
  #head = 0;
  length = 0;

  push(item: T): void {
    if (this.length === this.#items.length) this.#grow();
    this.#items[(this.#head + this.length++) & (this.#items.length - 1)] = item;
  }

  shift(): T | undefined {
    if (this.length === 0) return undefined;
    const items = this.#items;
    const item = items[this.#head];
    items[this.#head] = undefined;
    this.#head = --this.length > 0 ? (this.#head + 1) & (items.length - 1) : 0;
    if (this.length === 0 && items.length > MAX_IDLE_CAPACITY) {
      this.#items = new Array(MIN_CAPACITY);
    }
    return item;
  }

  #grow(): void {
    const [items, head] = [this.#items, this.#head];
    this.#items = new Array(4 * items.length);
    this.#head = 0;
    for (let i = 0; i < items.length; i++) this.#items[i] = items[(head + i) & (items.length - 1)];
  }
}
