import type { Gate } from "../../model/rules.ts";
import { Measures } from "../metrics/measures.ts";
import { type Observer, UNASSIGNED } from "../tracking/model.ts";
import type { Sample } from "../tracking/sample.ts";

/** This many slices get dense histograms, which are faster but take 100 kB each. */
const MAX_DENSE_SLICES = 200;
/** Enough for several waits per slice, where there are thousands of slices. */
const MAX_PENDING_WAITS = 65_536;

export type SliceKey = string | number | undefined;

/** The samples of one gate: in one slice, or in one for each consumer, service or step. */
export class GateSlices {
  readonly #slices: Measures[] = [];
  readonly #indexes = new Map<SliceKey, number>();
  /** A cache of `#indexes`: by `sliceIndex` with `per: service`, and otherwise at index 0. */
  readonly #cachedIndexes = [UNASSIGNED];
  /**
   * Pairs of a slice's index and a closed wait in microseconds. Adding each to one of thousands of
   * slices at once would miss the CPU cache seven times.
   */
  #pendingWaits?: Float64Array;
  #pendingLength = 0;
  #pendingWaitIndex = 0;

  constructor(readonly per: Gate["per"]) {}

  /** Every `sample` must have the same `wait`. */
  addWait(sample: Sample): void {
    if (this.#isSplitByStep(sample)) {
      for (const step of sample.steps) this.getSlice(step).addWait(sample);
      return;
    }
    const index = this.#getObserverIndex(sample.subscription);
    if (index < MAX_DENSE_SLICES || sample.outcome !== "closed") {
      return this.#slices[index].addWait(sample);
    }
    const pending = this.#pendingWaits ??= new Float64Array(2 * MAX_PENDING_WAITS);
    this.#pendingWaitIndex = sample.waitIndex;
    pending[this.#pendingLength++] = index;
    pending[this.#pendingLength++] = sample.microseconds;
    if (this.#pendingLength === pending.length) this.#flushWaits(pending);
  }

  addStaleness(sample: Sample): void {
    if (!this.#isSplitByStep(sample)) {
      return this.getObserverSlice(sample.subscription).addStaleness(sample);
    }
    for (const step of sample.steps) this.getSlice(step).addStaleness(sample);
  }

  getObserverSlice(observer: Observer): Measures {
    return this.#slices[this.#getObserverIndex(observer)];
  }

  /** Creates the slice if there is none. */
  getSlice(key: SliceKey): Measures {
    return this.#slices[this.#getIndex(key)];
  }

  /** In the order of creation. There is at least one. */
  listSlices(): [SliceKey, Measures][] {
    if (this.#pendingWaits) this.#flushWaits(this.#pendingWaits);
    if (this.#slices.length === 0) this.getSlice(undefined);
    return [...this.#indexes].map(([key, index]) => [key, this.#slices[index]]);
  }

  /** With `per: step`, a sample that belongs to several steps counts for each. */
  #isSplitByStep({ steps }: Sample): boolean {
    return this.per === "step" && steps.length > 0;
  }

  #getObserverIndex(observer: Observer): number {
    if (this.per === "consumer") return this.#getIndex(observer.consumer);
    const service = this.per === "service" ? observer.service : undefined;
    const cache = this.#cachedIndexes;
    const offset = service?.sliceIndex ?? 0;
    // An assignment far beyond the end would turn the array into a dictionary.
    while (cache.length <= offset) cache.push(UNASSIGNED);
    if (cache[offset] === UNASSIGNED) cache[offset] = this.#getIndex(service?.name);
    return cache[offset];
  }

  #getIndex(key: SliceKey): number {
    let index = this.#indexes.get(key);
    if (index === undefined) {
      this.#indexes.set(key, index = this.#slices.length);
      this.#slices.push(new Measures(index >= MAX_DENSE_SLICES));
    }
    return index;
  }

  #flushWaits(pending: Float64Array): void {
    for (let offset = 0; offset < this.#pendingLength; offset += 2) {
      this.#slices[pending[offset]].addClosedWait(this.#pendingWaitIndex, pending[offset + 1]);
    }
    this.#pendingLength = 0;
  }
}
