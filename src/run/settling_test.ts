import assert from "node:assert/strict";
import { checkSettled, describeUnsettledState } from "./settling.ts";

const LAST_ACTION = 1000;
const getOutcome = (convergedSince, now, settle = 300) =>
  checkSettled({ horizonMs: 100, settle }, LAST_ACTION, convergedSince, now);

Deno.test("views that were always correct still wait a horizon after the last action", () => {
  assert.deepEqual([getOutcome(0, 1099), getOutcome(0, 1100)], [undefined, true]);
});

Deno.test("the horizon restarts when the last view converges", () => {
  assert.deepEqual([getOutcome(1150, 1249), getOutcome(1150, 1250)], [undefined, true]);
});

Deno.test("a stale view keeps the run going until settle expires", () => {
  assert.deepEqual([getOutcome(Infinity, 1299), getOutcome(Infinity, 1300)], [undefined, false]);
});

Deno.test("views that converged too late have not settled, however late the check runs", () => {
  assert.deepEqual([getOutcome(1201, 1300), getOutcome(1201, 9000)], [false, false]);
  assert.equal(getOutcome(1200, 9000), true);
});

Deno.test("a settle of exactly one horizon can be met", () => {
  assert.equal(getOutcome(0, 1100, 100), true);
});

Deno.test("the description of an unsettled run lists what is stale or unhealthy", () => {
  const limits = { horizonMs: 9000, settle: 30_000 };
  const describe = (staleEntryCount, staleValueCount, unhealthyServers) => {
    const tracker = { staleEntryCount, staleValueCount };
    return describeUnsettledState(limits, { tracker, unhealthyServers, correctMs: 4000 });
  };
  assert.equal(
    describe(3, 2, ["centre-1 is cut off"]),
    "1 entry is stale, 2 watchers have a stale value, centre-1 is cut off",
  );
  assert.match(describe(0, 0, []), /correct for 4 s when settle \(30 s\) expired; 9 s/);
});
