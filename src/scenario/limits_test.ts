import assert from "node:assert/strict";
import { range } from "../common/collections.ts";
import { duration, signedDuration } from "../validation/quantities.ts";
import { parseAssignment } from "./overrides.ts";
import {
  assertRejected,
  createTimeline,
  FLEET,
  loadTestPlan,
  loadTestPlans,
} from "./scenario_testing.ts";

Deno.test("a duration with repeated or ascending units is rejected, in a gate too", () => {
  for (const text of ["3s 5s", "3s5s", "30s 1m", "1m 1min", "1h 5s 2m", "1 second 2 secs"]) {
    assert.equal(duration.safeParse(text).success, false, text);
    assert.equal(signedDuration.safeParse(`-${text}`).success, false, text);
  }
  assert.deepEqual(
    ["1m30s", "1m 30s", "1h 1m 1s 1ms"].map((text) => duration.parse(text)),
    [90_000, 90_000, 3_661_001],
  );
  assertRejected(`${FLEET}gates: ["removal.max < 3s 5s"]`, /^6: gates\.0 .*3s 5s/);
});

Deno.test("no combination of keys extends the timeline beyond the limit of one week", () => {
  for (
    const step of [
      "at: 160h, do: reset, who: base, repeat: { every: 160h, times: 10000 }",
      "at: 160h, do: pause, who: base, for: 9h",
      "at: 160h, do: crash, who: base, over: 100h",
      "at: 160h, do: stop, who: base, drain: 9h",
      "at: 160h, do: restart, who: base, downtime: 9h",
      "at: 160h, do: restart, who: base, order: start-first, overlap: 9h",
      "at: 0s, do: restart, who: base, batch: 1, every: 20h",
      "at: 160h, do: churn, who: base, rate: 1/h, for: 20h",
    ]
  ) {
    assertRejected(
      FLEET + createTimeline(step),
      /^7: timeline\.0 extends the timeline beyond the limit of one week/,
    );
  }
  const { schedule } = loadTestPlan(
    FLEET + createTimeline("at: 160h, do: pause, who: base, for: 8h"),
  );
  assert.equal(schedule.timeline.at(-1).at, 168 * 3_600_000);
});

Deno.test("too many variants are rejected before any of them is validated", () => {
  const variants = range(51).map((i) => `  v${i}: { set: { seed: -1 } }\n`);
  assertRejected(`${FLEET}variants:\n${variants.join("")}`, /^6: variants has more than 50/);
});

Deno.test("too many executions are rejected at the step that exceeds the limit", () => {
  const step = "at: 0s, do: reset, who: base, repeat: { every: 1s, times: 10000 }";
  assertRejected(FLEET + createTimeline(...range(101).map(() => step)), /timeline\.100 .* actions/);
});

Deno.test("only one variant's schedule is retained, and the others are planned identically", () => {
  const [first, second] = loadTestPlans(
    FLEET + createTimeline("at: 1s, do: crash, who: base, count: 3") +
      "variants: { a: { set: { seed: 1 } }, b: { set: { seed: 2 } } }",
  );
  const { schedule } = first;
  assert.equal(first.schedule, schedule);
  assert.notDeepEqual(second.schedule, schedule);
  assert.notEqual(first.schedule, schedule);
  assert.deepEqual(first.schedule, schedule);
});

Deno.test("a duplicate key is rejected in any map, however it is quoted", () => {
  assertRejected(`${FLEET}services: { count: 1, "count": 2 }`, /^6: Map keys must be unique/);
  assertRejected(`${FLEET}variants: { 1: null, "1": null }`, /^6: Map keys must be unique/);
  assert.throws(() => parseAssignment("services={ count: 1, count: 2 }"), /duplicate key/);
});

Deno.test("a repeated step is rejected for its actions, unless another step removes its members", () => {
  const fleet = FLEET.replace("count: 10", "count: 2000");
  const repeat = "repeat: { every: 1s, times: 1000 }";
  const update = `at: 0s, do: update, weight: 5, who: base, ${repeat}`;
  assertRejected(fleet + createTimeline(update), /timeline\.0 .* 1,000,000 actions/);
  const { schedule } = loadTestPlan(
    fleet + createTimeline(update, "at: 4.5s, do: crash, who: base, count: 1999"),
  );
  assert.equal(schedule.timeline.length, 5 * 2000 + 1999 + 995);
});
