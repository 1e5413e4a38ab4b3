import type { CentreSettings } from "../settings.ts";
import { HEARTBEATS_PER_TIMEOUT } from "../wire/protocol.ts";
import { type Bus, type BusRecord, type BusWriter, WriteQueue } from "./bus.ts";
import { logMessage } from "./peer.ts";

/** Returns a function that schedules `task` to run soon, but at most once per `intervalMs`. */
export function throttleTask(intervalMs: number, task: () => void): () => void {
  let ranAt = -Infinity;
  let isScheduled = false;
  return () => {
    if (isScheduled) return;
    isScheduled = true;
    setTimeout(() => {
      isScheduled = false;
      ranAt = performance.now();
      task();
    }, Math.max(0, ranAt + intervalMs - performance.now()));
  };
}

const RECONNECT_DELAY_MS = 300;
/** Cannot collide with an entry's key, since no list name contains a space. */
const HEARTBEAT_PREFIX = " beat ";

export interface BusSessionListener {
  /** A new connection will now read the bus. */
  onReplay(): void;
  onRecord(record: BusRecord): void;
  /** The centre has read its own heartbeat, and therefore every earlier record. */
  onCaughtUp(): void;
  onBusLost(): void;
}

/** One connection to the bus, until it fails. */
interface BusConnection {
  abortController: AbortController;
  write?: BusWriter;
  writingSince?: number;
  lastReceivedAt: number;
  firstHeartbeat: number;
}

/**
 * Keeps a centre connected to the bus. Only reading its own heartbeats back proves that both
 * directions work, since a partitioned leader still answers fetches, with no records. Other centres
 * use the heartbeats for failure detection.
 */
export class BusSession {
  readonly counters = { published: 0, received: 0, attachments: 0 };
  readonly writeQueue = new WriteQueue();
  readonly #scheduleWrite: () => void;
  readonly #heartbeatKey: string;
  /** By key: the last heartbeat before it was published. Any later one is read after the key. */
  readonly #inFlight = new Map<string, number>();
  readonly #heartbeatReceivedAt = new Map<string, number>();
  /** Each reason is logged once per outage. */
  readonly #loggedReasons = new Set<string>();
  #connection?: BusConnection;
  #heartbeatCount = 0;
  #caughtUpAt?: number;

  /** `id` changes with each start of the centre, and `name` does not. */
  constructor(
    name: string,
    readonly id: string,
    readonly settings: CentreSettings,
    readonly bus: Bus,
    readonly listener: BusSessionListener,
  ) {
    this.#heartbeatKey = HEARTBEAT_PREFIX + name;
    this.#scheduleWrite = throttleTask(settings.linger, () => this.#write());
    setInterval(() => this.#onHeartbeatTimer(), settings.busTimeout / HEARTBEATS_PER_TIMEOUT);
    setTimeout(() => this.#connect());
  }

  get isAttached(): boolean {
    return this.#caughtUpAt !== undefined;
  }

  /** The record may be lost if the connection fails before it is read back. */
  publish(key: string, value: BusRecord["value"]): void {
    this.writeQueue.set(key, value);
    this.#inFlight.set(key, this.#heartbeatCount);
    this.#scheduleWrite();
  }

  isInFlight(key: string): boolean {
    return this.#inFlight.has(key);
  }

  /** The later of `since` and the last catch-up: no heartbeat is received during an outage. */
  getAttachedSince(since: number): number {
    return Math.max(since, this.#caughtUpAt ?? Infinity);
  }

  getSilentSince(centre: string): number {
    return this.getAttachedSince(this.#heartbeatReceivedAt.get(centre) ?? -Infinity);
  }

  async #connect(): Promise<void> {
    const abortController = new AbortController();
    const connection: BusConnection = this.#connection = {
      abortController,
      lastReceivedAt: performance.now(),
      firstHeartbeat: this.#heartbeatCount + 1,
    };
    const onError = (error: Error) => this.#failConnection(connection, error.message);
    const onRecords = (records: BusRecord[]) => this.#receive(connection, records);
    this.listener.onReplay();
    try {
      connection.write = await this.bus.connect({ onRecords, onError }, abortController.signal);
    } catch (error) {
      return onError(error as Error);
    }
    if (connection !== this.#connection) return;
    // Queued records may be stale, and the centre republishes those that are still missing.
    this.writeQueue.clear();
    this.#inFlight.clear();
    this.#sendHeartbeat();
  }

  #failConnection(connection: BusConnection, reason: string): void {
    if (connection !== this.#connection) return;
    if (!this.#loggedReasons.has(reason)) logMessage(`bus unavailable: ${reason}`);
    this.#loggedReasons.add(reason);
    if (this.isAttached) {
      this.#caughtUpAt = undefined;
      this.listener.onBusLost();
    }
    if (this.settings.recovery === "library" && this.counters.attachments > 0) return;
    this.#connection = undefined;
    connection.abortController.abort();
    setTimeout(() => this.#connect(), RECONNECT_DELAY_MS);
  }

  #onHeartbeatTimer(): void {
    const connection = this.#connection;
    if (connection && this.#checkTimeout(connection) && connection.write) this.#sendHeartbeat();
  }

  /** Fails `connection` if it has timed out. Returns whether it is still the current one. */
  #checkTimeout(connection: BusConnection): boolean {
    const waitingSince = Math.min(connection.lastReceivedAt, connection.writingSince ?? Infinity);
    const { busTimeout } = this.settings;
    if (performance.now() - waitingSince > busTimeout) {
      this.#failConnection(connection, `no progress within busTimeout (${busTimeout} ms)`);
    }
    return connection === this.#connection;
  }

  #sendHeartbeat(): void {
    if (this.writeQueue.has(this.#heartbeatKey)) return;
    this.writeQueue.set(this.#heartbeatKey, JSON.stringify([this.id, ++this.#heartbeatCount]));
    this.#scheduleWrite();
  }

  async #write(): Promise<void> {
    const connection = this.#connection;
    if (!connection?.write || connection.writingSince !== undefined || this.writeQueue.size === 0) {
      return;
    }
    const batch = this.writeQueue.takeBatch(this.settings.batchSize, this.bus.maxBatchBytes);
    this.counters.published += batch.length;
    connection.writingSince = performance.now();
    await connection.write(batch).catch((error) => this.#failConnection(connection, error.message));
    connection.writingSince = undefined;
    if (this.writeQueue.size > 0) this.#scheduleWrite();
  }

  #receive(connection: BusConnection, records: BusRecord[]): void {
    // After a long pause, compaction may have removed records that the centre never read.
    if (!this.#checkTimeout(connection)) return;
    const now = connection.lastReceivedAt = performance.now();
    this.counters.received += records.length;
    let ownHeartbeat = 0;
    for (const record of records) {
      if (!record.key.startsWith(HEARTBEAT_PREFIX)) {
        this.listener.onRecord(record);
        continue;
      }
      const [centre, heartbeat]: [string, number] = JSON.parse(record.value!);
      this.#heartbeatReceivedAt.set(centre, now);
      if (centre === this.id) ownHeartbeat = heartbeat;
    }
    if (ownHeartbeat >= connection.firstHeartbeat) this.#onOwnHeartbeat(ownHeartbeat, now);
  }

  #onOwnHeartbeat(heartbeat: number, now: number): void {
    for (const [key, previousHeartbeat] of this.#inFlight) {
      if (previousHeartbeat < heartbeat) this.#inFlight.delete(key);
    }
    if (!this.isAttached) {
      this.#caughtUpAt = now;
      this.counters.attachments++;
      this.#loggedReasons.clear();
      logMessage("caught up with the bus");
    }
    this.listener.onCaughtUp();
  }
}
