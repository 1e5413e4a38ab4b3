import type { View } from "../../../client/view.ts";
import type { NodeEntry } from "./service_node_cache.ts";

type ProviderList = Pick<View, "set" | "delete">;

/** Maps the znodes that a watcher has read to entries of a provider list. */
export interface NodeMapping {
  set(entry: NodeEntry, revision: number): void;
  delete(entry: NodeEntry): void;
}

export class SingleNodeMapping implements NodeMapping {
  constructor(readonly list: ProviderList) {}

  set(entry: NodeEntry, revision: number): void {
    this.list.set(entry.id!, revision);
  }

  delete(entry: NodeEntry): void {
    this.list.delete(entry.id!);
  }
}

/** Lists a provider while any of its nodes exists, with the highest revision among them. */
export class MultiNodeMapping implements NodeMapping {
  /** The ids that this consumer read. A later write may change the shared `NodeEntry.id`. */
  readonly #ids = new Map<NodeEntry, number>();
  readonly #revisions = new Map<number, Map<NodeEntry, number>>();

  constructor(readonly list: ProviderList) {}

  set(entry: NodeEntry, revision: number): void {
    const id = entry.id!;
    if (this.#ids.get(entry) !== id) this.delete(entry);
    this.#ids.set(entry, id);
    const nodes = this.#revisions.getOrInsertComputed(id, () => new Map());
    this.list.set(id, Math.max(...nodes.set(entry, revision).values()));
  }

  delete(entry: NodeEntry): void {
    const id = this.#ids.get(entry);
    if (id === undefined) return;
    const nodes = this.#revisions.get(id)!;
    this.#ids.delete(entry);
    nodes.delete(entry);
    if (nodes.size > 0) return this.list.set(id, Math.max(...nodes.values()));
    this.#revisions.delete(id);
    this.list.delete(id);
  }
}
