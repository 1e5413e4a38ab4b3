import type { Clock } from "../common/time.ts";

/** Decides whether, and when, the callback of a due timer is called. */
export interface TimerOwner {
  onTimerDue(timer: Timer): void;
}

export class Timer {
  constructor(public callback: (() => void) | undefined, readonly owner?: TimerOwner) {}

  cancel(): void {
    this.callback = undefined;
  }
}

interface Bucket {
  timeout: ReturnType<typeof setTimeout>;
  timers: Timer[];
}

/**
 * Coalesces timers into shared wake-ups, which cost far more than the callbacks. A timer is late by
 * at most a tenth of its delay, and by at most 100 ms.
 */
export class Timers {
  readonly #buckets = new Map<number, Bucket>();

  constructor(readonly clock: Clock) {}

  schedule(delayMs: number, callback: () => void, owner?: TimerOwner): Timer {
    const now = this.clock.now();
    const granularityMs = delayMs >= 1000 ? 100 : delayMs >= 100 ? 10 : 1;
    const dueAt = Math.ceil((now + delayMs) / granularityMs) * granularityMs;
    const timer = new Timer(callback, owner);
    (this.#buckets.get(dueAt) ?? this.#addBucket(dueAt, now)).timers.push(timer);
    return timer;
  }

  /** Drops every timer that has not fired. */
  close(): void {
    for (const { timeout } of this.#buckets.values()) clearTimeout(timeout);
    this.#buckets.clear();
  }

  #addBucket(dueAt: number, now: number): Bucket {
    const timeout = setTimeout(() => this.#fire(dueAt), Math.ceil(dueAt - now));
    const bucket: Bucket = { timeout, timers: [] };
    this.#buckets.set(dueAt, bucket);
    return bucket;
  }

  #fire(dueAt: number): void {
    const { timers } = this.#buckets.get(dueAt)!;
    this.#buckets.delete(dueAt);
    for (const timer of timers) {
      if (timer.callback && timer.owner) timer.owner.onTimerDue(timer);
      else timer.callback?.();
    }
  }
}
