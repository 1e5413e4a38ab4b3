import { type Check, isCheckSatisfied, isUpperBound } from "../../model/check.ts";

/** A metric's value within one gate's filter. */
export interface Reading {
  value: number | null;
  /** Whether there was anything to measure. */
  sampled: boolean;
  /** For a metric that sums durations: their number. */
  summandCount?: number;
  /** For a metric that is computed from samples. It includes `censoredCount`. */
  sampleCount?: number;
  censoredCount?: number;
  /** Every sample was censored within the gate's upper bound, so `value` is no evidence. */
  inconclusive?: boolean;
}

export function isPassing(check: Check, { value, sampled }: Reading): boolean {
  return sampled && value !== null ? isCheckSatisfied(check, value) : isUpperBound(check);
}

/** The reading that is worst for `check`: one that fails, and then the one nearest to failing. */
export function selectWorstReading<R extends Reading>(check: Check, readings: R[]): R {
  const getRank = ({ value, sampled }: Reading) => sampled ? value ?? -1 : -1;
  return readings.reduce((a, b) => {
    if (isPassing(check, a) !== isPassing(check, b)) return isPassing(check, a) ? b : a;
    if (Boolean(a.inconclusive) !== Boolean(b.inconclusive)) return a.inconclusive ? a : b;
    return (isUpperBound(check) ? getRank(b) > getRank(a) : getRank(b) < getRank(a)) ? b : a;
  });
}

/** Selects the worst for `check` of a metric's `values` with and without censored samples. */
export function selectWorstValue(check: Check, values: (number | null)[]): number | null {
  return selectWorstReading(check, values.map((value) => ({ value, sampled: true }))).value;
}

/** Whether `check` could pass only because steps ended all samples before they reached its bound. */
export function isInconclusive(check: Check, reading: Reading): boolean {
  return reading.sampled && reading.censoredCount === reading.sampleCount && isUpperBound(check) &&
    isPassing(check, reading);
}
