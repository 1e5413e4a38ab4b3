import { Buffer } from "node:buffer";
import type { DriverContext } from "../../../client/client_driver.ts";
import { getConfigListName, type ListMessage, type Notification } from "../wire/protocol.ts";

const CACHE_SLOTS = 256;
const CONFIG_LIST_PREFIX = getConfigListName("");
const textDecoder = new TextDecoder();

/** A list message with provider ids and revisions. A configuration value has the id 0. */
export interface ListUpdate extends Omit<ListMessage, "set" | "remove"> {
  revisions: Map<number, number>;
  removed: number[];
}

export type Message = Notification | ListUpdate;

/**
 * Decodes a line once, however many clients receive it. Only the decoding is shared: every
 * client still receives the bytes from its own centre.
 */
export class MessageDecoder {
  readonly #recent = new Map<number, { bytes: Uint8Array; message: Message }>();

  constructor(readonly findProviderId: DriverContext["findProviderId"]) {}

  decode(line: Uint8Array): Message {
    const slot = getCacheSlot(line);
    const recent = this.#recent.get(slot);
    if (recent && Buffer.compare(recent.bytes, line) === 0) return recent.message;
    const parsed: Notification | ListMessage = JSON.parse(textDecoder.decode(line));
    const message = "set" in parsed ? this.#translate(parsed) : parsed;
    this.#recent.set(slot, { bytes: new Uint8Array(line), message });
    return message;
  }

  #translate({ set, remove, ...position }: ListMessage): ListUpdate {
    const { list } = position;
    const getId = (name: string) =>
      list.startsWith(CONFIG_LIST_PREFIX) ? 0 : this.findProviderId(list, name);
    const revisions = new Map<number, number>();
    for (const [name, payload] of set) {
      const id = getId(name);
      if (id !== undefined) revisions.set(id, JSON.parse(payload).revision);
    }
    return { ...position, revisions, removed: remove.flatMap((name) => getId(name) ?? []) };
  }
}

/** Hashes the start of `line`, which has its list, centre and step. */
function getCacheSlot(line: Uint8Array): number {
  let hash = line.length;
  for (let i = Math.min(line.length, 80) - 1; i > 0; i--) hash = (hash * 31 + line[i]) & 0xffffff;
  return hash % CACHE_SLOTS;
}
