import assert from "node:assert/strict";
import { createRecord, evaluateRecords } from "../history_testing.ts";

const createServerSample = (t, server, counters = {}) =>
  createRecord(t, "server", { server, role: "follower", counters });
const CLIENTS = createRecord(100, "generator", { clients: 5, cpuSeconds: 1, memoryBytes: 1 });
const HEALTHY = [
  createServerSample(100, "server-1", { outstanding: 0 }),
  createServerSample(100, "server-2"),
  CLIENTS,
  createRecord(-1, "election"),
];
const evaluateGate = (records, gate) => evaluateRecords(records, { gates: [gate] }).gates[0];

const VIOLATIONS = {
  "servers.deaths": [
    1,
    createRecord(2000, "server-died", { server: "server-1", exit: "code 1", log: [] }),
  ],
  "servers.elections": [1, createRecord(2000, "election")],
  "servers.unavailable.seconds": [
    0.75,
    createRecord(2000, "unavailable"),
    createRecord(2750, "available"),
  ],
  "servers.outstanding.max": [
    40,
    [[-1, 99], [2000, 40], [2500, 7]].map(([t, outstanding]) =>
      createServerSample(t, "server-1", { outstanding })
    ),
  ],
  "sessions.lost": [
    1,
    [true, false].map((ordered) => createRecord(2000, "session-lost", { ordered })),
  ],
};

for (const [name, [value, ...violation]] of Object.entries(VIOLATIONS)) {
  Deno.test(`${name} is gated within its window, and only where it was monitored`, () => {
    const check = `${name} == 0`;
    const unhealthy = [
      HEALTHY,
      violation,
      createServerSample(5000, "server-1", { outstanding: 0 }),
    ];
    assert.deepEqual(evaluateGate(unhealthy, check), { check, value, verdict: "fail" });
    assert.equal(evaluateGate(unhealthy, `${name} > 0`).verdict, "pass");
    assert.equal(evaluateGate(unhealthy, { check, to: "2s" }).verdict, "pass");
    assert.equal(evaluateGate(unhealthy, { check, from: "3s" }).verdict, "pass");
    assert.equal(evaluateGate(unhealthy, { check, from: "11s" }).verdict, "invalid");
    assert.equal(evaluateGate(HEALTHY, check).verdict, "pass");
    assert.equal(evaluateGate([], check).verdict, "invalid");
  });
}

Deno.test("servers that have no elected leader could not have had an election", () => {
  assert.equal(
    evaluateGate(
      [createServerSample(100, "server-1"), createServerSample(100, "server-2")],
      "servers.elections == 0",
    ).verdict,
    "invalid",
  );
});

Deno.test("lost sessions can be gated on a cluster whose servers are not monitored", () => {
  assert.equal(evaluateGate([CLIENTS], "sessions.lost == 0").verdict, "pass");
});

Deno.test("an outage counts from begin to end at most, and only once", () => {
  const seconds = (...records) => evaluateRecords(records).measures.servers.unavailable.seconds;
  assert.equal(seconds(createRecord(-500, "unavailable"), createRecord(1000, "available")), 1);
  assert.equal(seconds(createRecord(8000, "unavailable"), createRecord(9000, "unavailable")), 2);
});

Deno.test("a crash in warm-up fails the run", () => {
  const death = createRecord(-1, "server-died", { server: "server-1", exit: "code 1", log: [] });
  assert.equal(evaluateRecords([death]).verdict, "fail");
});

Deno.test("a server's CPU time adds up over its restarts", () => {
  const samples = [2, 5, 1, 3].map((cpuSeconds, i) =>
    createServerSample(i, "server-1", { cpuSeconds })
  );
  assert.equal(evaluateRecords(samples).servers["server-1"].cpuSeconds, 8);
});

Deno.test("the servers' CPU counts from time 0, over restarts, and within a gate's window", () => {
  const readings = [[-1000, 9], [1000, 11], [2000, 12], [4000, 0.5]];
  const records = [
    readings.map(([t, cpuSeconds]) => createServerSample(t, "server-1", { cpuSeconds })),
    [0, 4000].map((t) => createServerSample(t, "centre-1", { cpuSeconds: 1 + t / 4000 })),
  ];
  assert.equal(evaluateRecords(records).measures.servers.cpu.seconds, 3.5);
  const check = "servers.cpu.seconds < 2";
  assert.equal(evaluateGate(records, check).verdict, "fail");
  assert.equal(evaluateGate(records, { check, from: "1s", to: "2s" }).value, 1.25);
  assert.equal(evaluateGate(HEALTHY, check).verdict, "invalid");
});

Deno.test("the servers' CPU is unknown, and not 0, where none was read", () => {
  for (const records of [[], HEALTHY]) {
    assert.equal(evaluateRecords(records).measures.servers.cpu.seconds, null);
  }
});

Deno.test("an outage and a lost session count from when they began, if that is recorded", () => {
  // `since` and `lostAt` are in history time, in which the timeline begins at 5000.
  const records = [
    HEALTHY,
    createRecord(3000, "unavailable", { since: 6000 }),
    createRecord(3500, "available"),
    createRecord(3000, "session-lost", { client: 1, ordered: false, lostAt: 6500 }),
  ];
  assert.equal(evaluateRecords(records).measures.servers.unavailable.seconds, 2.5);
  assert.equal(
    evaluateGate(records, { check: "servers.unavailable.seconds == 0", to: "2s" }).value,
    1,
  );
  assert.equal(evaluateGate(records, { check: "sessions.lost == 0", to: "2s" }).verdict, "fail");
  assert.equal(evaluateGate(records, { check: "sessions.lost == 0", from: "2s" }).verdict, "pass");
});

Deno.test("a session that could not be verified makes sessions.lost unknown", () => {
  const records = [HEALTHY, createRecord(2000, "session-unverified", { client: 1 })];
  assert.equal(evaluateRecords(records).measures.sessions.lost, null);
  assert.equal(evaluateGate(records, "sessions.lost == 0").code, "gate-metric-unknown");
});

Deno.test("a queue length counts at the time of its probe, not of its record", () => {
  const peak = {
    ...createServerSample(2100, "server-1", { outstanding: 40 }),
    queueSamples: [[6300, 40]],
  };
  const check = "servers.outstanding.max < 10";
  assert.equal(evaluateGate([HEALTHY, peak], { check, to: "2s" }).verdict, "fail");
  assert.equal(evaluateGate([HEALTHY, peak], { check, from: "2s" }).verdict, "pass");
});

Deno.test("CPU time is unknown in a window without readings, and restarts from 0", () => {
  const records = [[0, 1, 1], [1000, 2, 1], [2000, 3, 2]].map(([t, cpuSeconds, incarnation]) => (
    { ...createServerSample(t, "server-1", { cpuSeconds }), incarnation }
  ));
  assert.equal(evaluateRecords(records).measures.servers.cpu.seconds, 4);
  const gate = { check: "servers.cpu.seconds < 1", from: "3s" };
  assert.equal(evaluateGate(records, gate).verdict, "invalid");
});

Deno.test("a gate on crashes of servers whose processes are not visible is invalid", () => {
  const records = [
    { ...createServerSample(100, "server-1"), external: true },
    createServerSample(100, "centre-1"),
  ];
  assert.equal(evaluateGate(records, "servers.deaths < 1").verdict, "invalid");
});

Deno.test("an existing cluster, whose crashes are not visible, has no gate on them", () => {
  const listChecks = (header) => evaluateRecords([], { header }).gates.map(({ check }) => check);
  assert.deepEqual(listChecks({}), ["staleness.never == 0", "servers.deaths == 0"]);
  assert.deepEqual(listChecks({ namespace: "rollcall-1" }), ["staleness.never == 0"]);
});

Deno.test("in a gate, an outage that is open at the end lasts through the window", () => {
  const getValue = (window) =>
    evaluateGate([HEALTHY, createRecord(8000, "unavailable")], {
      check: "servers.unavailable.seconds < 5",
      ...window,
    }).value;
  assert.deepEqual(
    [{}, { to: "9s" }, { to: "60s" }, { from: "20s", to: "30s" }].map(getValue),
    ["never", 1, 52, 10],
  );
});
