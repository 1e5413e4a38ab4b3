import assert from "node:assert/strict";
import {
  assertRejected,
  createTimeline,
  FLEET,
  loadTestPlan,
} from "../scenario/scenario_testing.ts";

Deno.test("each key counts its own revisions, and is watched by the groups that its steps name", () => {
  const { scenario, schedule } = loadTestPlan(
    FLEET + createTimeline(
      "at: 0s, do: publish, repeat: { every: 2s, times: 2 }",
      "at: 1s, do: publish, key: limits, who: providers",
      "at: 3s, do: crash, who: [providers, consumers]",
    ),
  );
  const published = schedule.timeline.flatMap(({ publication }) => publication ?? []);
  assert.deepEqual(published.map(({ key, revision }) => `${key} ${revision}`), [
    "config 1",
    "limits 1",
    "config 2",
  ]);
  assert.deepEqual(scenario.groups.map(({ configKeys }) => configKeys), [
    ["limits"],
    ["config"],
    [],
  ]);
  assert.equal(
    schedule.timeline.filter(({ op }) => op === "crash").length,
    12,
    "not the publisher",
  );
});

Deno.test("a publish step without valid watchers is rejected", () => {
  const createPublishStep = (keys) => createTimeline(`at: 0s, do: publish${keys}`);
  assertRejected(FLEET.split("consumers")[0] + createPublishStep(""), /no group has subscriptions/);
  assertRejected(FLEET + createPublishStep(", who: leader"), /applies only to clients/);
  assertRejected(FLEET + createPublishStep(", count: 1"), /whole groups watch a key/);
});

Deno.test("a group named publishers does not select the internal publisher", () => {
  const { scenario, schedule } = loadTestPlan(`
registry: { type: zookeeper }
providers: { api: { count: 1 } }
consumers: { publishers: { count: 2 } }
timeline:
  - { at: 0s, do: publish, who: publishers }
  - { at: 1s, do: crash, who: publishers }
`);
  assert.deepEqual(scenario.groups.map(({ configKeys }) => configKeys), [[], ["config"], []]);
  assert.equal(schedule.timeline.filter(({ op }) => op === "crash").length, 2);
});
