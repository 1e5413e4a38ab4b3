import assert from "node:assert/strict";
import * as fc from "fast-check";
import { InputError } from "../common/errors.ts";
import { createTimeline, loadTestPlan } from "./scenario_testing.ts";

const FLEET = `registry: { type: zookeeper }
services: 2
providers:
  east: { count: 6, subscriptions: 1 }
  west: { count: 5 }
  late: { count: 4, autostart: false, subscriptions: 2 }
consumers:
  web: { count: 4, subscriptions: 2 }
`;

const seconds = (min: number) => fc.integer({ min, max: 6 }).map((n) => `${n}s`);
const optionalKey = (key: string, value) =>
  fc.option(value.map((v) => `${key}: ${v}`), { freq: 2 });
const joinKeys = (...parts) =>
  fc.tuple(...parts.map((part) => typeof part === "string" ? fc.constant(part) : part))
    .map((texts) => texts.filter(Boolean).join(", "));

const who = fc.constantFrom("east", "west", "providers", "[east, web]", "[late, west]")
  .map((names) => `who: ${names}`);
const subset = fc.constantFrom("", "count: 1", "count: 2", "share: 50%");
const healDelay = optionalKey("for", seconds(1));
const spread = joinKeys(who, subset, optionalKey("over", seconds(1)));
const partition = fc.oneof(
  joinKeys("do: partition, cuts: all", spread, healDelay),
  joinKeys(
    "do: partition, cuts: all",
    fc.constantFrom("sides: [east, west]", "sides: [web, [late, server-1], east]"),
    optionalKey("direction", fc.constant("inbound")),
    healDelay,
  ),
);
const step = joinKeys(
  seconds(0).map((at) => `at: ${at}`),
  fc.oneof(
    partition,
    joinKeys("do: start, who: [late, east]", subset, optionalKey("over", seconds(1)), healDelay),
    ...["stop", "crash", "pause", "update"].map((verb) =>
      joinKeys(`do: ${verb}`, spread, healDelay)
    ),
    joinKeys(fc.constantFrom("do: expire", "do: evict", "do: partition"), spread),
    joinKeys(
      "do: restart",
      spread,
      fc.constantFrom("address: new", "order: start-first", "drain: 1s"),
    ),
    joinKeys("do: restart, batch: 50%, how: crash", who),
    joinKeys("do: churn, rate: 2/s, for: 3s", who, optionalKey("downtime", seconds(0))),
  ),
  fc.constantFrom("", "", "repeat: { every: 2s, times: 2 }"),
);
const partitionStep = joinKeys(seconds(0).map((at) => `at: ${at}`), partition);

/** Checks random timelines, except those in which a step has too few eligible members. */
function checkRandomTimelines(check, steps = fc.array(step, { minLength: 2, maxLength: 6 })) {
  fc.assert(
    fc.property(fc.nat(), steps, (seed, texts) => {
      const text = `${FLEET}seed: ${seed}\n${createTimeline(...texts)}`;
      let plan;
      try {
        plan = loadTestPlan(text);
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        assert.match(error.message, /no member|no running member|but only|has no effect/);
        fc.pre(false);
      }
      check(plan.schedule, text);
    }),
    { seed: 1, numRuns: 100 },
  );
}

Deno.test("the same scenario and seed give the same schedule, in order of time", () => {
  checkRandomTimelines((schedule, text) => {
    assert.deepEqual(loadTestPlan(text).schedule, schedule);
    const times = schedule.timeline.map(({ at }) => at);
    assert.deepEqual(times, times.toSorted((a, b) => a - b));
  });
});

Deno.test("another seed selects other members", () => {
  const text = FLEET + createTimeline("at: 0s, do: crash, who: providers, count: 5");
  assert.notDeepEqual(
    loadTestPlan(text, "seed=2").schedule.timeline,
    loadTestPlan(text).schedule.timeline,
  );
});

const TRANSITIONS = {
  start: { down: "running" },
  stop: { running: "down" },
  crash: { running: "down", paused: "down" },
  pause: { running: "paused", paused: "paused" },
  resume: { paused: "running" },
  update: { running: "running" },
  evict: { running: "running" },
  expire: { running: "running", paused: "paused" },
};

Deno.test("no client acts while down or starts twice, and no id or subscription is shared", () => {
  checkRandomTimelines(({ members, warmup, timeline, lastId }) => {
    const [states, slots, subs] = [new Map(), new Map(), []];
    for (const { on, op, id, slot, at, firstSub } of [...warmup, ...timeline]) {
      if (on !== "client") continue;
      const state = states.get(id) ?? "down";
      assert.ok(TRANSITIONS[op][state], `${op} of ${id} at ${at}, while ${state}`);
      states.set(id, TRANSITIONS[op][state]);
      assert.equal(slots.getOrInsert(id, slot), slot);
      if (firstSub) subs.push(...members[slot].watches.map((_, i) => firstSub + i));
    }
    assert.equal(new Set(subs).size, subs.length);
    assert.equal(slots.size, lastId);
    const up = [...states].filter(([, state]) => state !== "down").map(([id]) => slots.get(id));
    assert.equal(new Set(up).size, up.length, "a member ends with two processes");
  });
});

Deno.test("counts and shares are exact, among the members that the step can apply to", () => {
  const sizes = fc.record({
    up: fc.integer({ min: 1, max: 200 }),
    percent: fc.integer({ min: 1, max: 100 }),
    verb: fc.constantFrom("stop", "crash", "pause", "expire", "evict", "update"),
  });
  fc.assert(
    fc.property(sizes, ({ up, percent, verb }) => {
      const expectedCount = Math.max(1, Math.floor((up * percent + 50) / 100));
      for (const subset of [`share: ${percent}%`, `count: ${expectedCount}`]) {
        const text = FLEET +
          createTimeline(`at: 0s, do: ${verb}, who: [east, late], over: 1s, ${subset}`);
        const { timeline } = loadTestPlan(text, `providers.east.count=${up}`).schedule;
        assert.equal(timeline.length, expectedCount);
        assert.equal(new Set(timeline.map(({ slot }) => slot)).size, expectedCount);
      }
    }),
    { seed: 1, numRuns: 50, examples: [[{ up: 50, percent: 29, verb: "stop" }]] },
  );
});

function isSeparated({ sides, restWithout }, a: number, b: number): boolean {
  const [first, second] = [a, b].map((slot) => {
    const side = sides.findIndex(({ slots }) => slots.includes(slot));
    if (side >= 0) return side;
    return restWithout && !restWithout.includes(slot) ? "rest" : undefined;
  });
  return first !== undefined && second !== undefined && first !== second;
}

Deno.test("reachability actions add up to the routes that the active partitions separate", () => {
  const steps = fc.tuple(
    fc.array(partitionStep, { minLength: 1, maxLength: 3 }),
    fc.array(step, { maxLength: 3 }),
  )
    .map((lists) => lists.flat());
  checkRandomTimelines(({ members, warmup, timeline }) => {
    const openings = [...warmup, ...timeline].filter(({ firstSub }) => firstSub);
    const routes = openings.flatMap(({ slot: from, firstSub }) =>
      members[from].watches.flatMap((service, i) =>
        openings.filter(({ slot }) => members[slot].service === service)
          .map(({ slot: to, id }) => ({ from, to, name: `${firstSub + i}>${id}` }))
      )
    );
    const [partitions, unreachable] = [new Map(), new Set()];
    for (const action of timeline) {
      if (action.on === "calls") {
        for (const name of action.subs.flatMap((sub) => action.ids.map((id) => `${sub}>${id}`))) {
          assert.equal(unreachable.delete(name), action.op === "reachable", `${name} is no change`);
          if (action.op === "unreachable") unreachable.add(name);
        }
      } else if (action.on === "network") {
        if (action.cutsCalls) partitions.set(action.rule, action.boundary);
        else partitions.delete(action.rule);
        const partition = routes.filter(({ from, to }) =>
          partitions.values().some((c) => isSeparated(c, from, to))
        );
        assert.deepEqual(
          [...unreachable].sort(),
          [...new Set(partition.map(({ name }) => name))].sort(),
        );
      }
    }
  }, steps);
});
