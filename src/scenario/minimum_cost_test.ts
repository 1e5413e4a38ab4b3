import assert from "node:assert/strict";
import * as fc from "fast-check";
import { range } from "../common/collections.ts";
import { InputError } from "../common/errors.ts";
import { Budget } from "../schedule/budget.ts";
import { SourceFile } from "../validation/source.ts";
import { loadPlans } from "./load.ts";
import { chargeMinimumCost } from "./minimum_cost.ts";
import { planSchedule } from "./plan_schedule.ts";
import { assertRejected, createTimeline, FLEET, loadTestPlan } from "./scenario_testing.ts";

/** Returns the last `Budget` that was charged while `callback` ran. */
function captureBudget(callback) {
  const { spend } = Budget.prototype;
  const budgets = [];
  Budget.prototype.spend = function (...args) {
    budgets[0] = this;
    spend.apply(this, args);
  };
  try {
    callback();
  } finally {
    Budget.prototype.spend = spend;
  }
  return budgets[0];
}

const getActualCost = (scenario) => captureBudget(() => planSchedule(scenario)).spent;

Deno.test("the minimum cost never exceeds the cost of planning", () => {
  const fleet = `registry: { type: zookeeper }
providers: { east: { count: 12 }, west: { count: 7 }, late: { count: 4, autostart: false } }
consumers: { web: { count: 3 } }
`;
  const step = fc.tuple(
    fc.nat(12).map((seconds) => `at: ${seconds}s`),
    fc.constantFrom(
      ...["start", "stop", "crash", "pause", "update", "partition"].flatMap((verb) =>
        ["", ", for: 2s", ", for: 1s, over: 3s"].map((timing) => `do: ${verb}${timing}`)
      ),
      ...["", ", over: 4s", ", batch: 2", ", batch: 50%, every: 3s", ", order: start-first"]
        .map((pacing) => `do: restart${pacing}`),
      "do: churn, rate: 2/s, for: 3s, downtime: 1s",
      "do: evict",
      "do: expire, over: 2s",
      "do: reset",
    ),
    fc.constantFrom("east", "providers", "[west, web]", "[late, east]").map((who) => `who: ${who}`),
    fc.constantFrom("", "", "count: 2", "share: 30%"),
    fc.constantFrom("", "repeat: { every: 1s, times: 2 }", "repeat: { every: 5s, times: 3 }"),
  ).map((keys) => keys.filter(Boolean).join(", "));
  fc.assert(
    fc.property(fc.array(step, { minLength: 1, maxLength: 4 }), (steps) => {
      let scenario;
      try {
        ({ scenario } = loadTestPlan(fleet + createTimeline(...steps)));
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        assert.doesNotMatch(error.message, /the limit of/);
        fc.pre(false);
      }
      const [minimum, actual] = [chargeMinimumCost(scenario).spent, getActualCost(scenario)];
      assert.ok(minimum.actions <= actual.actions && minimum.visits <= actual.visits);
    }),
    { seed: 1, numRuns: 300 },
  );
});

Deno.test("the minimum cost is exact for steps that do not overlap", () => {
  const { scenario } = loadTestPlan(
    FLEET + createTimeline(
      "at: 0s, do: restart, who: base, over: 2s, repeat: { every: 10s, times: 3 }",
      "at: 40s, do: pause, who: base, count: 4, for: 1s",
      "at: 50s, do: partition, who: web, for: 1s",
    ),
  );
  assert.deepEqual(chargeMinimumCost(scenario).spent, getActualCost(scenario));
});

Deno.test("a variant beyond a limit is rejected before any variant is planned", () => {
  const fleet = FLEET.replace("count: 10", "count: 100000");
  const cases = [
    [range(600).map(() => "at: 1s, do: reset, who: base"), /timeline\.500 .* member visits/],
    [range(6).map((i) => `at: ${10 * i}s, do: restart, who: base`), /timeline\.4 .* actions/],
    [["at: 1s, do: reset, who: web, repeat: { every: 100h, times: 5 }"], /limit of one week/],
  ];
  for (const [steps, expected] of cases) {
    const timeline = steps.map((step) => `{ ${step} }`).join(", ");
    const text = `${fleet}variants: { a: null, b: { set: { timeline: [${timeline}] } } }`;
    const onPlanned = () => assert.fail("A variant was planned.");
    assertRejected(
      () => loadPlans("test", new SourceFile("test.yaml", text), { onPlanned }),
      expected,
    );
  }
});

Deno.test("the minimum cost of expire with share excludes consumers without a session", () => {
  const { scenario, schedule } = loadTestPlan(`registry: { type: etcd }
providers: { app: { count: 4 } }
consumers: { web: { count: 100 } }
timeline: [{ at: 0s, do: expire, who: [app, web], share: 50% }]`);
  assert.equal(chargeMinimumCost(scenario).spent.actions, 1 + schedule.timeline.length);
});
