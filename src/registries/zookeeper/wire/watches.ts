import type { JuteWriter } from "./jute.ts";
import { WatchEvent } from "./protocol.ts";

/** One bit per kind, in the order in which a setWatches2 request lists them. */
const KIND_BITS = { data: 1, exist: 2, child: 4, persistent: 8, recursive: 16 };
export type WatchKind = keyof typeof KIND_BITS;

/** The Java client's value. It keeps a request well below the server's packet limit. */
const MAX_BATCH_CHARACTERS = 128 * 1024;

/** Tracks its own data watches, because it has too many to store a path for each. */
export interface DataWatchOwner {
  iterateWatchedPaths(): Iterable<string>;
  clearWatches(): void;
}

/** The active watches of a session, which must be restored on each new connection. */
export class WatchSet {
  /** The sum of the `KIND_BITS` of each path. */
  readonly #kindsByPath = new Map<string, number>();
  #owners: readonly DataWatchOwner[] = [];

  add(kind: WatchKind, path: string): void {
    this.#kindsByPath.set(path, (this.#kindsByPath.get(path) ?? 0) | KIND_BITS[kind]);
  }

  addOwner(owner: DataWatchOwner): void {
    this.#owners = this.#owners.concat(owner);
  }

  clear(): void {
    this.#kindsByPath.clear();
    for (const owner of this.#owners) owner.clearWatches();
  }

  /** Removes the one-shot watches on `path` that `event` triggered, except those of owners. */
  removeTriggered(event: number, path: string): void {
    const kinds = this.#kindsByPath.get(path);
    if (kinds === undefined) return;
    const { data, exist, child } = KIND_BITS;
    // The entry stays, because a child watch is set again at once.
    if (event === WatchEvent.childrenChanged) {
      return void this.#kindsByPath.set(path, kinds & ~child);
    }
    const remaining = kinds & ~(data | exist | (event === WatchEvent.deleted ? child : 0));
    if (remaining === 0) this.#kindsByPath.delete(path);
    else this.#kindsByPath.set(path, remaining);
  }

  /** Sends all paths, prefixed with `root`, in batches. `beginRequest` starts each setWatches2. */
  restore(root: string, beginRequest: () => JuteWriter): void {
    const kindBits = Object.values(KIND_BITS);
    let batch: string[][] = [];
    let characterCount = 0;
    const sendBatch = () => {
      const request = beginRequest();
      for (const index of kindBits.keys()) {
        request.writeInt(batch[index]?.length ?? 0);
        for (const path of batch[index] ?? []) request.writeString(path);
      }
      request.endFrame();
      batch = [];
      characterCount = 0;
    };
    for (const [index, bit] of kindBits.entries()) {
      for (const path of this.#getPaths(bit)) {
        (batch[index] ??= []).push(root + path);
        characterCount += root.length + path.length;
        if (characterCount >= MAX_BATCH_CHARACTERS) sendBatch();
      }
    }
    if (characterCount > 0) sendBatch();
  }

  #getPaths(kindBit: number): Set<string> {
    const paths = new Set<string>();
    for (const [path, kinds] of this.#kindsByPath) if (kinds & kindBit) paths.add(path);
    for (const owner of kindBit === KIND_BITS.data ? this.#owners : []) {
      for (const path of owner.iterateWatchedPaths()) paths.add(path);
    }
    return paths;
  }
}
