import { deepEqual, equal, ok } from "node:assert/strict";
import * as fc from "fast-check";
import { range } from "../common/collections.ts";
import { createAxis } from "./axis.ts";
import { computeCurve } from "./report.ts";
import { estimateRemainingRuns, selectNextValueIndex } from "./search.ts";

const PROPERTY_OPTIONS = { seed: 9, numRuns: 200 };

const searches = fc.record({
  ends: fc.uniqueArray(fc.integer({ min: 1, max: 30_000 }), { minLength: 2, maxLength: 2 }),
  precision: fc.constantFrom(0.02, 0.05, 0.5),
  repeat: fc.integer({ min: 1, max: 4 }),
}).map(({ ends: [from, to], precision, repeat }) => {
  const axis = createAxis({ vary: "x", from, to, precision });
  return { axis, precision, strategy: { probeIndexes: axis.probeIndexes, repeat } };
});

/** Runs a search in which `oracle(valueIndex, runCount)` decides the outcome of each run. */
function simulateSearch({ axis, strategy }, oracle) {
  const trials = [];
  for (let valueIndex; (valueIndex = selectNextValueIndex(strategy, trials)) !== undefined;) {
    ok(valueIndex >= 0 && valueIndex < axis.values.length);
    ok(trials.length < 2 * (strategy.repeat + 1) * axis.values.length, "it does not terminate");
    trials.push({ valueIndex, outcome: oracle(valueIndex, trials.length), reasons: [], signs: [] });
  }
  return { trials, curve: computeCurve(axis, strategy, trials) };
}

Deno.test("a sharp limit is found to the precision, in few runs, in either direction", async () => {
  await fc.assert(
    fc.property(searches, fc.nat(), (search, randomIndex) => {
      const { axis: { values, probeIndexes }, strategy, precision } = search;
      const last = randomIndex % (values.length + 1) - 1;
      const { trials, curve } = simulateSearch(search, (i) => i <= last ? "held" : "failed");
      equal(curve.limit, values[last] ?? null);
      equal(curve.neverHeldFrom, values[last + 1] ?? null);
      equal(curve.limitedBy, last === values.length - 1 ? "range" : "registry");
      equal(curve.verdict, last < 0 ? "fail" : "pass");
      const [low, high] = [curve.limit, curve.next].sort((a, b) => a - b);
      if (low) ok(high <= Math.max(low + 1, low * (1 + precision) + 1e-9));
      ok(trials.length <= probeIndexes.length + Math.log2(1 / precision) + 2 * strategy.repeat + 2);
      // It never overshoots by more than one doubling.
      const maxIndex = probeIndexes.find((index) => index > last) ?? last;
      ok(trials.every(({ valueIndex }) => valueIndex <= maxIndex));
      equal(estimateRemainingRuns(strategy, trials), 0);
    }),
    PROPERTY_OPTIONS,
  );
});

Deno.test("for any outcomes, passed runs support the limit and a failed run its attribution", async () => {
  const outcome = fc.constantFrom(...Array(4).fill("held"), "failed", "generator", "host", "void");
  const outcomes = fc.array(outcome, { minLength: 1, maxLength: 40 });
  await fc.assert(
    fc.property(searches, outcomes, fc.boolean(), (search, script, isByValueIndex) => {
      const { axis: { values }, strategy } = search;
      const { trials, curve } = simulateSearch(
        search,
        (valueIndex, n) => script[(isByValueIndex ? valueIndex : n) % script.length],
      );
      const limit = values.indexOf(curve.limit);
      const filterTrials = (valueIndex, outcome) =>
        trials.filter((t) => t.valueIndex === valueIndex && t.outcome === outcome);
      ok(trials.every(({ valueIndex, outcome }) => valueIndex > limit || outcome !== "failed"));
      if (limit >= 0) ok(filterTrials(limit, "held").length >= strategy.repeat);
      equal(curve.next, values[limit + 1] ?? null);
      equal(curve.limitedBy === "registry", filterTrials(limit + 1, "failed").length > 0);
      if (curve.limitedBy !== "registry") equal(curve.ranOut, null);
      if (curve.neverHeldFrom !== null) {
        const neverHeldIndex = values.indexOf(curve.neverHeldFrom);
        ok(trials.every((trial) => trial.valueIndex < neverHeldIndex || trial.outcome !== "held"));
      }
      // Resuming is safe because the next index depends only on the set of earlier results.
      for (const n of range(trials.length)) {
        equal(selectNextValueIndex(strategy, trials.slice(0, n).reverse()), trials[n].valueIndex);
        ok(estimateRemainingRuns(strategy, trials.slice(0, n)) > 0);
      }
    }),
    PROPERTY_OPTIONS,
  );
});

Deno.test("noise near the limit widens the uncertainty, but only as far as the noise", async () => {
  const coinFlips = fc.array(fc.boolean(), { minLength: 50, maxLength: 50 });
  await fc.assert(
    fc.property(fc.integer({ min: 200, max: 5000 }), coinFlips, (actualLimit, coinFlips) => {
      const search = createSearch({ from: 100, to: 20_000 });
      const { curve } = simulateSearch(search, (valueIndex, n) => {
        const load = search.axis.values[valueIndex] / actualLimit;
        return load < 0.9 || load < 1.1 && coinFlips[n % 50] ? "held" : "failed";
      });
      ok(curve.limit > 0.9 * actualLimit / 1.05 && curve.neverHeldFrom < 1.1 * actualLimit * 1.05);
      ok(curve.limit < curve.neverHeldFrom);
    }),
    PROPERTY_OPTIONS,
  );
});

function createSearch(settings) {
  const axis = createAxis({ vary: "x", precision: 0.05, ...settings });
  return { axis, strategy: { probeIndexes: axis.probeIndexes, repeat: 3 } };
}

Deno.test("the verdict follows from what ended the search, and from production", () => {
  const getEnding = (outcomeAboveLimit, production) => {
    const search = createSearch({ from: 100, to: 1000, production });
    const oracle = (index) => search.axis.values[index] <= 400 ? "held" : outcomeAboveLimit;
    const { curve } = simulateSearch(search, oracle);
    return [curve.verdict, curve.limitedBy, curve.coversProduction];
  };
  deepEqual(getEnding("failed", 400), ["pass", "registry", true]);
  deepEqual(getEnding("failed", 401), ["fail", "registry", false]);
  deepEqual(getEnding("held", 1000), ["pass", "range", true]);
  deepEqual(getEnding("generator"), ["invalid", "generator", null]);
  deepEqual(getEnding("generator", 300), ["pass", "generator", true]);
  deepEqual(getEnding("generator", 500), ["invalid", "generator", null]);
  deepEqual(getEnding("host"), ["invalid", "host", null]);
  deepEqual(getEnding("host", 300), ["pass", "host", true]);
  deepEqual(getEnding("host", 500), ["invalid", "host", null]);
  deepEqual(getEnding("void", 500), ["invalid", "void", null]);
  deepEqual(getEnding("halted", 500), ["invalid", "halted", null]);
});

Deno.test("a failure on a saturated host up to production is inconclusive, even if its retry passes", () => {
  for (const [from, to, lighter, heavier] of [[100, 800, 100, 400], [800, 100, 800, 100]]) {
    const search = createSearch({ from, to, production: 200 });
    for (const lastOutcome of ["held", "failed", "host"]) {
      const getEnding = (saturatedValue) => {
        let isFirstRun = true;
        const { curve } = simulateSearch(search, (index) => {
          const value = search.axis.values[index];
          if (value !== saturatedValue || !isFirstRun) return value === to ? lastOutcome : "held";
          isFirstRun = false;
          return "host";
        });
        return [curve.verdict, curve.coversProduction, curve.headroom !== null];
      };
      deepEqual(getEnding(lighter), ["invalid", null, false]);
      deepEqual(getEnding(200), ["invalid", null, false]);
      deepEqual(getEnding(heavier), ["pass", true, true]);
    }
  }
});

Deno.test("one inconclusive run is retried, and a halted run ends the search", () => {
  const search = createSearch({ from: 100, to: 1000 });
  equal(simulateSearch(search, (_, n) => n === 1 ? "generator" : "held").curve.limit, 1000);
  equal(simulateSearch(search, (_, n) => n === 1 ? "halted" : "held").trials.length, 2);
});

Deno.test("headroom is a ratio of loads, also where smaller is harder", () => {
  const search = createSearch({ from: "10s", to: "100ms", production: "4s" });
  const oracle = (index) => search.axis.values[index] >= 1000 ? "held" : "failed";
  const { curve } = simulateSearch(search, oracle);
  deepEqual([curve.limit, curve.headroom], [1000, 4]);
});
