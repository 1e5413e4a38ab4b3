import assert from "node:assert/strict";
import { createCrossingPredicate, createLinkCounters } from "../network/rule.ts";
import { planSchedule } from "../scenario/plan_schedule.ts";
import { assertRejected, createTimeline, loadTestPlan } from "../scenario/scenario_testing.ts";
import { getFault } from "./mod.ts";

/** Slots: one 0, base 1 to 8, late 9, web 10 and 11. Ids 1 to 11 are taken in warm-up. */
const FLEET = `registry: { type: zookeeper }
services: [a, b]
providers:
  one: { count: 1, subscriptions: 1, metadata: { zone: east } }
  base: { count: 8 }
  late: { count: 1, autostart: false }
consumers:
  web: { count: 2 }
`;

const planSteps = (...steps: string[]) => loadTestPlan(FLEET + createTimeline(...steps));
const planActions = (...steps: string[]) => planSteps(...steps).schedule.timeline;
const getTimes = (timeline, op: string) =>
  timeline.filter((action) => action.op === op).map(({ at }) => at);

/** As in "1000 stop #1", with a client's id or a server's rank. */
function formatActions(...steps: string[]): string[] {
  return planActions(...steps).map(({ at, op, id, rank }) =>
    `${at} ${op}${id ? ` #${id}` : rank === undefined ? "" : ` @${rank}`}`
  );
}

Deno.test("start spreads a group evenly, and its heal stops each member", () => {
  const timeline = planActions(
    "at: 0s, do: stop, who: base",
    "at: 1s, do: start, who: base, over: 800ms",
  );
  assert.deepEqual(getTimes(timeline, "start"), [1000, 1100, 1200, 1300, 1400, 1500, 1600, 1700]);
  assert.deepEqual(formatActions("at: 1s, do: start, who: late, for: 2s"), [
    "1000 start #12",
    "3000 stop #12",
  ]);
});

Deno.test("a member started with a duration stops when it elapses, even if it was restarted meanwhile", () => {
  const start = "at: 0s, do: start, who: late, for: 5s";
  assert.deepEqual(
    formatActions(start, "at: 1s, do: restart, who: late, address: new"),
    ["0 start #12", "1000 stop #12", "2000 start #13", "5000 stop #13"],
  );
  assert.deepEqual(
    formatActions(start, "at: 4s, do: crash, who: late, for: 3s"),
    ["0 start #12", "4000 crash #12"],
  );
});

Deno.test("stop drains, and a heal starts the member on its old address", () => {
  const [stop, start] = planActions("at: 1s, do: stop, who: one, drain: 2s, for: 3s");
  assert.deepEqual([stop.op, stop.drainMs, stop.id], ["stop", 2000, 1]);
  assert.deepEqual([start.op, start.at, start.id, start.heals], ["start", 4000, 1, true]);
});

Deno.test("a heal skips a member that another step has restarted", () => {
  assert.deepEqual(
    formatActions(
      "at: 0s, do: crash, who: one, for: 5s",
      "at: 1s, do: start, who: one",
      "at: 2s, do: crash, who: one, for: 9s",
    ),
    ["0 crash #1", "1000 start #1", "2000 crash #1", "11000 start #1"],
  );
});

Deno.test("a repeated fault can start at the instant of its previous heal", () => {
  assert.deepEqual(
    formatActions("at: 0s, do: crash, who: one, for: 1s, repeat: { every: 1s, times: 2 }"),
    ["0 crash #1", "1000 start #1", "1000 crash #1", "2000 start #1"],
  );
});

Deno.test("a restart's downtime follows the drain", () => {
  assert.deepEqual(
    formatActions("at: 0s, do: restart, who: one, drain: 2s, downtime: 500ms, address: new"),
    ["0 stop #1", "2500 start #12"],
  );
});

Deno.test("a rolling restart by count takes that many at a time", () => {
  const timeline = planActions("at: 0s, do: restart, who: base, how: crash, batch: 3, every: 5s");
  assert.deepEqual(getTimes(timeline, "crash"), [0, 0, 0, 5000, 5000, 5000, 10_000, 10_000]);
  assert.equal(new Set(timeline.map(({ slot }) => slot)).size, 8);
});

Deno.test("a rolling restart by share takes that share of each service", () => {
  const { members, timeline } = planSteps("at: 0s, do: restart, who: base, batch: 50%").schedule;
  for (const service of ["a", "b"]) {
    const serviceActions = timeline.filter(({ slot }) => members[slot].service === service);
    assert.deepEqual(getTimes(serviceActions, "stop"), [0, 0, 2000, 2000]);
  }
});

Deno.test("start-first starts a new address before the old one stops", () => {
  assert.deepEqual(
    formatActions("at: 0s, do: restart, who: one, order: start-first, overlap: 3s"),
    ["0 start #12", "3000 stop #1"],
  );
});

Deno.test("notes report skipped members, and a group that never starts", () => {
  const { notes } = planSteps(
    "at: 0s, do: restart, who: base, batch: 1, every: 10s, name: deploy",
    "at: 45s, do: crash, who: base",
  ).scenario;
  assert.equal(notes[0], "No step starts the group late.");
  assert.match(notes[1], /step 0 \(deploy\), 3 members are skipped/);
});

Deno.test("churn replaces members at its rate, each on a new address", () => {
  const timeline = planActions("at: 1s, do: churn, who: base, rate: 2/s, for: 2s");
  assert.deepEqual(getTimes(timeline, "stop"), [1000, 1500, 2000, 2500]);
  assert.deepEqual(timeline.filter(({ op }) => op === "start").map(({ id }) => id), [
    12,
    13,
    14,
    15,
  ]);
});

const listProviderStates = (...steps: string[]) =>
  planActions(...steps).filter((action) => "providerState" in action)
    .map((
      { at, providerState: { revision, weight, metadata } },
    ) => [at, revision, weight, metadata]);

Deno.test("overlapping updates heal independently", () => {
  assert.deepEqual(
    listProviderStates(
      "at: 0s, do: update, who: one, weight: 1, metadata: { zone: west }, for: 2s",
      "at: 1s, do: update, who: one, weight: 2, for: 2s",
    ),
    [
      [0, 1, 1, { zone: "west" }],
      [1000, 2, 2, { zone: "west" }],
      [2000, 3, 2, { zone: "east" }],
      [3000, 4, 100, { zone: "east" }],
    ],
  );
});

Deno.test("a permanent update survives the heal of an earlier one, and a restart", () => {
  assert.deepEqual(
    listProviderStates(
      "at: 0s, do: update, who: one, weight: 1, for: 3s",
      "at: 1s, do: update, who: one, metadata: { v: 2 }",
      "at: 2s, do: restart, who: one, downtime: 2s",
    ).at(-1),
    [4000, 3, 100, { zone: "east", v: 2 }],
  );
});

Deno.test("overlapping pauses end with the last, which opens new subscriptions", () => {
  const steps = ["at: 0s, do: pause, who: one, for: 5s", "at: 1s, do: pause, who: one, for: 1s"];
  assert.deepEqual(formatActions(...steps), ["0 pause #1", "1000 pause #1", "5000 resume #1"]);
  assert.equal(planActions(...steps).at(-1).firstSub, 4);
});

Deno.test("a client that crashes while paused does not resume", () => {
  assert.deepEqual(
    formatActions("at: 0s, do: pause, who: one, for: 5s", "at: 1s, do: crash, who: one"),
    ["0 pause #1", "1000 crash #1"],
  );
});

Deno.test("expire selects any live client, and evict only providers", () => {
  const getSlots = (verb: string) =>
    planActions(`at: 0s, do: ${verb}, who: [one, late, web]`).map(({ slot }) => slot).sort();
  assert.deepEqual(getSlots("expire"), [0, 10, 11]);
  assert.deepEqual(getSlots("evict"), [0]);
});

Deno.test("a step that the registry does not support is rejected", () => {
  const { scenario } = planSteps("at: 0s, do: evict, who: one");
  assert.throws(
    () =>
      planSchedule({
        ...scenario,
        driver: { ...scenario.driver, clients: { ...scenario.driver.clients, capabilities: [] } },
      }),
    /is evict, which zookeeper does not support/,
  );
});

Deno.test("a partition also applies to members that start later, and flaps with repeat", () => {
  const timeline = planActions(
    "at: 0s, do: partition, who: late, for: 1s, heal: reset, repeat: { every: 3s, times: 2 }",
  );
  assert.deepEqual(timeline.map(({ at, op, rule, reset }) => [at, op, rule, reset]), [
    [0, "impose", 0, undefined],
    [1000, "lift", 0, true],
    [3000, "impose", 1, undefined],
    [4000, "lift", 1, true],
  ]);
  assert.deepEqual(
    [timeline[0].effect, timeline[0].boundary.sides[0].slots],
    [{ kind: "hold" }, [9]],
  );
});

Deno.test("sides contain clients and servers, and exclude unlisted nodes", () => {
  const [{ boundary }] = planActions(
    "at: 0s, do: partition, sides: [[one, server-1], [late, server-2, server-3]], direction: inbound",
  );
  assert.deepEqual(
    boundary.sides.map(({ slots: getSlots, servers }) => [getSlots, servers.names]),
    [
      [[0], ["server-1"]],
      [[9], ["server-2", "server-3"]],
    ],
  );
  assert.deepEqual([boundary.restWithout, boundary.direction], [undefined, "inbound"]);
});

Deno.test("a partition with over separates clients from the rest, not from each other", () => {
  const timeline = planActions("at: 0s, do: partition, who: web, over: 2s, for: 5s");
  assert.deepEqual(
    [getTimes(timeline, "impose"), getTimes(timeline, "lift")],
    [[0, 1000], [5000, 6000]],
  );
  const { boundary } = timeline[0];
  const crosses = createCrossingPredicate({
    ...boundary,
    sides: boundary.sides.map(({ slots: getSlots }) => getSlots),
  });
  const [first] = boundary.sides[0].slots;
  assert.deepEqual([crosses(first, 0), crosses(10, 11)], [true, false]);
});

Deno.test("delay, throttle and reset pass their settings to the links", () => {
  const timeline = planActions(
    "at: 0s, do: delay, who: web, by: 50ms, jitter: 5ms",
    "at: 1s, do: throttle, who: leader, rate: 2kB/s",
    "at: 2s, do: reset, who: base, count: 3",
  );
  assert.deepEqual(timeline[0].effect, { kind: "delay", byMs: 50, jitterMs: 5 });
  assert.deepEqual(timeline[1].effect, { kind: "throttle", bytesPerSecond: 2048 });
  assert.deepEqual([timeline[2].op, timeline[2].boundary.sides[0].slots.length], ["reset", 3]);
});

Deno.test("a server step and its heal share one selection", () => {
  const [pause, resume] = planActions("at: 0s, do: pause, who: leader, for: 1s");
  assert.deepEqual([pause.op, resume.op, resume.pick], ["pause", "resume", pause.pick]);
});

Deno.test("a server selection's size follows from its names, count or share", () => {
  const sizes = [
    "follower",
    "followers",
    "follower, count: 2",
    "servers, share: 50%",
    "[leader, follower]",
  ]
    .map((who) => planActions(`at: 0s, do: crash, who: ${who}`).length);
  assert.deepEqual(sizes, [1, 2, 2, 2, 2]);
});

Deno.test("servers restart one at a time, optionally wiped", () => {
  const step = "at: 0s, do: restart, who: followers, batch: 1, wipe: true";
  assert.deepEqual(formatActions(step), [
    "0 stop @0",
    "1000 start @0",
    "6000 stop @1",
    "7000 start @1",
  ]);
  assert.equal(planActions(step)[1].wipe, true);
});

const REJECTED_STEPS = {
  "stop, who: leader, drain: 1s": /drain applies only to providers/,
  "stop, who: web, drain: 1s": /drain applies only to providers/,
  "stop, who: base, drain: 2s, for: 1s": /for is 1 s, but must be at least "drain" \(2 s\)/,
  "restart, who: servers, address: new": /address cannot be new for servers/,
  "restart, who: servers, order: start-first": /order cannot be start-first for servers/,
  "restart, who: base, wipe: true": /wipe applies only to servers/,
  "restart, who: base, order: start-first, address: same": /address cannot be "same"/,
  "restart, who: base, batch: 1, over: 1s": /over cannot be combined with "batch"/,
  "start, who: base": /no member that is waiting to start/,
  "update, who: web, weight: 1": /who names no providers/,
  "crash, who: [base, leader], count: 1": /mixes clients and servers/,
  "crash, who: leader, count: 2": /matches at most 1 server/,
  "partition, for: 1s": /who is missing/,
  "partition, who: web, heal: reset": /the partition never heals/,
  "partition, who: servers, over: 1s": /over applies only to clients/,
  "partition, sides: [web, base]": /has no server/,
  "partition, sides: [[base, leader], providers]": /on two sides/,
  "partition, sides: [[base, leader], [web, leader]]": /on two sides/,
  "partition, sides: [[base, servers], [web, server-1]]": /Put it last/,
  "delay, who: web, by: 1ms, jitter: 2ms": /jitter is 2 ms, but must be at most "by" \(1 ms\)/,
};

for (const [step, expected] of Object.entries(REJECTED_STEPS)) {
  Deno.test(`an invalid step is rejected: ${step}`, () => {
    assertRejected(() => planSteps(`at: 0s, do: ${step}`), expected);
  });
}

Deno.test("a step whose members all become ineligible first is rejected", () => {
  assertRejected(
    () => planSteps("at: 0s, do: crash, who: one", "at: 0s, do: stop, who: one"),
    /^11: timeline.1/,
  );
});

Deno.test("a key that another key disables produces a note", () => {
  const notes = (step) =>
    loadTestPlan(FLEET + createTimeline(`at: 0s, who: base, do: ${step}`), "providers.late=null")
      .scenario
      .notes;
  assert.deepEqual(notes("restart, drain: 1s, downtime: 5s"), []);
  assert.deepEqual(
    [
      "restart, how: crash, drain: 1s",
      "churn, rate: 1/s, for: 1s, how: crash, drain: 1s",
      "restart, overlap: 5s",
      "restart, order: start-first, downtime: 5s",
    ].flatMap(notes),
    [
      "In step 0 (restart), drain has no effect on a crash.",
      "In step 0 (churn), drain has no effect on a crash.",
      "In step 0 (restart), overlap has no effect with stop-first.",
      "In step 0 (restart), downtime has no effect with start-first.",
    ],
  );
});

Deno.test("a proof reports the counters, and omits clauses that do not apply", () => {
  const formatProof = (verb, clients, links = {}, maxApplyMs = 0) =>
    getFault({ do: verb }).prove({
      clients,
      maxApplyMs,
      links: { ...createLinkCounters(), ...links },
    }).text;
  const counters = (confirmed) => ({ planned: 3, applied: 3, confirmed, slowestMs: 5 });
  assert.deepEqual(
    [
      formatProof("crash", { crash: counters(0) }),
      formatProof("crash", { crash: counters(2) }),
      formatProof("stop", { stop: counters(0) }),
      formatProof("partition", {}, { attempts: 2 }),
      formatProof("partition", {}, { attempts: 1, connections: 2, bytes: 9, resets: 2 }),
      formatProof("partition", {}),
      formatProof("partition", {}, { flows: 2, datagrams: 6 }),
      formatProof("expire", { expire: counters(1) }),
      formatProof("evict", { evict: counters(0) }, {}, 7),
    ],
    [
      "3 of 3 clients crashed",
      "3 of 3 clients crashed, and the servers closed the connections of 2 clients within 5 ms",
      "3 of 3 clients stopped, and the registry confirmed 0 shutdowns",
      "held 2 connection attempts",
      "held 9 bytes on 2 connections and 1 connection attempt; reset 2 connections on healing",
      "no connection crossed it",
      "dropped 6 datagrams on 2 UDP flows",
      "3 of 3 sessions expired by an admin client, and 1 client detected it within 5 ms",
      "3 of 3 registrations deleted by an admin client; the servers applied each request within 7 ms",
    ],
  );
});

Deno.test("expire with count or share excludes consumers without a session, for every seed", () => {
  const planExpiry = (type, keys, seed) =>
    loadTestPlan(
      FLEET.replace("zookeeper", type) + createTimeline(`at: 0s, do: expire, ${keys}`),
      `seed=${seed}`,
    ).schedule.timeline.map(({ slot }) => slot);
  const zookeeperSlots = new Set();
  for (let seed = 0; seed < 10; seed++) {
    for (const subset of ["count: 4", "share: 50%"]) {
      const slots = planExpiry("etcd", `who: [base, web], ${subset}`, seed);
      assert.deepEqual(slots.map((slot) => slot <= 8), [true, true, true, true]);
    }
    for (const slot of planExpiry("zookeeper", "who: [base, web], count: 4", seed)) {
      zookeeperSlots.add(slot);
    }
    assertRejected(() => planExpiry("etcd", "who: [base, web], count: 9", seed), /0\.count is 9/);
    assertRejected(() => planExpiry("etcd", "who: web, count: 1", seed), /0\.who names no/);
  }
  assert.ok(zookeeperSlots.has(10) && zookeeperSlots.has(11));
});
