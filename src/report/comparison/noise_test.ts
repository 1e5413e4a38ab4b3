import { equal, ok } from "node:assert/strict";
import { probit } from "simple-statistics";
import { range } from "../../common/collections.ts";
import { createRandom } from "../../common/random.ts";
import { classifyIncrease, isNewlyFailing } from "./noise.ts";

const THRESHOLDS = { tolerance: 0.25, floor: 250 };
const TRIALS = 4000;

/**
 * Returns the share of comparisons that find a regression when a metric of 2 s grows by `factor`.
 * The `noise` is log-normal, and one run in twenty is also an outlier with twice the value.
 */
function computeDetectionRate(repeats, noise, factor) {
  const random = createRandom(repeats, noise * 100, factor * 100);
  const sampleRuns = (ms) =>
    range(repeats).map(() => ms * Math.exp(noise * probit(random())) * (random() < 0.05 ? 2 : 1));
  const thresholds = { ...THRESHOLDS, floor: THRESHOLDS.floor / Math.sqrt(repeats) };
  const detections = range(TRIALS).filter(() =>
    classifyIncrease(sampleRuns(2000), sampleRuns(2000 * factor), thresholds) === "significant"
  );
  return detections.length / TRIALS;
}

Deno.test("with repeats, noise is rarely classified as a regression", () => {
  for (const repeats of [3, 5, 10]) {
    for (const noise of [0.05, 0.15, 0.3]) {
      const share = computeDetectionRate(repeats, noise, 1);
      ok(share < 0.02, `${share} false positives with ${repeats} repeats and noise of ${noise}`);
    }
  }
});

Deno.test("a real regression is detected, and more repeats detect a smaller one", () => {
  for (
    const [repeats, noise, factor] of [[1, 0.05, 2], [3, 0.05, 2], [5, 0.15, 2], [10, 0.05, 1.5]]
  ) {
    const share = computeDetectionRate(repeats, noise, factor);
    ok(share > 0.85, `${share} detected at factor ${factor} with ${repeats} repeats`);
  }
});

Deno.test("high variance does not hide a regression that every repeat has", () => {
  equal(classifyIncrease([1000, 1100], [3000, 90_000], THRESHOLDS), "significant");
  equal(classifyIncrease([1000, 1100], [Infinity, Infinity], THRESHOLDS), "significant");
  equal(classifyIncrease([Infinity], [Infinity], THRESHOLDS), "none");
});

Deno.test("an intermittent failure is new only if it becomes much more frequent", () => {
  equal(isNewlyFailing([false, false], [false, true]), true);
  equal(isNewlyFailing([true, false, false], [true, true, false]), false);
  equal(isNewlyFailing([true, false, false], [true, true, true]), true);
});
