import assert from "node:assert/strict";
import { range } from "../common/collections.ts";
import {
  assertRejected,
  createTimeline,
  FLEET,
  loadTestPlan,
  loadTestPlans,
} from "./scenario_testing.ts";

Deno.test("a full scenario loads into one plan for each variant", () => {
  const plans = loadTestPlans(`
description: A wave of new providers, then faults.
registry: { type: zookeeper, servers: 5, config: { tickTime: 200 }, heap: 128MB, version: 3.8.6 }
services: 10
client: { preset: resilient, sessionTimeout: 3s }
providers:
  old: { count: 50 }
  wave: { count: 400, autostart: false }
consumers:
  shop: { count: 30, subscriptions: 2 }
timeline:
  - { at: 2s, do: start, who: wave, over: 1s, name: rush }
  - { at: 5s, do: expire, who: wave, share: 10% }
  - { at: 8s, do: partition, who: leader, for: 4s }
  - { at: 15s, do: crash, who: old, count: 5 }
gates:
  - discovery.p99 < 2s
  - { check: removal.max < 6s, from: 15s, consumers: shop }
variants:
  patient: { set: { client.sessionTimeout: 20s }, expect: fail }
  brisk: {}
`);
  assert.deepEqual(
    plans.map((
      { variant, expect, scenario },
    ) => [variant, expect, scenario.horizonMs, scenario.settle]),
    [["patient", "fail", 27_667, 83_001], ["brisk", "pass", 5000, 30_000]],
  );
  const { schedule, scenario } = plans[1];
  assert.equal(schedule.warmup.length, 80);
  assert.deepEqual(
    [...Map.groupBy(schedule.timeline, ({ op }) => op)].map(([op, all]) => [op, all.length]),
    [["start", 400], ["expire", 40], ["impose", 1], ["lift", 1], ["crash", 5]],
  );
  assert.deepEqual(scenario.gates[1], {
    check: "removal.max < 6s",
    from: 15_000,
    consumers: "shop",
  });
});

Deno.test("a registry alone is a scenario", () => {
  assert.deepEqual(loadTestPlan("registry: { type: zookeeper }").schedule.members, []);
});

Deno.test("a group's client settings override the scenario's, and determine the horizon", () => {
  const { scenario } = loadTestPlan(
    `${FLEET}client: { sessionTimeout: 2s, backoff: 10ms }`,
    "consumers.web.client.sessionTimeout=10s",
  );
  assert.deepEqual(
    scenario.groups.map(({ client }) => [client.sessionTimeout, client.backoff]),
    [[2000, 10], [10_000, 10]],
  );
  assert.equal(scenario.horizonMs, 14_334);
});

Deno.test("settle may equal the horizon, but not be below it", () => {
  assert.equal(loadTestPlan(`${FLEET}settle: 9s`).scenario.settle, 9000);
  assertRejected(
    `${FLEET}settle: 8999ms`,
    /^6: settle is .*must cover the horizon.*at least 9s/,
  );
});

const withStep = (text: string) => FLEET + createTimeline(text);
const withGroup = (text: string) => `registry: { type: zookeeper }\nproviders:\n  base: ${text}\n`;

const REJECTED_SCENARIOS: Record<string, [string, RegExp]> = {
  "only comments": ["# to do\n", /^1: the file is empty\. Start with/],
  "a list at the top": ["- a\n", /^1: the file is not a map/],
  "no registry": ["services: 3\n", /^1: registry is missing/],
  "an unknown registry": ["\nregistry: { type: zookeper }", /^2: .*Did you mean "zookeeper"/],
  "an even number of servers": [
    "registry:\n  type: zookeeper\n  servers: 2",
    /^3: registry.servers cannot be 2\. Use one of: 1, 3, 5/,
  ],
  "a key given twice": [`${FLEET}providers: {}`, /^6: Map keys must be unique/],
  "an empty section": [`${FLEET}timeline:`, /^6: timeline is empty, but must be a list/],
  "a number for a group": [withGroup("10"), /^3: .*must be a map.*Write it as \{ key: value \}/],
  "a quoted count": [withGroup('{ count: "5" }'), /^3: .*must be a number.*Write it as 5/],
  "a comma in a count": [withGroup("{ count: 2,000 }"), /^3: .*A comma ends a value/],
  "no for false": [withGroup("{ count: 1, autostart: no }"), /^3: .*must be true or false/],
  "an unknown service": [
    withGroup("{ count: 1, services: x }"),
    /^3: .*"x", which is not a service/,
  ],
  "more subscriptions than services": [
    withGroup("{ count: 1, subscriptions: 2 }"),
    /^3: .*only 1 service to watch/,
  ],
  "a reserved group name": [`${FLEET}  leader: { count: 1 }`, /^6: .*"who" reserves/],
  "one name for two groups": [`${FLEET}  base: { count: 1 }`, /^6: .*"base" a second time/],
  "an unknown step type": [withStep("at: 1s, do: crsh, who: base"), /^7: .*Did you mean "crash"/],
  "a step without a time": [withStep("do: crash, who: base"), /^7: timeline.0.at is missing/],
  "a fraction for a share": [
    withStep("at: 1s, do: crash, who: base, share: 0.25"),
    /^7: .*Did you mean 25% or 0.25%/,
  ],
  "both count and share": [
    withStep("at: 1s, do: crash, who: base, share: 5%, count: 1"),
    /^7: .*Keep one of them/,
  ],
  "a server number out of range": [
    withStep("at: 1s, do: crash, who: server-4"),
    /^7: .*"server-4"/,
  ],
  "an unknown measure": [`${FLEET}gates:\n  - discovry.p99 < 3s`, /^7: .*Did you mean "discovery"/],
  "a gate on an unknown group": [
    `${FLEET}gates:\n  - check: removal.max < 8s\n    consumers: wb`,
    /^8: .*Did you mean "web"/,
  ],
};

for (const [description, [text, expected]] of Object.entries(REJECTED_SCENARIOS)) {
  Deno.test(`a scenario with ${description} is rejected at its line`, () =>
    assertRejected(text, expected));
}

Deno.test("all steps that cannot be planned are reported, together with a short settle", () => {
  assertRejected(
    FLEET + createTimeline(
      "at: 1s, do: crash, who: base, count: 11",
      "at: 1s, do: churn, who: base, rate: 100/s, for: 1s, downtime: 1m",
      "at: 5s, do: expire, who: leader",
    ) + "settle: 1s",
    /^7: .*count is 11, but only 10 members are running at 1 s/,
    /^8: .*rate leaves no running member/,
    /^9: .*applies only to clients/,
    /^10: settle/,
  );
});

Deno.test("a fleet beyond the limits is rejected at the group that exceeds them", () => {
  const createFleet = (groups: string[]) =>
    `registry: { type: zookeeper }\nservices: 100\nconsumers:\n` +
    groups.map((text, i) => `  g${i}: { ${text} }\n`).join("");
  assertRejected(createFleet(["count: 1000000000"]), /^4: .*at most 200000/);
  assertRejected(
    createFleet(["count: 150000", "count: 150000"]),
    /^5: .*300,000 clients, but the limit is 200,000/,
  );
  assertRejected(
    createFleet(["count: 30000, subscriptions: 100"]),
    /^4: .*3,000,000 subscriptions, but the limit is 2,000,000/,
  );
  assertRejected(
    createFleet(range(1001).map(() => "count: 1")),
    /^1004: .*1,001 groups, but the limit is 1,000/,
  );
});

Deno.test("a timeline beyond the limits is rejected only at the step that exceeds them", () => {
  assertRejected(
    FLEET + createTimeline(
      "at: 0s, do: churn, who: base, rate: 100000/s, for: 24h",
      "at: 1s, do: crash, who: web",
    ),
    /^7: timeline.0 makes the schedule exceed the limit of 1,000,000 actions/,
  );
  assertRejected(
    withStep("at: 0s, do: expire, who: base, repeat: { every: 1s, times: 1000000 }"),
    /^7: .*times must be at most 10000/,
  );
  assertRejected(
    () =>
      loadTestPlans(
        withStep("at: 0s, do: expire, who: base, count: 1, repeat: { every: 1s, times: 10000 }"),
        "providers.base.count=6000",
      ),
    /^7: timeline.0 makes the schedule exceed the limit of 50,000,000 member visits/,
  );
});
