import assert from "node:assert/strict";
import * as fc from "fast-check";
import { range } from "../common/collections.ts";
import { createTimeline, loadTestPlan } from "../scenario/scenario_testing.ts";
import { selectLowestHashes } from "./step_seeds.ts";

const FLEET = `registry: { type: zookeeper }
providers: { east: { count: 40 }, west: { count: 40 } }
consumers: { web: { count: 5 } }
`;

const planSteps = (steps, ...overrides) =>
  loadTestPlan(FLEET + createTimeline(...steps), ...overrides);

/** The time, operation and targets of each action of the step at `index`. */
function listActions({ schedule }, index) {
  return schedule.timeline.filter(({ step }) => step === index).map(
    ({ at, op, slot, selection, boundary }) => ({
      at,
      op,
      slot,
      serverSeed: selection?.seed,
      sides: boundary?.sides.map(({ slots, servers }) => [slots, servers?.seed]),
    }),
  );
}

const listSlots = (plan, index, op) =>
  listActions(plan, index).filter((action) => action.op === op).map(({ slot }) => slot);

Deno.test("removing, inserting or reordering steps keeps the other steps' targets and times", () => {
  const step = fc.record({
    // The steps are 10 s apart and each heals within that time, so they share no state.
    index: fc.nat(8),
    isNamed: fc.boolean(),
    keys: fc.constantFrom(
      "do: crash, who: east, count: 3, for: 1s",
      "do: pause, who: providers, share: 10%, over: 2s, for: 1s",
      "do: restart, who: [east, web], batch: 20",
      "do: churn, who: west, rate: 3/s, for: 2s",
      "do: expire, who: west, count: 2, repeat: { every: 1s, times: 3 }",
      "do: partition, who: east, count: 5, over: 1s, for: 1s",
      "do: crash, who: servers, count: 1, for: 1s",
      "do: partition, sides: [web, follower], for: 1s",
    ),
  });
  const timelines = fc.uniqueArray(step, { selector: ({ index }) => index, minLength: 2 })
    .map((steps) =>
      steps.map(({ index, isNamed, keys }) =>
        `at: ${10 * index + 1}s, ${keys}${isNamed ? `, name: step-${index}` : ""}`
      )
    )
    .chain((steps) => fc.tuple(fc.constant(steps), fc.shuffledSubarray(steps, { minLength: 1 })));
  fc.assert(
    fc.property(fc.nat(), timelines, (seed, [steps, subset]) => {
      const [full, partial] = [steps, subset].map((list) => ({
        ...planSteps(list, `seed=${seed}`),
      }));
      for (const [index, text] of subset.entries()) {
        assert.deepEqual(listActions(partial, index), listActions(full, steps.indexOf(text)));
      }
    }),
    { seed: 1, numRuns: 40 },
  );
});

Deno.test("a member that another step makes ineligible is the only one replaced", () => {
  for (const seed of range(10)) {
    const steps = [
      "at: 0s, do: crash, who: east, count: 8",
      "at: 1s, do: expire, who: east, count: 10",
      "at: 2s, do: churn, who: east, rate: 10/s, for: 3s",
    ];
    const withCrash = { ...planSteps(steps, `seed=${seed}`) };
    const withoutCrash = planSteps(steps.slice(1), `seed=${seed}`);
    const crashed = listSlots(withCrash, 0, "crash");
    const survivors = listSlots(withoutCrash, 0, "expire").filter((s) => !crashed.includes(s));
    assert.deepEqual(listSlots(withCrash, 1, "expire").slice(0, survivors.length), survivors);
    const churned = listSlots(withCrash, 2, "stop");
    for (const [index, slot] of listSlots(withoutCrash, 1, "stop").entries()) {
      assert.equal(churned[index] === slot, !crashed.includes(slot));
    }
  }
});

Deno.test("overriding a duration, a count or another group keeps a step's targets", () => {
  const step = "at: 1s, do: crash, who: west, count: 5";
  const getTargets = (...overrides) => listSlots(planSteps([step], ...overrides), 0, "crash");
  const expected = getTargets();
  assert.deepEqual(getTargets("timeline.0.for=3s", "timeline.0.over=2s"), expected);
  assert.deepEqual(getTargets("timeline.0.count=9").slice(0, 5), expected);
  assert.deepEqual(getTargets("providers.east.count=30"), expected.map((slot) => slot - 10));
});

Deno.test("overriding at or do keeps a named step's targets, and adds a note for an unnamed one", () => {
  const step = "at: 1s, do: crash, who: west, count: 5";
  const getTargets = (plan) => listActions(plan, 0).map(({ slot }) => slot);
  const expected = getTargets(planSteps([`${step}, name: outage`]));
  for (const override of ["timeline.0.at=7s", "timeline.0.do=stop"]) {
    const named = planSteps([`${step}, name: outage`], override);
    assert.deepEqual([getTargets(named), named.scenario.notes], [expected, []]);
    assert.match(planSteps([step], override).scenario.notes.join(), /step 0 .*"name"/);
  }
  assert.deepEqual(planSteps([step], "timeline.0.for=1s").scenario.notes, []);
});

Deno.test("the order of who does not affect a step's targets", () => {
  for (const keys of ["do: crash, count: 5", "do: churn, rate: 5/s, for: 2s"]) {
    const list = (who) => listActions(planSteps([`at: 1s, who: ${who}, ${keys}`]), 0);
    assert.deepEqual(list("[west, east]"), list("[east, west]"));
  }
});

Deno.test("overriding the time of an unnamed churn step adds a note", () => {
  const step = "at: 1s, do: churn, who: west, rate: 5/s, for: 2s";
  assert.match(planSteps([step], "timeline.0.at=2s").scenario.notes.join(), /step 0 .*"name"/);
});

Deno.test("identical steps and repetitions select independently and uniformly", () => {
  const step = "at: 1s, do: expire, who: providers, count: 4, repeat: { every: 1s, times: 1000 }";
  const plan = planSteps([step, step]);
  const [first, second] = [0, 1].map((index) => listSlots(plan, index, "expire"));
  // By chance, 1 in 80 positions agree.
  assert.ok(first.filter((slot, index) => slot === second[index]).length < 80);
  const counts = [...Map.groupBy([...first, ...second], Number).values()].map((s) => s.length);
  assert.equal(counts.length, 80);
  assert.ok(counts.every((count) => Math.abs(count - 100) < 40), String(counts));
});

Deno.test("selectLowestHashes equals a stable sort by hash", () => {
  const hash = fc.oneof(fc.nat(2 ** 32 - 1), fc.constantFrom(0, 2 ** 32 - 1));
  fc.assert(
    fc.property(fc.array(hash, { minLength: 1, maxLength: 60 }), fc.nat(), (hashes, number) => {
      const [items, count] = [range(hashes.length), 1 + number % hashes.length];
      assert.deepEqual(
        selectLowestHashes(items, new Uint32Array(hashes), count),
        items.toSorted((a, b) => hashes[a] - hashes[b]).slice(0, count),
      );
    }),
    { seed: 1 },
  );
});
