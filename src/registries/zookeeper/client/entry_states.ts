import type { DataWatchOwner } from "../wire/watches.ts";
import type { NodeEntry } from "./service_node_cache.ts";

export const UNKNOWN = 0;
/** The entry may be in the view, and must be read again if the next listing has it. */
export const STALE = 1;
export const READING = 2;
/** The entry was read, and a watch will report any change. */
export const CURRENT = 3;

const STATE_MASK = 3;
/** The server has a one-shot data watch on the entry's node for this session. */
const WATCHED = 4;
const NO_FLAGS = new Uint8Array();

/** One watcher's state of each of `entries`, in one byte, because a listing looks up all. */
export class EntryStates implements DataWatchOwner {
  #flags = NO_FLAGS;
  /** The number of entries that are not `UNKNOWN`. */
  knownCount = 0;

  constructor(readonly entries: readonly NodeEntry[]) {}

  get(index: number): number {
    return index < this.#flags.length ? this.#flags[index] & STATE_MASK : UNKNOWN;
  }

  set(index: number, state: number): void {
    if (index >= this.#flags.length) this.#grow();
    const flags = this.#flags[index];
    if ((flags & STATE_MASK) !== UNKNOWN) this.knownCount--;
    if (state !== UNKNOWN) this.knownCount++;
    this.#flags[index] = flags & WATCHED | state;
  }

  markCurrentAsStale(): void {
    for (let index = 0; index < this.#flags.length; index++) {
      if (this.get(index) === CURRENT) this.set(index, STALE);
    }
  }

  /** Requires an earlier `set` of `index`. */
  addWatch(index: number): void {
    this.#flags[index] |= WATCHED;
  }

  removeWatch(index: number): void {
    if (index < this.#flags.length) this.#flags[index] &= STATE_MASK;
  }

  *iterateWatchedPaths(): Iterable<string> {
    for (let index = 0; index < this.#flags.length; index++) {
      if (this.#flags[index] & WATCHED) yield this.entries[index].path.text;
    }
  }

  clearWatches(): void {
    this.#flags = this.#flags.map((flags) => flags & STATE_MASK);
  }

  #grow(): void {
    const grown = new Uint8Array(Math.max(64, 2 * this.entries.length));
    grown.set(this.#flags);
    this.#flags = grown;
  }
}
