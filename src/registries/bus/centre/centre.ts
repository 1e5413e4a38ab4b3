import type { CentreSettings } from "../settings.ts";
import { type Change, createRemoval, formatKey } from "../wire/change.ts";
import type { CentreState, ClientRequest, EntryKey } from "../wire/protocol.ts";
import type { Bus, BusRecord } from "./bus.ts";
import { BusSession, type BusSessionListener, throttleTask } from "./bus_session.ts";
import { ChangeStore, type RepairContext, selectRepairAction } from "./change_store.ts";
import { DesiredState } from "./desired_state.ts";
import { Lists } from "./lists.ts";
import type { Peer } from "./peer.ts";

const SWEEP_INTERVAL_MS = 1000;

/** Publishes its clients' changes, and serves those that it reads back. It persists nothing. */
export class Centre implements BusSessionListener {
  readonly maxRequestBytes: number;
  readonly #id: string;
  readonly #store: ChangeStore;
  readonly #desiredState: DesiredState;
  readonly #lists: Lists;
  readonly #busSession: BusSession;
  readonly #schedulePush: () => void;
  readonly #peers = new Set<Peer>();
  readonly #evictors = new Map<string, Peer[]>();
  #state: CentreState = "replaying";
  #entryCounts = { registrations: 0, removals: 0 };

  constructor(name: string, readonly settings: CentreSettings, bus: Bus) {
    this.maxRequestBytes = bus.maxBatchBytes;
    this.#id = `${name}.${crypto.randomUUID().slice(0, 8)}`;
    this.#store = new ChangeStore(settings.applies);
    this.#desiredState = new DesiredState(this.#store, (change) => this.#publish(change));
    this.#lists = new Lists(this.#id);
    this.#busSession = new BusSession(name, this.#id, settings, bus, this);
    this.#schedulePush = throttleTask(settings.pushEvery, () => {
      if (this.#busSession.isAttached || settings.whileReplaying === "serve") this.#lists.push();
    });
    setInterval(() => this.#closeExpiredPeers(), SWEEP_INTERVAL_MS);
  }

  onConnect(peer: Peer): void {
    this.#peers.add(peer);
  }

  onDisconnect(peer: Peer): void {
    this.#peers.delete(peer);
    this.#lists.removePeer(peer);
  }

  onRequest(peer: Peer, request: ClientRequest): void {
    if (request.op === "status") return this.#reportStatus(peer);
    if (request.op === "leases") return this.#reportLeases(peer);
    if (this.#state === "replaying" && this.settings.whileReplaying === "wait") return peer.close();
    switch (request.op) {
      case "renew":
        peer.isClient = true;
        peer.lease = request.lease;
        if (this.settings.renewals === "bus") {
          for (const change of this.#desiredState.listChanges(peer)) this.#publish(change);
        }
        return peer.notify({ op: "state", state: this.#state });
      case "register": {
        const { list, name, version, payload, permanent } = request;
        const lease = permanent ? 0 : peer.lease;
        const change = { list, name, version, owner: this.#id, lease, payload };
        return this.#desiredState.request(peer, change);
      }
      case "withdraw":
        return this.#desiredState.request(peer, createRemoval(request, this.#id, "withdrawn"));
      case "evict":
        return this.#evict(peer, request);
      case "watch":
        return this.#lists.watch(peer, request);
    }
  }

  onReplay(): void {
    if (this.settings.resumeFrom === "start") this.#store.markAllDiverged(performance.now());
  }

  onRecord({ key, value }: BusRecord): void {
    if (value === null) return this.#store.applyTombstone(key, performance.now());
    const change: Change = JSON.parse(value);
    const previous = this.#store.get(key);
    if (!this.#store.apply(key, change, performance.now())) return;
    this.#desiredState.onApplied(key, change, previous);
    for (const peer of this.#evictors.get(key) ?? []) {
      peer.notify({ op: "evicted", done: change.removed === "evicted" });
    }
    this.#evictors.delete(key);
    this.#lists.stageChange(change);
    this.#schedulePush();
  }

  onCaughtUp(): void {
    // The lists must be current before any read is served in the new state.
    if (this.#state !== "attached") this.#lists.push();
    this.#state = "attached";
    const now = performance.now();
    const unstored = this.#desiredState.expireAndListUnstored(now);
    for (const change of this.settings.repair ? unstored : []) {
      if (!this.#busSession.isInFlight(formatKey(change))) this.#publish(change);
    }
    this.#repairEntries(now);
  }

  onBusLost(): void {
    this.#state = "cut off";
    if (this.settings.whenCutOff === "clear") {
      for (const { change } of this.#store.entries.values()) {
        this.#lists.stageChange(createRemoval(change, this.#id, "expired"));
      }
      this.#store.entries.clear();
    }
    this.#lists.push();
    for (const peer of this.#peers) {
      if (peer.isClient) peer.notify({ op: "state", state: this.#state });
    }
  }

  #repairEntries(now: number): void {
    const busSession = this.#busSession;
    const context: RepairContext = {
      now,
      id: this.#id,
      settings: this.settings,
      isLeased: (key) => this.#desiredState.isLeased(key),
      getSilentSince: (centre) => busSession.getSilentSince(centre),
      getAttachedSince: (since) => busSession.getAttachedSince(since),
    };
    const entryCounts = this.#entryCounts = { registrations: 0, removals: 0 };
    for (const [key, entry] of this.#store.entries) {
      const { change } = entry;
      if (change.removed) entryCounts.removals++;
      else if (change.lease > 0) entryCounts.registrations++;
      const action = selectRepairAction(key, entry, context);
      if (!action || busSession.isInFlight(key)) continue;
      if (action === "tombstone") busSession.publish(key, null);
      else if (action === "republish") this.#publish(change);
      else this.#publish(createRemoval(change, this.#id, "expired"));
    }
  }

  /** Bypasses `#desiredState`, so that the provider learns of the eviction only from the bus. */
  #evict(peer: Peer, request: EntryKey & { isRetry: boolean }): void {
    const key = formatKey(request);
    const storedChange = this.#store.get(key);
    if (!storedChange || storedChange.removed) {
      const done = request.isRetry && storedChange?.removed === "evicted";
      return peer.notify({ op: "evicted", done });
    }
    this.#evictors.getOrInsert(key, []).push(peer);
    this.#publish(createRemoval(storedChange, this.#id, "evicted"));
  }

  #publish(change: Change): void {
    this.#busSession.publish(formatKey(change), JSON.stringify(change));
  }

  #closeExpiredPeers(): void {
    const now = performance.now();
    for (const peer of this.#peers) if (peer.isExpired(now)) peer.close();
  }

  #reportLeases(peer: Peer): void {
    const unexpiredKeys = [];
    for (const [key, { change }] of this.#store.entries) {
      // No centre publishes the expiry of an evicted key, so an overdue lease on it has expired.
      if (!change.removed || change.removed === "withdrawn") unexpiredKeys.push(key);
    }
    peer.notify({ state: this.#state, unexpiredKeys });
  }

  #reportStatus(peer: Peer): void {
    const { counters: busCounters, writeQueue: { size: outstanding } } = this.#busSession;
    const connections = this.#peers.size - 1;
    const counters = { ...this.#entryCounts, ...busCounters, connections, outstanding };
    peer.notify({ state: this.#state, counters });
  }
}
