import { type Check, PERCENTILES } from "../../model/check.ts";
import type { CurvePoint } from "../explanation.ts";
import type { Outcome } from "../tracking/model.ts";
import { Distribution } from "./distribution.ts";
import { isInconclusive, type Reading, selectWorstValue } from "./reading.ts";

type Percentile = keyof typeof PERCENTILES;

export type TimedMetrics =
  & { count: number; never: number; cancelled: number }
  & Record<Percentile, number | null>;

/** Denser in the tail, where the charts' axis is stretched. */
const CURVE_SHARES = [
  ...[0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.925, 0.95, 0.965, 0.98],
  ...[0.99, 0.995, 0.998, 0.999, 0.9995, 0.9999, 1],
];

/** Such a sample is an error from the moment that it opens, so it counts even if censored. */
const ERROR_MEASURES = ["dropout", "resurrection"];

/** Whether the reported `count` of a measure includes its censored samples. */
export function isCensoredCounted(measure: string): boolean {
  return measure === "staleness" || ERROR_MEASURES.includes(measure);
}

/** The samples of one measure, by outcome. */
export class Waits {
  readonly #closed: Distribution;
  readonly #cancelled: Distribution;
  readonly #never: Distribution;
  #trivialCount = 0;

  constructor(sparse = false) {
    [this.#closed, this.#cancelled, this.#never] = [0, 1, 2].map(() => new Distribution(sparse));
  }

  add(outcome: Outcome, microseconds: number): void {
    if (outcome === "closed") this.#closed.add(microseconds);
    else if (outcome === "trivial") this.#trivialCount++;
    else (outcome === "never" ? this.#never : this.#cancelled).add(microseconds);
  }

  merge(other: Waits): void {
    this.#closed.merge(other.#closed);
    this.#cancelled.merge(other.#cancelled);
    this.#never.merge(other.#never);
    this.#trivialCount += other.#trivialCount;
  }

  /** The reported metrics of `measure`. An open sample counts with its duration so far. */
  getMetrics(measure: string): TimedMetrics {
    const values = this.#getReportedPercentiles(measure, Object.values(PERCENTILES));
    const named = Object.keys(PERCENTILES).map((name, index) => [name, values[index] ?? null]);
    const [never, cancelled] = [this.#never.count, this.#cancelled.count];
    const count = this.#uncensoredCount + (isCensoredCounted(measure) ? cancelled : 0);
    return { count, never, cancelled, ...Object.fromEntries(named) };
  }

  /** Empty without samples. */
  getCurve(measure: string): CurvePoint[] {
    return this.#getReportedPercentiles(measure, CURVE_SHARES)
      .map((ms, index) => ({ share: CURVE_SHARES[index], ms }));
  }

  /** `statistic` is the last part of `check.name`. A censored sample never helps `check` pass. */
  readMetric(check: Check, statistic = check.statistic): Reading {
    const censoredCount = this.#cancelled.count;
    const total = this.#uncensoredCount + censoredCount;
    if (statistic === "count" || statistic === "cancelled") {
      const uncensored = ERROR_MEASURES.includes(check.measure) ? [] : [this.#uncensoredCount];
      const counts = statistic === "count" ? [...uncensored, total] : [censoredCount];
      const value = selectWorstValue(check, counts);
      return { value, sampled: total > 0, sampleCount: total, censoredCount };
    }
    const sampleCount = total - this.#trivialCount;
    const value = statistic === "never"
      ? this.#never.count
      : this.#getWorstPercentile(check, PERCENTILES[statistic as Percentile]);
    const reading = { value, sampled: sampleCount > 0, sampleCount, censoredCount };
    return { ...reading, inconclusive: isInconclusive(check, reading) };
  }

  get #uncensoredCount(): number {
    return this.#closed.count + this.#never.count + this.#trivialCount;
  }

  get #trivial(): Distribution {
    const zeros = new Distribution();
    while (zeros.count < this.#trivialCount) zeros.add(0);
    return zeros;
  }

  #getWorstPercentile(check: Check, share: number): number | null {
    const infiniteCount = this.#never.count;
    const getPercentile = (...parts: Distribution[]) =>
      Distribution.combine(...parts).getPercentiles([share], infiniteCount).at(0) ?? null;
    const uncensored = getPercentile(this.#closed);
    // Without a completed sample, one censored sample beyond the bound decides.
    if (uncensored === null) {
      return selectWorstValue(check, [null, this.#cancelled.getPercentiles([1]).at(0) ?? null]);
    }
    const values: (number | null)[] = [uncensored];
    if (this.#cancelled.count > 0) values.push(getPercentile(this.#closed, this.#cancelled));
    if (this.#trivialCount > 0) {
      values.push(getPercentile(this.#closed, this.#cancelled, this.#trivial));
    }
    return selectWorstValue(check, values);
  }

  /** Staleness includes censored samples. A wait includes them only where they raise the value. */
  #getReportedPercentiles(measure: string, shares: number[]): number[] {
    const uncensored = Distribution.combine(this.#closed, this.#never, this.#trivial);
    const all = Distribution.combine(uncensored, this.#cancelled).getPercentiles(shares);
    if (measure === "staleness" || this.#cancelled.count === 0) return all;
    const others = uncensored.getPercentiles(shares);
    return all.map((ms, index) => Math.max(ms, others[index] ?? 0));
  }
}

/** The percentile as a gate evaluates it: a wait that never ended ranks above all others. */
export function getGatePercentile(metrics: TimedMetrics, key: Percentile): number | "never" | null {
  const { count, never } = metrics;
  const isInfinite = never > 0 && Math.ceil(PERCENTILES[key] * count - 1e-9) > count - never;
  return isInfinite ? "never" : metrics[key];
}
