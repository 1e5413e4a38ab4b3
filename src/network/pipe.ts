import type { Random } from "../common/random.ts";
import type { Rule } from "./rule.ts";

/** At this many queued bytes a pipe applies back pressure, like a full TCP window. */
export const PIPE_CAPACITY_BYTES = 1024 * 1024;
const THROTTLE_SLICE_MS = 10;
const NO_RULES: readonly Rule[] = [];

export interface PipeEnd {
  /** `bytes` may be overwritten once this returns, if the source reuses its buffer. */
  deliver(bytes: Uint8Array): void;
  /** Pauses the source if `full`, and resumes it otherwise. */
  backPressure(full: boolean): void;
}

interface QueueItem {
  dueAt: number;
  content: Uint8Array | (() => void);
}

/**
 * One direction of a connection, and the only implementation of a fault's effect on bytes. Bytes
 * are held, delayed or throttled, but always arrive complete and in order. A datagram is dropped
 * if the pipe is partitioned or full.
 */
export class Pipe {
  #rules = NO_RULES;
  /** Absent while it is empty, as it is for most connections. */
  #queue?: QueueItem[];
  #queuedBytes = 0;
  #full = false;
  #blocked = false;
  #throttleFreeAt = 0;
  #timer?: ReturnType<typeof setTimeout>;

  constructor(
    readonly source: Pick<PipeEnd, "backPressure">,
    readonly destination: Pick<PipeEnd, "deliver">,
    readonly random: Random,
    readonly datagrams = false,
  ) {}

  get rules(): readonly Rule[] {
    return this.#rules;
  }

  set rules(rules: readonly Rule[]) {
    this.#rules = rules;
    if (this.datagrams && this.isPartitioned) this.discard();
    else this.#drain();
  }

  /** True while the receiver is congested, paused or not yet connected. */
  set blocked(blocked: boolean) {
    this.#blocked = blocked;
    this.#drain();
  }

  get isPartitioned(): boolean {
    return this.#rules.some((rule) => rule.effect.kind === "hold");
  }

  get #isPassThrough(): boolean {
    return this.#rules.length === 0 && !this.#queue && !this.#blocked;
  }

  send(bytes: Uint8Array): void {
    if (this.#isPassThrough) return this.destination.deliver(bytes);
    for (const { counters } of this.#rules) {
      if (this.datagrams) counters.datagrams++;
      else counters.bytes += bytes.length;
    }
    if (this.datagrams && (this.isPartitioned || this.#full)) return;
    this.#queuedBytes += bytes.length;
    this.#enqueue(new Uint8Array(bytes));
  }

  /** Calls `onArrival` when a packet without data (SYN, FIN or RST) would have arrived. */
  sendControl(onArrival: () => void): void {
    if (this.#isPassThrough) onArrival();
    else this.#enqueue(onArrival);
  }

  /** As `sendControl`, for an event whose delay has already elapsed. */
  runWhenOpen(onArrival: () => void): void {
    if (this.#isPassThrough) return onArrival();
    (this.#queue ??= []).push({ dueAt: 0, content: onArrival });
    this.#drain();
  }

  /** Drops everything in transit. For a stream, call it only after the connection has ended. */
  discard(): void {
    this.#queue = undefined;
    this.#queuedBytes = 0;
    this.#drain();
  }

  #enqueue(content: QueueItem["content"]): void {
    let dueAt = performance.now();
    for (const { effect } of this.#rules) {
      if (effect.kind !== "delay") continue;
      dueAt += effect.byMs + effect.jitterMs * (2 * this.random() - 1);
    }
    (this.#queue ??= []).push({ dueAt, content });
    if (this.#timer === undefined) this.#drain();
    else this.#updateBackPressure();
  }

  #drain(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    // A receiver may re-enter this pipe, so each iteration reads the state again.
    while (
      this.#queue && !this.#blocked && !this.isPartitioned && this.#timer === undefined
    ) {
      this.#advance(this.#queue[0]);
    }
    this.#updateBackPressure();
  }

  #advance(head: QueueItem): void {
    const { content } = head;
    if (typeof content === "function") {
      if (this.#waitUntil(head.dueAt)) return;
      this.#removeHead();
      return content();
    }
    const bytesPerMs = this.#getBytesPerMs();
    const slice = this.datagrams ? Infinity : Math.ceil(bytesPerMs * THROTTLE_SLICE_MS);
    const size = Math.min(content.length, slice);
    if (bytesPerMs === Infinity) {
      if (this.#waitUntil(head.dueAt)) return;
    } else {
      // `floor` prevents time spent partitioned or blocked from accumulating as a burst.
      const floor = performance.now() - size / bytesPerMs - THROTTLE_SLICE_MS;
      const sentAt = Math.max(head.dueAt, this.#throttleFreeAt, floor) + size / bytesPerMs;
      if (this.#waitUntil(sentAt)) return;
      this.#throttleFreeAt = sentAt;
    }
    if (size === content.length) this.#removeHead();
    else head.content = content.subarray(size);
    this.#queuedBytes -= size;
    this.destination.deliver(content.subarray(0, size));
  }

  #removeHead(): void {
    this.#queue?.shift();
    if (this.#queue?.length === 0) this.#queue = undefined;
  }

  #waitUntil(t: number): boolean {
    const waitMs = t - performance.now();
    if (waitMs > 0) this.#timer = setTimeout(() => this.#drain(), waitMs);
    return waitMs > 0;
  }

  #getBytesPerMs(): number {
    let slowest = Infinity;
    for (const { effect } of this.#rules) {
      if (effect.kind === "throttle") slowest = Math.min(slowest, effect.bytesPerSecond / 1000);
    }
    return slowest;
  }

  #updateBackPressure(): void {
    const full = this.#queuedBytes >= PIPE_CAPACITY_BYTES;
    if (full === this.#full) return;
    this.#full = full;
    this.source.backPressure(full);
  }
}
