import { MemoizingMap, range } from "../../common/collections.ts";
import {
  type Check,
  getMeasureIndex,
  TIMED_MEASURES,
  type TimedMeasure,
} from "../../model/check.ts";
import type { Explanation } from "../explanation.ts";
import type { StepSet } from "../tracking/model.ts";
import type { Sample } from "../tracking/sample.ts";
import type { CallBatch, CallProjection } from "./calls.ts";
import { isInconclusive, type Reading, selectWorstValue } from "./reading.ts";
import { type TimedMetrics, Waits } from "./waits.ts";

export interface CallMetrics {
  count: number;
  failed: number;
  retried: number;
  /** The error rate, over a window that does not depend on when the run ended. */
  failedShare: number | null;
}

export type ViewMetrics =
  & Record<TimedMeasure, TimedMetrics>
  & Record<"ghost" | "missing", { seconds: number }>;

const STALENESS = getMeasureIndex("staleness");
const STALE_WAIT_OFFSET = TIMED_MEASURES.length;
const NO_WAITS: (Waits | undefined)[] = range(2 * STALE_WAIT_OFFSET).map(() => undefined);

/** Aggregates the samples and calls of a whole run, or of one slice of it. */
export class Measures {
  /**
   * Indexed like `TIMED_MEASURES`, since a lookup by name is too slow for every sample. From
   * `STALE_WAIT_OFFSET` on are the waits that also count as staleness, which are recorded only there.
   */
  readonly #waits = NO_WAITS.slice();
  readonly #totals = { ghost: createTotals(), missing: createTotals() };
  readonly #calls = { count: 0, failed: 0, retried: 0 };
  readonly #projection: CallProjection = { count: 0, failed: 0 };
  #lastClosedAt = -Infinity;

  constructor(readonly sparse = false) {}

  static combine(parts: Iterable<Measures>): Measures {
    const combined = new Measures();
    for (const part of parts) {
      part.#waits.forEach((waits, i) => waits && (combined.#waits[i] ??= new Waits()).merge(waits));
      addTotals(combined.#totals.ghost, part.#totals.ghost);
      addTotals(combined.#totals.missing, part.#totals.missing);
      addTotals(combined.#calls, part.#calls);
      combined.addProjection(part.#projection);
      combined.#lastClosedAt = Math.max(combined.#lastClosedAt, part.#lastClosedAt);
    }
    return combined;
  }

  addSample(sample: Sample): void {
    if (!sample.kind) return this.addWait(sample);
    if (!sample.wait) return this.addStaleness(sample);
    this.#record(STALE_WAIT_OFFSET + sample.waitIndex, sample);
    this.#addToTotals(sample);
  }

  /** Counts `sample` only as a wait, even if it is also staleness. */
  addWait(sample: Sample): void {
    this.#record(sample.waitIndex, sample);
  }

  /** `waitIndex` is in `TIMED_MEASURES`. */
  addClosedWait(waitIndex: number, microseconds: number): void {
    this.#getOwnWaits(waitIndex).add("closed", microseconds);
  }

  addStaleness(sample: Sample): void {
    this.#record(STALENESS, sample);
    this.#addToTotals(sample);
  }

  #record(index: number, { outcome, microseconds }: Sample): void {
    this.#getOwnWaits(index).add(outcome, microseconds);
  }

  #getOwnWaits(index: number): Waits {
    return this.#waits[index] ??= new Waits(this.sparse);
  }

  #addToTotals({ outcome, from, to, kind }: Sample): void {
    if (outcome === "never") this.#lastClosedAt = Infinity;
    else if (to > this.#lastClosedAt) this.#lastClosedAt = to;
    if (kind === "outdated") return;
    const totals = kind === "ghost" ? this.#totals.ghost : this.#totals.missing;
    totals.count++;
    totals.ms += to - from;
    if (outcome === "never") totals.openCount++;
    if (outcome !== "cancelled") return;
    totals.censoredCount++;
    totals.censoredMs += to - from;
  }

  addCalls({ failed, retried }: CallBatch, count: number): void {
    this.#calls.count += count;
    if (failed) this.#calls.failed += count;
    if (retried) this.#calls.retried += count;
  }

  addProjection(projection: CallProjection): void {
    addTotals(this.#projection, projection);
  }

  get viewMetrics(): ViewMetrics {
    const timed = TIMED_MEASURES.map((name) => [name, this.#getWaits(name).getMetrics(name)]);
    return {
      ...Object.fromEntries(timed),
      ghost: { seconds: toSeconds(this.#totals.ghost.ms) },
      missing: { seconds: toSeconds(this.#totals.missing.ms) },
    };
  }

  get curves(): Explanation["curves"] {
    const curves = TIMED_MEASURES.map((name) => [name, this.#getWaits(name).getCurve(name)]);
    return Object.fromEntries(curves.filter(([, points]) => points.length > 0));
  }

  get callMetrics(): CallMetrics {
    const count = this.#calls.count + this.#projection.count;
    const failed = this.#calls.failed + this.#projection.failed;
    const failedShare = failed > 0 ? Math.min(1, failed / count) : 0;
    return { ...this.#calls, failedShare: this.#calls.count + failed > 0 ? failedShare : null };
  }

  getConvergence(lastActionAt: number | undefined): number | null {
    if (lastActionAt === undefined) return null;
    return Math.round(Math.max(0, this.#lastClosedAt - lastActionAt) * 1000) / 1000;
  }

  readMetric(check: Check, lastActionAt: number | undefined): Reading {
    const { measure, statistic } = check;
    switch (measure) {
      case "calls": {
        const value = this.callMetrics[statistic as keyof CallMetrics];
        return { value, sampled: this.#calls.count > 0 || Boolean(value) };
      }
      case "ghost":
      case "missing": {
        const { count, ms, openCount, censoredCount, censoredMs } = this.#totals[measure];
        const reading = {
          value: openCount > 0
            ? Infinity
            : selectWorstValue(check, [ms - censoredMs, ms].map(toSeconds)),
          sampled: count > 0,
          summandCount: count,
          sampleCount: count,
          censoredCount,
        };
        return { ...reading, inconclusive: isInconclusive(check, reading) };
      }
      case "convergence": {
        const value = this.getConvergence(lastActionAt);
        return { value, sampled: value !== null && this.#lastClosedAt > -Infinity };
      }
    }
    return this.#getWaits(measure as TimedMeasure).readMetric(check);
  }

  #getWaits(measure: TimedMeasure): Waits {
    const index = getMeasureIndex(measure);
    const shared = index === STALENESS
      ? this.#waits.slice(STALE_WAIT_OFFSET)
      : [this.#waits[STALE_WAIT_OFFSET + index]];
    const combined = new Waits();
    for (const part of [this.#waits[index], ...shared]) if (part) combined.merge(part);
    return combined;
  }
}

function createTotals() {
  return { count: 0, ms: 0, openCount: 0, censoredCount: 0, censoredMs: 0 };
}

function toSeconds(ms: number): number {
  return Math.round(ms * 1000) / 1e6;
}

function addTotals<K extends string>(totals: Record<K, number>, addends: Record<K, number>): void {
  for (const key in totals) totals[key] += addends[key];
}

export type StepSlices = MemoizingMap<StepSet, Measures>;

/** Stores each sample once, by consumer group and step set. Totals are combined on demand. */
export class MeasureSlices {
  readonly #byGroup = new Map<string | undefined, StepSlices>();

  getGroupSlices(group: string | undefined): StepSlices {
    return this.#byGroup.getOrInsertComputed(group, () => new MemoizingMap(() => new Measures()));
  }

  get total(): Measures {
    return Measures.combine(this.#byGroup.values().flatMap(({ map }) => map.values()));
  }

  get metricsByGroup(): Record<string, ViewMetrics & { calls: CallMetrics }> {
    const groups = [...this.#byGroup.keys()].filter((group) => group !== undefined).sort();
    return Object.fromEntries(groups.map((group) => {
      const measures = Measures.combine(this.getGroupSlices(group).map.values());
      return [group, { ...measures.viewMetrics, calls: measures.callMetrics }];
    }));
  }

  getStepMeasures(step: number): Measures {
    const slices = this.#byGroup.values().flatMap(({ map }) => map.entries());
    return Measures.combine(
      slices.flatMap(([steps, slice]) => steps.includes(step) ? [slice] : []),
    );
  }
}
