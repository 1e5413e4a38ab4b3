import { Buffer } from "node:buffer";
import type { Change } from "../wire/change.ts";
import { formatLine, type ListMessage, type ListPosition } from "../wire/protocol.ts";
import type { Peer } from "./peer.ts";

/** One list, as last pushed to consumers. */
class List {
  readonly watchers = new Set<Peer>();
  readonly payloads = new Map<string, string>();
  /** The payloads of the next push, by name. Undefined removes the entry. */
  readonly pending = new Map<string, string | undefined>();
  #step = 0;
  #encodedList?: Uint8Array;

  constructor(readonly centre: string, readonly name: string) {}

  read(peer: Peer, have?: ListPosition): void {
    if (have?.centre === this.centre && have.step === this.#step) {
      return peer.notify({ op: "unchanged", list: this.name });
    }
    peer.send(this.#encodedList ??= this.#encode("list", [...this.payloads], []));
  }

  push(): void {
    const [set, remove]: [ListMessage["set"], string[]] = [[], []];
    for (const [name, payload] of this.pending) {
      if (payload === this.payloads.get(name)) continue;
      if (payload === undefined) {
        this.payloads.delete(name);
        remove.push(name);
      } else {
        this.payloads.set(name, payload);
        set.push([name, payload]);
      }
    }
    this.pending.clear();
    if (set.length + remove.length === 0) return;
    this.#step++;
    this.#encodedList = undefined;
    const line = this.#encode("push", set, remove);
    for (const peer of this.watchers) if (!peer.isCongested) peer.send(line);
  }

  #encode(op: ListMessage["op"], set: ListMessage["set"], remove: string[]): Uint8Array {
    const { name: list, centre } = this;
    return Buffer.from(formatLine({ op, list, centre, step: this.#step, set, remove }));
  }
}

/** The lists that a centre serves. They change only with a push, so a replay is never visible. */
export class Lists {
  readonly #lists = new Map<string, List>();
  readonly #changed = new Set<List>();

  constructor(readonly centre: string) {}

  stageChange({ list: listName, name, payload, removed }: Change): void {
    const list = this.#getList(listName);
    list.pending.set(name, removed ? undefined : payload);
    this.#changed.add(list);
  }

  push(): void {
    for (const list of this.#changed) list.push();
    this.#changed.clear();
  }

  watch(peer: Peer, request: { list: string; read: boolean; have?: ListPosition }): void {
    const list = this.#getList(request.list);
    list.watchers.add(peer);
    peer.watched.add(list.name);
    if (request.read) list.read(peer, request.have);
  }

  removePeer(peer: Peer): void {
    for (const name of peer.watched) this.#getList(name).watchers.delete(peer);
  }

  #getList(name: string): List {
    return this.#lists.getOrInsertComputed(name, () => new List(this.centre, name));
  }
}
