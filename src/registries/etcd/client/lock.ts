import type { Lock } from "../../../client/client_driver.ts";
import { API, type KeyRange, type LeaseId, toNumber } from "../wire/messages.ts";
import type { Channel, ClientComponent } from "./channel.ts";
import type { Lease } from "./lease.ts";

/**
 * A queue of leased keys, ordered by creation revision, in which each contender watches its
 * predecessor. Each acquisition has its own key, so a delayed request cannot affect a later one.
 */
export class QueueLock implements Lock, ClientComponent {
  #channel?: Channel;
  #acquisitionCount = 0;
  #onAcquired?: (token: number) => void;
  #onReleased?: () => void;
  /** Replies to an earlier attempt are ignored. */
  #attempt = 0;
  #cancelWatch?: () => void;

  constructor(readonly range: KeyRange, readonly lease: Lease) {}

  acquire(onAcquired: (token: number) => void): void {
    this.#acquisitionCount++;
    this.#onAcquired = onAcquired;
    this.#restart();
  }

  release(onReleased: () => void): void {
    this.#onAcquired = undefined;
    this.#onReleased = onReleased;
    this.#restart();
  }

  onConnected(channel: Channel): void {
    this.#channel = channel;
    this.#restart();
  }

  onDisconnected(): void {
    this.#channel = undefined;
  }

  onLeaseGranted(): void {
    this.#restart();
  }

  #getKeyPrefix({ high, low }: LeaseId): string {
    return `${this.range.key}${high.toString(16)}.${(low >>> 0).toString(16)}-`;
  }

  #restart(): void {
    const [channel, lease] = [this.#channel, this.lease.id];
    const attempt = ++this.#attempt;
    this.#cancelWatch?.();
    if (!channel) return;
    if (!lease) return this.#notifyReleased();
    const key = this.#getKeyPrefix(lease) + this.#acquisitionCount;
    if (this.#onReleased) {
      channel.call(API.delete, { key }, () => attempt === this.#attempt && this.#notifyReleased());
    } else if (this.#onAcquired) {
      const onEnqueued = () => attempt === this.#attempt && this.#readQueue(channel, lease, key);
      channel.call(API.put, { key, lease }, onEnqueued, () => this.lease.markLost(lease));
    }
  }

  #notifyReleased(): void {
    const onReleased = this.#onReleased;
    this.#onReleased = undefined;
    onReleased?.();
  }

  #readQueue(channel: Channel, lease: LeaseId, key: string): void {
    const request = { ...this.range, keysOnly: true };
    const attempt = this.#attempt;
    channel.call(API.range, request, ({ header, entries }) => {
      if (attempt !== this.#attempt) return;
      const queue = entries.sort((a, b) => toNumber(a.createdAt) - toNumber(b.createdAt));
      const index = queue.findIndex((entry) => entry.key === key);
      if (index < 0) return this.#restart();
      if (index === 0) return this.#notifyAcquired(toNumber(queue[0].createdAt));
      for (const { key: staleKey } of queue.slice(0, index)) {
        if (staleKey.startsWith(this.#getKeyPrefix(lease))) {
          channel.call(API.delete, { key: staleKey }, () => {});
        }
      }
      const onPredecessorChange = () => {
        this.#cancelWatch?.();
        this.#readQueue(channel, lease, key);
      };
      const predecessor = { key: queue[index - 1].key };
      const watcher = { onEvents: onPredecessorChange, onCompacted: onPredecessorChange };
      this.#cancelWatch = channel.watches.add(predecessor, toNumber(header.revision), watcher);
    });
  }

  #notifyAcquired(token: number): void {
    const onAcquired = this.#onAcquired;
    this.#onAcquired = undefined;
    onAcquired?.(token);
  }
}
