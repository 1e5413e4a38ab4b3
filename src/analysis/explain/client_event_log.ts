import type { HistoryRecord, RecordOf } from "../../history/records.ts";
import { IdMap } from "../tracking/id_collections.ts";

const MAX_EVENTS = 10;

export type ClientEvent =
  | RecordOf<"up" | "down" | "update" | "session-lost">
  | Pick<RecordOf<"act">, "t" | "type" | "step" | "op">
  | { t: number; type: "first-listed" };

interface ClientState {
  id: number;
  group?: string;
  /** The first event and the latest ones. Immutable, so that a trace can keep a reference. */
  events: readonly ClientEvent[];
  isProvider: boolean;
  subscriptionCount: number;
  paused: boolean;
}

/** The recent events of each client that can still be part of a difference. */
export class ClientEventLog {
  readonly #byId = new IdMap<ClientState>();

  getClient(id: number): Readonly<ClientState> | undefined {
    return this.#byId.get(id);
  }

  addRecord(record: HistoryRecord): void {
    switch (record.type) {
      case "up":
        this.#openClient(record.id, record.group).isProvider = true;
        return this.addEvent(record.id, record);
      case "down":
      case "update":
        return this.addEvent(record.id, record);
      case "session-lost":
        return this.addEvent(record.client, record);
      case "act": {
        const { t, type, step, op, clients = [] } = record;
        for (const id of clients) this.addEvent(id, { t, type, step, op });
      }
    }
  }

  addEvent(id: number, event: ClientEvent): void {
    const client = this.#byId.get(id);
    if (!client) return;
    const { events } = client;
    const kept = events.length < MAX_EVENTS ? events : events.toSpliced(1, 1);
    // Faster than `concat`, and uses less memory than a spread.
    client.events = kept.toSpliced(kept.length, 0, event);
    if (event.type === "act" && event.op === "pause") client.paused = true;
  }

  addSubscription(id: number, group?: string): void {
    this.#openClient(id, group).subscriptionCount++;
  }

  removeSubscription(id: number): void {
    const client = this.#byId.get(id);
    if (client) client.subscriptionCount--;
    this.#deleteIfUnused(id);
  }

  retireProvider(id: number): void {
    const client = this.#byId.get(id);
    if (client) client.isProvider = false;
    this.#deleteIfUnused(id);
  }

  #openClient(id: number, group?: string): ClientState {
    let client = this.#byId.get(id);
    if (!client) {
      client = { id, group, events: [], isProvider: false, subscriptionCount: 0, paused: false };
      this.#byId.add(client);
    }
    client.paused = false;
    return client;
  }

  #deleteIfUnused(id: number): void {
    const client = this.#byId.get(id);
    if (client && !client.isProvider && !client.paused && client.subscriptionCount === 0) {
      this.#byId.delete(id);
    }
  }
}
