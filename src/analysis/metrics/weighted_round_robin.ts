import { computeGcd, WeightSum } from "../tracking/common_view.ts";
import type { Provider, Subscription } from "../tracking/model.ts";

const GOLDEN_SECTION = 0.618;

/** The result of a pick for any provider that is up and reachable. */
export const LIVE = -1;

/**
 * Weighted round robin over one view, with each provider's turns spread through the cycle. A pick is
 * an offset into the concatenated weights, in provider order. Only the ghosts' ranges are stored,
 * since under heavy churn a view changes between any two calls, and `load` runs for each.
 */
export class WeightedRoundRobin {
  readonly #weights = new WeightSum();
  /** By cycle length. */
  readonly #strides = new Map<number, number>();
  /** A pick is an index into these, or `LIVE`. */
  readonly ghosts: Provider[] = [];
  readonly #starts: number[] = [];
  readonly #ends: number[] = [];
  #ghostCount = 0;
  #cycle = 0;
  #stride = 0;
  #position = 0;

  /** The number of providers that can be picked. */
  get size(): number {
    return this.#weights.size;
  }

  get ghostCount(): number {
    return this.#ghostCount;
  }

  /** Loads the view of `subscription`, so that the next pick is that of `turn`. */
  load(subscription: Subscription, turn: number): void {
    const { common, providers } = subscription.service;
    const weights = this.#weights;
    common.refresh(providers);
    weights.reset(common);
    this.#ghostCount = 0;
    const { slot, unreachable } = subscription;
    for (const entry of common.divergent) {
      const revision = entry.listed[slot] - 1;
      if (revision < 0) continue;
      const { provider, weightBefore } = entry;
      // The weight in the consumer's view, which may be stale.
      const weight = revision === entry.revision
        ? entry.weight
        : provider.otherWeights?.[revision] ?? entry.weight;
      if (!entry.up || unreachable?.has(provider.id)) {
        const ghost = this.#ghostCount++;
        this.ghosts[ghost] = provider;
        this.#starts[ghost] = weightBefore + weights.total - common.total;
        this.#ends[ghost] = this.#starts[ghost] + weight;
      }
      weights.add(weight);
    }
    if (weights.size === 0) return;
    const cycle = this.#cycle = weights.total / weights.unit;
    this.#stride = this.#strides.get(cycle) ??
      this.#strides.getOrInsertComputed(cycle, computeStride);
    this.#position = computeRemainder(computeRemainder(turn, cycle) * this.#stride, cycle);
  }

  pick(): number {
    const offset = this.#position * this.#weights.unit;
    this.#position += this.#stride;
    if (this.#position >= this.#cycle) this.#position -= this.#cycle;
    return this.#findGhost(offset);
  }

  /** A weighted pick that excludes `tried`, which must be ascending. `random` is in [0, 1). */
  pickOther(tried: number[], random: number): number {
    let remainingWeight = this.#weights.total;
    for (const ghost of tried) remainingWeight -= this.#ends[ghost] - this.#starts[ghost];
    let offset = Math.floor(random * remainingWeight);
    for (const ghost of tried) {
      if (offset >= this.#starts[ghost]) offset += this.#ends[ghost] - this.#starts[ghost];
    }
    return this.#findGhost(offset);
  }

  #findGhost(offset: number): number {
    for (let ghost = 0; ghost < this.#ghostCount; ghost++) {
      if (offset < this.#ends[ghost]) return offset >= this.#starts[ghost] ? ghost : LIVE;
    }
    return LIVE;
  }
}

/** A stride that is coprime with `cycle` visits each position exactly once. */
function computeStride(cycle: number): number {
  let stride = Math.round(cycle * GOLDEN_SECTION);
  while (computeGcd(stride, cycle) > 1) stride++;
  return stride;
}

/** Equals `%` for non-negative integers, but stays fast above 31 bits. */
function computeRemainder(value: number, divisor: number): number {
  return value - Math.floor(value / divisor) * divisor;
}
