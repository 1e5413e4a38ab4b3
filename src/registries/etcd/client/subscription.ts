import { Buffer } from "node:buffer";
import type { DriverContext } from "../../../client/client_driver.ts";
import { parseRevision } from "../../../client/payload.ts";
import type { ConfigView, View } from "../../../client/view.ts";
import type { ClientSettings } from "../settings.ts";
import { API, type KeyRange, type KeyValue, toNumber } from "../wire/messages.ts";
import type { Channel, ClientComponent } from "./channel.ts";

/** Applies the listings and events of `range` to a view. */
interface WatchSink {
  range: KeyRange;
  replace(entries: KeyValue[]): void;
  put(entry: KeyValue): void;
  delete(entry: KeyValue): void;
}

/** Lists `sink.range`, and watches it from the revision of that listing. */
export class Subscription implements ClientComponent {
  /** The revision of the last listing or event. */
  #revision?: number;

  constructor(
    readonly sink: WatchSink,
    readonly settings: Pick<ClientSettings, "onReconnect" | "onGap">,
    readonly onListed: () => void,
  ) {}

  onConnected(channel: Channel): void {
    if (this.#revision === undefined || this.settings.onReconnect === "read") this.#list(channel);
    else this.#watch(channel, this.#revision);
  }

  #list(channel: Channel): void {
    channel.call(API.range, this.sink.range, ({ header, entries }) => {
      this.sink.replace(entries);
      this.#revision = toNumber(header.revision);
      this.#watch(channel, this.#revision);
      this.onListed();
    });
  }

  #watch(channel: Channel, revision: number): void {
    const { sink } = this;
    channel.watches.add(sink.range, revision, {
      onEvents: (events) => {
        for (const { deleted, entry } of events) {
          if (deleted) sink.delete(entry);
          else sink.put(entry);
        }
        this.#revision = toNumber(events.at(-1)!.entry.changedAt);
      },
      onCompacted: () => this.settings.onGap === "read" && this.#list(channel),
    });
  }
}

interface DecodedEntry {
  /** Absent if the run did not create the key. */
  id?: number;
  /** The value that was parsed last, and the provider revision in it. */
  value?: Buffer;
  revision?: number;
}

/**
 * Parses each key and value of one service once, however many consumers receive it. Only the
 * parsing is shared: every consumer still receives the bytes from its own member.
 */
export class ServiceDecodeCache {
  readonly #entries = new Map<string, DecodedEntry>();

  constructor(
    readonly service: string,
    readonly range: KeyRange,
    readonly context: DriverContext,
  ) {}

  createSink(view: View): WatchSink {
    const put = (entry: KeyValue) => {
      const { id, revision } = this.#decode(entry);
      if (id === undefined || revision === undefined) return;
      view.set(id, revision);
      return id;
    };
    return {
      range: this.range,
      put,
      replace: (entries) => view.retainOnly(new Set(entries.map(put))),
      delete: ({ key }) => {
        const { id } = this.#getEntry(key);
        if (id !== undefined) view.delete(id);
      },
    };
  }

  #getEntry(key: string): DecodedEntry {
    return this.#entries.getOrInsertComputed(key, () => (
      { id: this.context.findProviderId(this.service, key.slice(this.range.key.length)) }
    ));
  }

  #decode({ key, value }: KeyValue): DecodedEntry {
    const decoded = this.#getEntry(key);
    if (decoded.id !== undefined && !decoded.value?.equals(value)) {
      decoded.value = Buffer.from(value);
      decoded.revision = parseRevision(value);
    }
    return decoded;
  }
}

/** A client keeps the last value of a deleted key. */
export function createConfigSink(key: string, view: ConfigView): WatchSink {
  const put = ({ value }: KeyValue) => view.set(parseRevision(value) ?? view.revision);
  return { range: { key }, put, replace: (entries) => entries.forEach(put), delete() {} };
}
