import assert from "node:assert/strict";
import {
  createAdd,
  createFleet,
  createRecord,
  createUp,
  evaluateRecords,
} from "../history_testing.ts";

const createClock = (t, shard, uncertaintyMs) =>
  createRecord(t, "clock", { shard, offsetMs: 40, uncertaintyMs });
const CLOCKS = [
  createClock(-1, 1, 0),
  createClock(-1, 2, 1),
  createClock(-1, 3, 4),
  createClock(-1, 4, 2),
];
/** Two waits, of 100 ms and 300 ms. */
const WAITS = [createFleet(1, 2), createUp(1000, 2), createAdd(1100, 1, 2), createAdd(1300, 2, 2)];
const evaluateSharded = (...gates) =>
  evaluateRecords([WAITS, CLOCKS, createClock(10_000, 2, 6)], { gates });

Deno.test("the uncertainty is that of the two worst shards, each at its worst", () => {
  assert.deepEqual(evaluateSharded().shards, { count: 4, uncertaintyMs: 10 });
  assert.deepEqual(evaluateRecords([createClock(-1, 2, 3)]).shards, { count: 2, uncertaintyMs: 3 });
  assert.equal(evaluateRecords(WAITS).shards, undefined);
});

Deno.test("a gate on a time that lies within the uncertainty of its bound is invalid", () => {
  const verdicts = {
    "discovery.max < 311ms": "pass",
    "discovery.max < 310ms": "invalid",
    "discovery.max < 290ms": "invalid",
    "discovery.max < 289ms": "fail",
    "discovery.p50 > 95ms": "invalid",
    "convergence < 305ms": "invalid",
    "missing.seconds < 419ms": "invalid",
    "missing.seconds < 421ms": "pass",
    "discovery.count == 2": "pass",
  };
  const { gates, verdict, reasons } = evaluateSharded(...Object.keys(verdicts));
  assert.deepEqual(gates.slice(0, -2).map(({ verdict }) => verdict), Object.values(verdicts));
  assert.equal(verdict, "invalid");
  assert.match(reasons[0], /< 310ms is inconclusive: .* clock uncertainty \(10 ms\)/);
  assert.equal(evaluateRecords(WAITS, { gates: ["discovery.max < 301ms"] }).verdict, "pass");
});

Deno.test("a consumer that fails beyond the uncertainty decides the verdict", () => {
  assert.equal(
    evaluateSharded({ check: "discovery.max < 105ms", per: "consumer" }).verdict,
    "fail",
  );
  assert.equal(
    evaluateSharded({ check: "discovery.max < 305ms", per: "consumer" }).verdict,
    "invalid",
  );
});
