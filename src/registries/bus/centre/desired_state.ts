import { type Change, compareChanges, formatKey } from "../wire/change.ts";
import type { ChangeStore } from "./change_store.ts";
import type { Peer } from "./peer.ts";

interface DesiredEntry {
  change: Change;
  peer: Peer;
  isStored: boolean;
}

/** The changes that this centre's own clients requested. A registration's entry is its lease. */
export class DesiredState {
  readonly #entries = new Map<string, DesiredEntry>();
  readonly #keysByPeer = new WeakMap<Peer, Set<string>>();

  constructor(readonly store: ChangeStore, readonly publish: (change: Change) => void) {}

  isLeased(key: string): boolean {
    const entry = this.#entries.get(key);
    return entry !== undefined && !entry.change.removed;
  }

  request(peer: Peer, change: Change): void {
    const key = formatKey(change);
    const competing = this.#entries.get(key);
    const held = Math.max(this.store.get(key)?.version ?? 0, competing?.change.version ?? 0);
    if (change.version <= held && this.store.applies === "newer") {
      return sendRefusal(peer, change, held);
    }
    if (competing && competing.peer !== peer) {
      sendRefusal(competing.peer, competing.change, change.version);
    }
    this.#entries.set(key, { change, peer, isStored: false });
    this.#keysByPeer.getOrInsertComputed(peer, () => new Set()).add(key);
    this.publish(change);
  }

  /** Called when `change`, read from the bus, has replaced `previous`. */
  onApplied(key: string, change: Change, previous?: Change): void {
    const entry = this.#entries.get(key);
    if (!entry) return;
    const order = compareChanges(change, entry.change);
    if (order > 0) sendRefusal(entry.peer, entry.change, change.version);
    if (order === 0 && !entry.isStored) {
      entry.isStored = true;
      const lapsed = !previous || previous.removed === "expired";
      entry.peer.notify({ op: "stored", list: change.list, version: change.version, lapsed });
    }
    if (order > 0 || (order === 0 && change.removed)) this.#entries.delete(key);
  }

  listChanges(peer: Peer): Change[] {
    return [...this.#keysByPeer.get(peer) ?? []].flatMap((key) => {
      const entry = this.#entries.get(key);
      return entry?.peer === peer ? entry.change : [];
    });
  }

  /** Drops the entries of expired peers, and returns the changes that the bus still lacks. */
  expireAndListUnstored(now: number): Change[] {
    const unstored = [];
    for (const [key, entry] of this.#entries) {
      if (!entry.change.removed && entry.peer.isExpired(now)) {
        this.#entries.delete(key);
        // Otherwise a late renewal would be acknowledged.
        entry.peer.close();
      } else if (!entry.isStored || !this.store.entries.has(key)) unstored.push(entry.change);
    }
    return unstored;
  }
}

function sendRefusal(peer: Peer, { list, version }: Change, held: number): void {
  peer.notify({ op: "refused", list, version, held });
}
