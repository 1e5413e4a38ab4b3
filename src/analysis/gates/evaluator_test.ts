import assert from "node:assert/strict";
import {
  createAdd,
  createDown,
  createFleet,
  createRecord,
  createRemove,
  createSubscribe,
  createUnsubscribe,
  createUp,
  createUpdate,
  evaluateRecords,
} from "../history_testing.ts";

const evaluateGate = (records, gate, options) =>
  evaluateRecords(records, { ...options, gates: [gate] }).gates[0];

function assertGate(records, gate, verdict, value?, options?) {
  const result = evaluateGate(records, gate, options);
  const label = JSON.stringify(result);
  assert.equal(result.verdict, verdict, label);
  if (value !== undefined) assert.equal(result.value, value, label);
}

const createStepOptions = (...names) => ({
  header: { steps: names.map((name) => ({ do: "start", at: 0, name })) },
});
const FOUND_IN_200MS = [createFleet(), createUp(100, 2), createAdd(300, 1, 2)];

Deno.test("each operator is evaluated below, at and above its bound", () => {
  const table = {
    "<": "fail fail pass",
    "<=": "fail pass pass",
    "==": "fail pass fail",
    ">=": "pass pass fail",
    ">": "pass fail fail",
  };
  for (const [operator, expected] of Object.entries(table)) {
    const verdicts = [199, 200, 201]
      .map((ms) =>
        evaluateRecords(FOUND_IN_200MS, { gates: [`discovery.max ${operator} ${ms}ms`] }).verdict
      );
    assert.equal(verdicts.join(" "), expected, operator);
  }
});

// A fast discovery and a slow one, which differ in everything that a gate can be filtered by.
const FAST_AND_SLOW = [
  createSubscribe(-1, 1),
  createSubscribe(-1, 2, { service: "users", group: "batch" }),
  createUp(1000, 1, { step: 0 }),
  createAdd(1100, 1, 1),
  createUp(3000, 2, { service: "users", group: "surge", step: 1 }),
  createAdd(5000, 2, 2),
];

Deno.test("each filter selects its own samples", () => {
  const options = createStepOptions("fast", "slow");
  for (
    const [fast, slow] of [
      [{ step: "fast" }, { step: "slow" }],
      [{ step: 0 }, { step: 1 }],
      [{ consumers: "web" }, { consumers: ["web", "batch"] }],
      [{ providers: "base" }, { providers: "surge" }],
      [{ service: "orders" }, { service: "users" }],
      [{ to: "3s" }, { from: "3s" }],
    ]
  ) {
    assertGate(FAST_AND_SLOW, { check: "discovery.max < 1s", ...fast }, "pass", 100, options);
    assertGate(FAST_AND_SLOW, { check: "discovery.max < 1s", ...slow }, "fail", 2000, options);
  }
});

Deno.test("a window selects waits by their opening, and staleness intervals by overlap", () => {
  const window = { from: "4s", to: "4.5s" };
  assertGate(FAST_AND_SLOW, { check: "discovery.max < 1s", ...window }, "invalid");
  assertGate(FAST_AND_SLOW, { check: "staleness.max < 1s", ...window }, "fail", 2000);
  assertGate(FAST_AND_SLOW, { check: "missing.seconds < 1", ...window }, "fail", 2);
  assertGate(FAST_AND_SLOW, { check: "missing.seconds < 1", from: "5s" }, "pass", 0);
});

Deno.test("convergence can be gated and filtered", () => {
  assertGate(FAST_AND_SLOW, "convergence < 1s", "fail", 2000);
  assertGate(FAST_AND_SLOW, { check: "convergence < 1s", consumers: "web" }, "pass", 0);
});

Deno.test("one slow consumer in 200 passes a pooled p99, and fails with per", () => {
  const views = Array.from({ length: 200 }, (_, i) => createAdd(i === 76 ? 9000 : 150, i + 1, 2));
  const records = [createFleet(1, 200), createUp(100, 2), views];
  assertGate(records, "discovery.p99 < 1s", "pass", 50);
  assertGate(records, { check: "discovery.p99 < 9s", per: "consumer" }, "pass", 8900);
  const { verdict, worst } = evaluateGate(records, {
    check: "discovery.p99 < 1s",
    per: "consumer",
  });
  assert.deepEqual([verdict, worst], ["fail", "consumer 177 of web"]);
});

Deno.test("per service and per step evaluate and name the worst one", () => {
  assertGate(FAST_AND_SLOW, "discovery.p50 < 1s", "pass", 100);
  for (const [per, worst] of [["service", "service users"], ["step", "step slow"]]) {
    const result = evaluateGate(
      FAST_AND_SLOW,
      { check: "discovery.p50 < 1s", per },
      createStepOptions("a", "slow"),
    );
    assert.deepEqual([result.verdict, result.value, result.worst], ["fail", 2000, worst]);
    assertGate(FAST_AND_SLOW, { check: "discovery.p50 < 3s", per }, "pass", 2000);
  }
});

Deno.test("a consumer without samples fails a lower bound per consumer", () => {
  const gate = { check: "discovery.count >= 1", per: "consumer" };
  assertGate(FAST_AND_SLOW, gate, "pass", 1);
  const result = evaluateGate([FAST_AND_SLOW, createSubscribe(-1, 3, { service: "idle" })], gate);
  assert.deepEqual([result.verdict, result.worst], ["fail", "consumer 103 of web"]);
});

Deno.test("a wait that never ended ranks as infinite in a gate, however short it was", () => {
  const records = [FOUND_IN_200MS, createUp(9990, 3)];
  assertGate(records, "discovery.p50 < 1s", "pass", 200);
  assertGate(records, "discovery.p90 < 1h", "fail", "never");
  assertGate(records, "discovery.max > 1h", "pass", "never");
  assertGate(records, "discovery.never == 0", "fail", 1);
  assertGate(records, "convergence < 1h", "fail", "never");
  assert.equal(evaluateRecords(records).measures.discovery.p50, 10);
});

Deno.test("censored waits can make a metric worse, but never better", () => {
  const createCensoredDiscovery = (id, ms) => [createUp(1000, id), createDown(1000 + ms, id)];
  assertGate(
    [FOUND_IN_200MS, createCensoredDiscovery(3, 1), createCensoredDiscovery(4, 1)],
    "discovery.p50 < 100ms",
    "fail",
    200,
  );
  assertGate(
    [FOUND_IN_200MS, createCensoredDiscovery(3, 5000)],
    "discovery.max < 1s",
    "fail",
    5000,
  );
  assertGate([FOUND_IN_200MS, createCensoredDiscovery(3, 5000)], "discovery.count == 1", "fail", 2);
  assertGate([createFleet(), createCensoredDiscovery(3, 5000)], "discovery.max < 1s", "fail", 5000);
});

Deno.test("an update is timed even while the view is still bootstrapping", () => {
  const records = [
    createUp(-1, 1, { revision: 1 }),
    createSubscribe(100, 1, { view: [1] }),
    createUpdate(200, 1, 2),
    createAdd(900, 1, 1, 2),
  ];
  assertGate(records, "update.max < 500ms", "fail", 700);
  assertGate(records, "bootstrap.max < 1s", "pass", 800);
});

Deno.test("a lower bound without samples fails", () => {
  for (
    const check of [
      "dropout.count >= 0",
      "dropout.max > 1ms",
      "dropout.count == 1",
      "ghost.seconds > 0",
    ]
  ) {
    assertGate(FOUND_IN_200MS, check, "fail");
  }
});

Deno.test("an upper bound without samples passes only if it could have failed", () => {
  const unwatched = { service: "users" };
  const alone = [
    createSubscribe(-1, 1),
    createUp(100, 9, unwatched),
    createUpdate(150, 9, 1),
    createDown(200, 9),
  ];
  const goneInWarmUp = [createFleet(), createDown(-1, 1), createRemove(-1, 1, 1)];
  const droppedInWarmUp = [createFleet(), createRemove(-1, 1, 1)];
  for (
    const [check, exposed, unexposed] of [
      ["discovery.max < 1s", [createFleet(), createDown(100, 1), createUp(200, 1)], alone],
      ["removal.max < 1s", [createFleet(), createRemove(50, 1, 1), createDown(100, 1)], alone],
      ["update.max < 1s", [droppedInWarmUp, createUpdate(100, 1, 1)], alone],
      ["dropout.count == 0", createFleet(), goneInWarmUp],
      ["missing.seconds == 0", createFleet(), goneInWarmUp],
      ["resurrection.count == 0", goneInWarmUp, createFleet()],
      ["ghost.seconds == 0", goneInWarmUp, createFleet()],
      ["staleness.max < 1s", createFleet(), alone],
      [
        "bootstrap.max < 1s",
        [createFleet(), createSubscribe(100, 2, { view: [1] })],
        createFleet(),
      ],
      ["convergence < 1s", [createFleet(), createUp(100, 9, unwatched)], createFleet()],
      [
        "convergence < 1s",
        [FOUND_IN_200MS, createUp(500, 9, unwatched)],
        [FOUND_IN_200MS, createUnsubscribe(500, 1)],
      ],
      ["calls.failed == 0", createFleet(), [createUp(100, 1)]],
      ["calls.retried == 0", goneInWarmUp, createFleet()],
    ]
  ) {
    assertGate(exposed, check, "pass");
    const report = evaluateRecords(unexposed, { gates: [check] });
    assert.equal(report.verdict, "invalid", check);
    assert.equal(report.causes[0].code, "gate-vacuous");
  }
});

Deno.test("a gate whose scope was exposed to nothing is invalid", () => {
  for (
    const gate of [
      { check: "discovery.max < 1s", consumers: "web", providers: "surge" },
      { check: "dropout.count == 0", consumers: "web", step: 1 },
      { check: "staleness.max < 1s", from: "11s" },
      { check: "calls.failed == 0", from: "11s" },
    ]
  ) assertGate(FAST_AND_SLOW, gate, "invalid");
  assertGate(createFleet(), "calls.retried == 0", "invalid", 0, { calls: { retries: 0 } });
  assertGate(
    [createFleet(), createUnsubscribe(100, 1)],
    { check: "dropout.count == 0", from: "1s" },
    "invalid",
  );
});

Deno.test("a name that the history does not know makes the run invalid, even with a known one", () => {
  for (
    const filter of [
      { consumers: ["web", "bacth"] },
      { providers: ["base", "web"] },
      { service: ["orders", "user"] },
      { step: "slwo" },
      { step: "" },
      { step: 2 },
    ]
  ) {
    const gates = [{ check: "discovery.max < 1s", ...filter }];
    const { verdict, causes } = evaluateRecords(FAST_AND_SLOW, { gates });
    assert.equal(verdict, "invalid");
    assert.equal(causes[0].code, "gate-unknown-name");
    assert.match(causes[0].reason, /names ".*", which is not a .*[^.][.?]$/);
  }
});

Deno.test("the run's own gates may name a group that never started", () => {
  const gate = { check: "discovery.max < 1s", consumers: ["web", "spare"] };
  assertGate(FAST_AND_SLOW, gate, "pass", 100, { header: { rules: { gates: [gate] } } });
});

Deno.test("a step is exposed only to the differences that can belong to it", () => {
  const header = { horizonMs: 3000, steps: [{ do: "start", at: 0 }, { do: "stop", at: 0 }] };
  const started = [createSubscribe(-1, 1), createUp(100, 1, { step: 0 }), createAdd(200, 1, 1)];
  const stopped = [started, createDown(1000, 1, { step: 1 }), createRemove(1100, 1, 1)];
  for (const check of ["ghost.seconds < 1", "resurrection.count == 0"]) {
    assertGate(stopped, { check, step: 0 }, "invalid", 0, { header });
    assertGate(stopped, { check, step: 1 }, "pass", undefined, { header });
  }
  const lateConsumer = [
    createFleet(),
    createSubscribe(100, 2, { view: [1], step: 0 }),
    createDown(1000, 1),
  ];
  assertGate(lateConsumer, { check: "ghost.seconds == 0", step: 0 }, "invalid", 0, { header });
  const restarted = [stopped, createUp(9000, 1), createAdd(9100, 1, 1)];
  assertGate(restarted, { check: "dropout.count == 0", step: 1 }, "invalid", 0, { header });
  assertGate(started, { check: "dropout.count == 0", step: 0, from: "5s" }, "invalid", 0, {
    header,
  });
});

Deno.test("the convergence of a group that has stopped is no evidence", () => {
  const records = [FAST_AND_SLOW, createUnsubscribe(6000, 2)];
  assertGate(records, { check: "convergence < 1s", consumers: "batch" }, "invalid");
  assertGate(records, { check: "convergence < 1s", consumers: "web" }, "pass", 0);
});

Deno.test("a bound that no error rate can exceed is no evidence", () => {
  assertGate(createFleet(), "calls.failedShare <= 100%", "invalid");
  assertGate(createFleet(), "calls.failedShare < 100%", "pass", 0);
});

Deno.test("staleness under a fault belongs to it too, though another step opened it", () => {
  const getVerdicts = (until) => {
    const steps = [{ do: "partition", at: 100, until }, { do: "start", at: 500 }];
    const cut = createRecord(100, "act", { step: 0, op: "impose", clients: [101] });
    const { gates } = evaluateRecords([
      createFleet(),
      cut,
      createUp(500, 2, { step: 1 }),
      createAdd(4000, 1, 2),
    ], {
      header: { steps },
      gates: ["staleness.max < 1s", "missing.seconds < 1"].map((check) => ({ check, step: 0 })),
    });
    return gates.slice(0, 2).map(({ verdict }) => verdict);
  };
  assert.deepEqual([3900, null, 400].map(getVerdicts), [
    ["fail", "fail"],
    ["fail", "fail"],
    ["pass", "pass"],
  ]);
});

Deno.test("failed requests can be gated only where real clients ran", () => {
  const options = { header: { hasRealClients: true } };
  const check = "clients.failedRequests == 0";
  const failures = [-1, 500].map((t) =>
    createRecord(t, "request-failed", { client: 1, request: "stop", reason: "" })
  );
  assertGate([createFleet(), failures], check, "fail", 2, options);
  assertGate([createFleet(), failures], { check, from: "1s" }, "pass", 0, options);
  assertGate(createFleet(), check, "invalid");
});

const SLOW_DISCOVERY = [createFleet(), createUp(100, 2), createAdd(2100, 1, 2)];
const TIGHT = "discovery.max < 1s";
const LOOSE = "discovery.max < 9s";

function listGates(recorded, written) {
  const header = { rules: { gates: recorded } };
  return evaluateRecords(SLOW_DISCOVERY, { header, gates: written }).gates.filter(({ implicit }) =>
    !implicit
  )
    .map(({ check, verdict, edited, restored }) =>
      [check, verdict, edited && "edited", restored && "restored"].filter(Boolean).join(" ")
    );
}

Deno.test("a recorded gate that the scenario file has lost is still evaluated", () => {
  assert.deepEqual(listGates([TIGHT], []), [`${TIGHT} fail restored`]);
  assert.deepEqual(listGates([TIGHT, LOOSE], [LOOSE]), [`${LOOSE} pass`, `${TIGHT} fail restored`]);
  assert.deepEqual(listGates([TIGHT], ["discovery.p50 < 9s"]), [
    "discovery.p50 < 9s pass edited",
    `${TIGHT} fail restored`,
  ]);
});

Deno.test("an edited gate replaces the recorded one on its metric, and is marked", () => {
  assert.deepEqual(listGates([TIGHT], [LOOSE]), [`${LOOSE} pass edited`]);
  assert.deepEqual(listGates([TIGHT], [{ check: TIGHT, from: "0s" }]), [`${TIGHT} fail edited`]);
  assert.deepEqual(listGates([TIGHT], [{ check: TIGHT }]), [`${TIGHT} fail`]);
});
