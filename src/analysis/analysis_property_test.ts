import assert from "node:assert/strict";
import * as fc from "fast-check";
import { TIMED_MEASURES } from "../model/check.ts";
import { analyzeHistory } from "./history_testing.ts";
import {
  computeConvergence,
  computeMetric,
  computeSamples,
  selectSamples,
} from "./oracle_testing.ts";
import { pickUniformly, randomHistory } from "./random_history_testing.ts";

const PERCENTILES = ["p50", "p90", "p99", "p999", "max"];
const METRICS = [
  ...TIMED_MEASURES.filter((measure) => measure !== "config").flatMap((measure) =>
    ["count", "never", "cancelled", ...PERCENTILES].map((statistic) => `${measure}.${statistic}`)
  ),
  "ghost.seconds",
  "missing.seconds",
];

const pickOptional = (...values) =>
  fc.option(pickUniformly(...values), { nil: undefined, freq: 2 });
const gate = fc.record({
  name: pickUniformly(...METRICS),
  // No record falls on these instants; the edges have tests of their own.
  from: pickOptional(500.1, 4000.1),
  to: pickOptional(4500.1, 15_000.1),
  consumers: pickOptional("web", "batch"),
  providers: pickOptional("base", "surge"),
  service: pickOptional("orders", "users"),
  per: pickOptional("consumer", "service"),
}).filter(({ name, providers }) => !(name.startsWith("bootstrap") && providers));

function toGateInput({ name, from, to, ...rest }) {
  const check = `${name} <= ${PERCENTILES.includes(name.split(".")[1]) ? "1s" : "1"}`;
  const filters = { ...rest, from: from && `${from}ms`, to: to && `${to}ms` };
  return { check, ...JSON.parse(JSON.stringify(filters)) };
}

function assertMetric(actual, expected, name) {
  if (expected === Infinity) expected = "never";
  const share = /\.p\d+$/.test(name) ? 0.002 : 1e-9;
  const near = typeof actual === "number" && typeof expected === "number" &&
    Math.abs(actual - expected) <= expected * share;
  assert.ok(near || actual === expected, `${name} is ${actual}, not ${expected}`);
}

Deno.test("every measure agrees with a brute-force checker on random histories", async () => {
  const seen = new Map();
  const assertMatchesOracle = (history) => {
    const samples = computeSamples(history);
    const { measures } = analyzeHistory(history, { calls: { rate: "1/s" } });
    for (const name of METRICS) {
      const [measure, statistic] = name.split(".");
      assertMetric(measures[measure][statistic], computeMetric(samples, name), name);
      seen.set(name, (seen.get(name) ?? 0) + Number(measures[measure][statistic] > 0));
    }
    assertMetric(measures.convergence, computeConvergence(history, samples), "convergence");
  };
  await fc.assert(fc.property(randomHistory, assertMatchesOracle), { seed: 1, numRuns: 300 });
  assert.deepEqual(METRICS.filter((name) => seen.get(name) < 3), [], "the generator misses these");
});

Deno.test("filtered gates agree with a brute-force checker on random histories", async () => {
  let sampledGateCount = 0;
  const assertMatchesOracle = (history, gates) => {
    const samples = computeSamples(history);
    const report = analyzeHistory(history, {
      gates: gates.map(toGateInput),
      calls: { rate: "1/s" },
    });
    for (const [index, gate] of gates.entries()) {
      const slices = Map.groupBy(selectSamples(gate, samples), ({ sub }) => sub[gate.per]);
      const values = [[], ...slices.values()]
        .flatMap((slice) => computeMetric(slice, gate.name, { inGate: true }) ?? []);
      const worst = values.length > 0 ? Math.max(...values) : null;
      assertMetric(report.gates[index].value, worst, gate.name);
      if (worst > 0) sampledGateCount++;
    }
  };
  const gates = fc.array(gate, { minLength: 20, maxLength: 20 });
  await fc.assert(fc.property(randomHistory, gates, assertMatchesOracle), { seed: 2, numRuns: 80 });
  assert.ok(sampledGateCount > 200, `only ${sampledGateCount} gates had samples`);
});
