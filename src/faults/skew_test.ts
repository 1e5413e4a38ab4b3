import assert from "node:assert/strict";
import { registries } from "../registries/mod.ts";
import {
  assertRejected,
  createTimeline,
  FLEET,
  loadTestPlan,
} from "../scenario/scenario_testing.ts";

Deno.test("a clock can be shifted while its provider is down, and the heal shifts it back", () => {
  const { schedule } = loadTestPlan(
    FLEET +
      createTimeline(
        "at: 0s, do: stop, who: base",
        "at: 1s, do: skew, who: base, count: 1, by: -5m, for: 2s",
      ),
    `registry.type=${registries.find(({ clients }) => clients.capabilities.includes("skew")).type}`,
  );
  const shifts = schedule.timeline.filter(({ op }) => op === "skew");
  assert.deepEqual(shifts.map(({ at, byMs }) => [at, byMs]), [[1000, -300_000], [3000, 300_000]]);
  assert.equal(shifts[0].slot, shifts[1].slot);
});

Deno.test("skew is rejected on a registry whose clients use no timestamps", () => {
  assertRejected(
    FLEET + createTimeline("at: 0s, do: skew, who: base, by: 1s"),
    /zookeeper does not support/,
  );
});
