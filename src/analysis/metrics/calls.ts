import { hashIntegers } from "../../common/random.ts";
import { addMs } from "../../common/time.ts";
import type { Rules } from "../../model/rules.ts";
import type { Subscription } from "../tracking/model.ts";
import type { Window } from "../window.ts";
import { LIVE, WeightedRoundRobin } from "./weighted_round_robin.ts";

/** Evenly spaced calls of one subscription with the same outcome. The object is reused. */
export interface CallBatch {
  subscription: Subscription;
  firstAt: number;
  intervalMs: number;
  count: number;
  failed: boolean;
  retried: boolean;
  /** The view had no endpoint to call. */
  empty: boolean;
}

/** What the error rate's window adds to the calls that were made before the run ended. */
export interface CallProjection {
  /** Negative if the run outlasted the window. */
  count: number;
  failed: number;
}

/** The calls of a subscription that was open at the end of the run. */
export interface CallTail extends Pick<CallBatch, "subscription" | "intervalMs"> {
  /** The share of further calls that would fail if the view stayed as it ended. */
  failedShare: number;
}

/** How long the error rate's window lasts past the last action. */
const ERROR_RATE_TAIL_MS = 10_000;
/** How many calls are replayed to find `CallTail.failedShare`. */
const TAIL_SAMPLE_SIZE = 100;

/** The calls that are the denominator of `calls.failedShare` in `scope`. */
export function getErrorRateWindow({ from, to }: Window, lastActionAt = -Infinity): Window {
  if (to < Infinity) return { from, to };
  const end = addMs(lastActionAt, ERROR_RATE_TAIL_MS);
  return { from, to: end > from ? end : addMs(from, ERROR_RATE_TAIL_MS) };
}

/** Fits the calls of `tail` to the error rate's window of `scope`. */
export function computeCallProjection(tail: CallTail, scope: Window, lastActionAt?: number) {
  const window = getErrorRateWindow(scope, lastActionAt);
  const { subscription: { firstCallAt, callsMade }, intervalMs, failedShare } = tail;
  const countBefore = (t: number) => Math.max(0, Math.ceil((t - firstCallAt) / intervalMs));
  const [first, last] = [countBefore(window.from), countBefore(window.to)];
  const madeCount = Math.max(0, Math.min(callsMade, countBefore(scope.to)) - first);
  const count = last - first - madeCount;
  return { count, failed: Math.max(0, count) * failedShare };
}

function createBatch(subscription: Subscription, intervalMs: number): CallBatch {
  return {
    subscription,
    firstAt: NaN,
    intervalMs,
    count: 0,
    failed: false,
    retried: false,
    empty: false,
  };
}

/** Replays seeded calls over the recorded views, and checks each target against the ground truth. */
export class CallModel {
  readonly #roundRobin = new WeightedRoundRobin();
  readonly #intervalMs: number;
  #batch?: CallBatch;
  /** Where batches go: `onCalls`, except during `createTail`. */
  #onBatch: (batch: CallBatch) => void;

  constructor(
    readonly settings: Rules["calls"],
    readonly seed: number,
    readonly begin: number,
    readonly onCalls: (batch: CallBatch) => void,
  ) {
    this.#intervalMs = 1000 / settings.rate;
    this.#onBatch = onCalls;
  }

  /** Makes the calls before `t`. The view and its providers must be unchanged since the last call. */
  advance(subscription: Subscription, t: number): void {
    if (Number.isNaN(subscription.firstCallAt)) this.#initCaller(subscription);
    const madeCount = subscription.callsMade;
    const dueCount = Math.ceil((t - subscription.firstCallAt) / this.#intervalMs);
    if (dueCount <= madeCount) return;
    subscription.callsMade = dueCount;

    const { ghostCount, listedCount, service } = subscription;
    if (listedCount > 0 && ghostCount === 0 && !service.hasZeroWeight) return;
    const roundRobin = this.#roundRobin;
    roundRobin.load(subscription, (subscription.firstTurn >>> 0) + madeCount);
    if (roundRobin.size === 0) {
      this.#reportUntil(subscription, madeCount);
      return this.#reportUntil(subscription, dueCount, true, 0);
    }
    for (let call = madeCount; call < dueCount; call++) {
      const pick = roundRobin.pick();
      if (pick !== LIVE) this.#callGhost(subscription, call, pick);
    }
  }

  /** Reports the pending calls. Call after the last `advance` of `subscription`. */
  close(subscription: Subscription): void {
    this.#reportUntil(subscription, subscription.callsMade);
  }

  /** For a subscription that is open at the end of the run, after its last `advance`. */
  createTail(subscription: Subscription): CallTail {
    let failedCount = 0;
    this.#onBatch = ({ failed, count }) => {
      if (failed) failedCount += count;
    };
    const { callsMade, callsReported } = subscription;
    const until = subscription.firstCallAt +
      (callsMade + TAIL_SAMPLE_SIZE - 0.5) * this.#intervalMs;
    this.advance(subscription, until);
    subscription.callsMade = callsMade;
    subscription.callsReported = callsReported;
    this.#onBatch = this.onCalls;
    const failedShare = failedCount / TAIL_SAMPLE_SIZE;
    return { subscription, intervalMs: this.#intervalMs, failedShare };
  }

  #callGhost(subscription: Subscription, call: number, first: number): void {
    const roundRobin = this.#roundRobin;
    const at = subscription.firstCallAt + call * this.#intervalMs;
    if (this.#isServing(first, subscription, at)) return;
    const maxAttempts = Math.min(1 + this.settings.retries, roundRobin.size);
    this.#reportUntil(subscription, call);
    if (maxAttempts === 1) return this.#reportUntil(subscription, call + 1, true);
    // The usual case: any other endpoint is live.
    if (roundRobin.ghostCount === 1) return this.#reportUntil(subscription, call + 1, false, 2);
    const tried = [first];
    let succeeded = false;
    while (!succeeded && tried.length < maxAttempts) {
      const random = this.#getRandom(subscription.id, call, tried.length);
      const other = roundRobin.pickOther(tried, random);
      succeeded = this.#isServing(other, subscription, at);
      tried.push(other);
      if (!succeeded) tried.sort((a, b) => a - b);
    }
    this.#reportUntil(subscription, call + 1, !succeeded, tried.length);
  }

  #isServing(pick: number, { unreachable }: Subscription, t: number): boolean {
    if (pick === LIVE) return true;
    const { id, servesUntil } = this.#roundRobin.ghosts[pick];
    return t < servesUntil && !unreachable?.has(id);
  }

  /** Reports the pending calls before the index `to`: by default, as first-attempt successes. */
  #reportUntil(subscription: Subscription, to: number, failed = false, attempts = 1): void {
    const from = subscription.callsReported;
    if (from === to) return;
    subscription.callsReported = to;
    const batch = this.#batch ??= createBatch(subscription, this.#intervalMs);
    batch.subscription = subscription;
    batch.firstAt = subscription.firstCallAt + from * this.#intervalMs;
    batch.count = to - from;
    batch.failed = failed;
    batch.retried = attempts > 1;
    batch.empty = attempts === 0;
    this.#onBatch(batch);
  }

  #initCaller(subscription: Subscription): void {
    const { id, openedAt } = subscription;
    subscription.firstCallAt = Math.max(this.begin, openedAt) +
      this.#getRandom(id) * this.#intervalMs;
    subscription.firstTurn = hashIntegers(id, this.seed) | 0;
  }

  #getRandom(...parts: number[]): number {
    return hashIntegers(this.seed, ...parts) / 2 ** 32;
  }
}
