import { mean, median, sumNthPowerDeviations } from "simple-statistics";

export interface RegressionThresholds {
  /** The allowed increase, as a share of the baseline. */
  tolerance: number;
  /** The noise floor, in the metric's unit. It must be above 0. */
  floor: number;
}

/** Replaces Infinity ("never") in arithmetic. It exceeds any value that a run can measure. */
const INFINITY_SUBSTITUTE = 1e12;
/** 1.48 for normal noise, times 1.5 because the median of a few values is imprecise. */
const SIGMA_PER_MEDIAN_DEVIATION = 2.2;

/**
 * Classifies the increase from `before` to `after`, which have one value per run. The samples within
 * a run are correlated, so only whole runs show the run-to-run variance.
 */
export function classifyIncrease(
  before: number[],
  after: number[],
  { tolerance, floor }: RegressionThresholds,
): "none" | "below-floor" | "within-noise" | "significant" {
  const capValue = (value: number) => Math.min(value, INFINITY_SUBSTITUTE);
  const [from, to] = [before.map(capValue), after.map(capValue)];
  const increase = median(to) - median(from);
  if (increase <= tolerance * median(from)) return "none";
  if (increase <= floor) return "below-floor";
  const hasDoubled = increase > median(from);
  // Single runs have no variance, but the phase of a timer alone can shift one by a few floors.
  if (from.length + to.length === 2) {
    return hasDoubled || increase >= 4 * floor ? "significant" : "within-noise";
  }
  // High variance must not hide a doubling if the two ranges do not overlap.
  if (hasDoubled && Math.min(...to) > Math.max(...from)) return "significant";
  // Noise is proportional to the metric, so logarithms are compared.
  const [low, high] = [from, to].map((values) => values.map((value) => Math.log(value + floor)));
  return isSignificantIncrease(low, high) ? "significant" : "within-noise";
}

/** Student's t-test, one-sided at about 0.5%, or its outlier-resistant equivalent on medians. */
function isSignificantIncrease(low: number[], high: number[]): boolean {
  const degreesOfFreedom = low.length + high.length - 2;
  // Approximates the t table from 4 degrees of freedom on. With fewer, the table would pass anything.
  const margin = (2.6 + 8 / degreesOfFreedom) * Math.sqrt(1 / low.length + 1 / high.length);
  const variance = (sumNthPowerDeviations(low, 2) + sumNthPowerDeviations(high, 2)) /
    degreesOfFreedom;
  const medianDeviation = median([low, high].flatMap(computeAbsoluteDeviations));
  return mean(high) - mean(low) > margin * Math.sqrt(variance) ||
    median(high) - median(low) > margin * SIGMA_PER_MEDIAN_DEVIATION * medianDeviation;
}

/** Deviations from the median. The smallest is dropped: it is 0, or equal to the next. */
function computeAbsoluteDeviations(values: number[]): number[] {
  const middle = median(values);
  return values.map((value) => Math.abs(value - middle)).sort((a, b) => a - b).slice(1);
}

/** Whether failures are new in `after`, or their rate rose by more than 50 percentage points. */
export function isNewlyFailing(before: boolean[], after: boolean[]): boolean {
  const [from, to] = [before, after].map((runs) =>
    runs.filter(Boolean).length / (runs.length || 1)
  );
  return from === 0 ? to > 0 : to - from > 0.5;
}
