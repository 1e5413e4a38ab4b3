import { Buffer } from "node:buffer";
import { API, isSameId, toNumber } from "../wire/messages.ts";
import type { Channel, ClientComponent } from "./channel.ts";
import type { Lease } from "./lease.ts";

/** Keeps one value at one key, attached to `lease` if there is one. */
export class Registration implements ClientComponent {
  #value: Uint8Array;
  #pendingAcks: (() => void)[];
  #channel?: Channel;
  /** The value or the lease is newer than the last put that was acknowledged. */
  #isDirty = true;
  #wasSent = false;
  // Reset for each channel: after a wipe, the cluster's revisions restart from 1.
  #isBusy = false;
  #isWatching = false;
  /** The revisions at which the key was last known to be correct, and last seen to change. */
  #verifiedRevision = 0;
  #changedRevision = 0;

  constructor(
    readonly key: string,
    value: Uint8Array,
    readonly shouldRestore: boolean,
    onStored: () => void,
    readonly lease?: Lease,
  ) {
    this.#value = value;
    this.#pendingAcks = [onStored];
  }

  onConnected(channel: Channel): void {
    this.#channel = channel;
    this.#isBusy = this.#isWatching = false;
    this.#verifiedRevision = this.#changedRevision = 0;
    if (this.shouldRestore && this.#wasSent) this.#readState();
    else this.#reconcile();
  }

  onDisconnected(): void {
    this.#channel = undefined;
  }

  onLeaseGranted(): void {
    this.#isDirty = true;
    this.#reconcile();
  }

  update(value: Uint8Array, onStored: () => void): void {
    this.#value = value;
    this.#pendingAcks.push(onStored);
    this.#isDirty = true;
    this.#reconcile();
  }

  /** Reads before writing, since even a put of the same value notifies every watcher. */
  #readState(): void {
    this.#isBusy = true;
    this.#channel!.call(API.range, { key: this.key }, ({ header, entries: [entry] }) => {
      this.#isDirty = !entry || Buffer.compare(entry.value, this.#value) !== 0 ||
        this.lease !== undefined && !isSameId(entry.lease, this.lease.id);
      this.#completeRequest(toNumber(header.revision));
    });
  }

  #reconcile(): void {
    const [channel, value, lease] = [this.#channel, this.#value, this.lease?.id];
    if (!channel || this.#isBusy || this.lease && !lease) return;
    if (!this.#isDirty && this.#changedRevision <= this.#verifiedRevision) return;
    this.#isBusy = this.#isDirty = this.#wasSent = true;
    channel.call(API.put, { key: this.key, value, lease }, ({ header }) => {
      this.#isDirty = value !== this.#value || lease !== this.lease?.id;
      this.#completeRequest(toNumber(header.revision));
    }, () => {
      this.#isBusy = false;
      if (lease) this.lease?.markLost(lease);
      this.#reconcile();
    });
  }

  #completeRequest(revision: number): void {
    this.#isBusy = false;
    this.#verifiedRevision = revision;
    if (this.shouldRestore && !this.#isWatching) this.#watch();
    if (!this.#isDirty) this.#pendingAcks.splice(0).forEach((onStored) => onStored());
    this.#reconcile();
  }

  #watch(): void {
    this.#isWatching = true;
    this.#channel!.watches.add({ key: this.key }, this.#verifiedRevision, {
      onEvents: (events) => {
        this.#changedRevision = toNumber(events.at(-1)!.entry.changedAt);
        this.#reconcile();
      },
      onCompacted: () => {
        this.#isWatching = false;
        if (!this.#isBusy) this.#readState();
      },
    });
  }
}
