import type { ClientSpec } from "../../../client/client_driver.ts";
import type { View } from "../../../client/view.ts";
import type { ClientSettings } from "../settings.ts";
import type { ClientRequest, ListPosition } from "../wire/protocol.ts";
import type { ClientComponent } from "./centre_session.ts";
import type { ListUpdate, Message } from "./message_decoder.ts";

export type Cache = Pick<View, "set" | "delete" | "retainOnly">;

/** A consumer's copy of one list: read in full, then updated with increments. */
export class Subscription implements ClientComponent {
  /** Absent while the copy may have missed an increment. */
  #position?: ListPosition;
  #isReading = true;
  #readAt = 0;

  constructor(
    readonly spec: ClientSpec<ClientSettings>,
    readonly list: string,
    readonly cache: Cache,
    readonly onList: () => void,
  ) {}

  getInitialRequests(): ClientRequest[] {
    if (this.#isReading || this.spec.settings.onReconnect === "read") return this.#requestList();
    return [{ op: "watch", list: this.list, read: false }];
  }

  getPeriodicRequests(): ClientRequest[] {
    const { settings: { refreshEvery }, host } = this.spec;
    const isDue = refreshEvery !== "never" && host.now() - this.#readAt >= refreshEvery;
    return isDue && !this.#isReading ? this.#requestList() : [];
  }

  handleMessage(message: Message): ClientRequest[] {
    if (!("list" in message) || message.list !== this.list) return [];
    if (message.op === "push") return this.#onPush(message);
    if (message.op === "unchanged") this.#isReading = false;
    if (message.op !== "list") return [];
    this.#isReading = false;
    this.#position = message;
    this.cache.retainOnly(message.revisions);
    this.#merge(message);
    this.onList();
    return [];
  }

  #onPush(push: ListUpdate): ClientRequest[] {
    const isNext = this.#position?.centre === push.centre && this.#position.step + 1 === push.step;
    this.#position = isNext ? push : undefined;
    if (!isNext && this.spec.settings.onGap === "read") {
      return this.#isReading ? [] : this.#requestList();
    }
    this.#merge(push);
    return [];
  }

  #merge({ revisions, removed }: ListUpdate): void {
    for (const id of removed) this.cache.delete(id);
    for (const [id, revision] of revisions) this.cache.set(id, revision);
  }

  #requestList(): ClientRequest[] {
    const have = this.#position && { centre: this.#position.centre, step: this.#position.step };
    this.#isReading = true;
    this.#readAt = this.spec.host.now();
    return [{ op: "watch", list: this.list, read: true, have }];
  }
}
