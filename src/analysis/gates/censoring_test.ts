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

/** `pass`, `fail`, or the code of an invalid gate. */
function evaluateGate(records, gate, options?) {
  const [{ verdict, code, value }] = evaluateRecords(records, { ...options, gates: [gate] }).gates;
  return [code ?? verdict, value];
}

const createRemoval = (id, ms) => [createDown(1000, id), createRemove(1000 + ms, 1, id)];
const createCensoredRemoval = (id, ms) => [createDown(1000, id), createUp(1000 + ms, id)];

Deno.test("a bound takes the worse of the values with and without censored samples", () => {
  const withShort = [
    createFleet(3),
    createRemoval(1, 2000),
    [2, 3].map((id) => createCensoredRemoval(id, 100)),
  ];
  const withLong = [
    createFleet(3),
    createRemoval(1, 100),
    [2, 3].map((id) => createCensoredRemoval(id, 2000)),
  ];
  for (const records of [withShort, withLong]) {
    for (const measure of ["removal", "staleness"]) {
      assert.deepEqual(evaluateGate(records, `${measure}.p50 < 1s`), ["fail", 2000]);
      assert.deepEqual(evaluateGate(records, `${measure}.p50 > 1s`), ["fail", 100]);
      assert.deepEqual(evaluateGate(records, `${measure}.count <= 2`), ["fail", 3]);
      assert.deepEqual(evaluateGate(records, `${measure}.count >= 2`), ["fail", 1]);
      assert.deepEqual(evaluateGate(records, `${measure}.count == 1`), ["fail", 3]);
      assert.deepEqual(evaluateGate(records, `${measure}.count == 3`), ["fail", 1]);
      assert.deepEqual(evaluateGate(records, `${measure}.max < 3s`), ["pass", 2000]);
    }
  }
  assert.deepEqual(evaluateGate(withLong, "ghost.seconds > 1"), ["fail", 0.1]);
  assert.deepEqual(evaluateGate(withLong, "ghost.seconds < 1"), ["fail", 4.1]);
});

Deno.test("a dropout or a resurrection is in its count even if a step ends it", () => {
  for (
    const [measure, records] of [
      ["dropout", [createFleet(), createRemove(100, 1, 1), createDown(200, 1)]],
      ["resurrection", [
        createFleet(),
        createRemoval(1, 100),
        createAdd(2000, 1, 1),
        createUnsubscribe(2100, 1),
      ]],
    ]
  ) {
    const { count, cancelled } = evaluateRecords(records).measures[measure];
    assert.deepEqual([count, cancelled], [1, 1]);
    assert.deepEqual(evaluateGate(records, `${measure}.count == 0`), ["fail", 1]);
    assert.deepEqual(evaluateGate(records, `${measure}.count == 1`), ["pass", 1]);
  }
});

const ALL_CENSORED = [
  createFleet(3),
  [100, 100, 4000].map((ms, index) => createCensoredRemoval(index + 1, ms)),
];

Deno.test("with only censored samples, an upper bound fails beyond it and is invalid within it", () => {
  for (
    const [check, expected] of Object.entries({
      "removal.max < 5s": "gate-censored",
      "removal.p50 < 5s": "gate-censored",
      "removal.never == 0": "gate-censored",
      "staleness.max < 5s": "gate-censored",
      "ghost.seconds < 5": "gate-censored",
      "removal.max < 3s": "fail",
      "removal.p50 < 3s": "fail",
      "ghost.seconds < 4": "fail",
      "removal.max > 1s": "fail",
      "removal.count >= 1": "fail",
      "removal.count <= 3": "pass",
      "removal.cancelled == 3": "pass",
      "staleness.never == 0": "pass",
    })
  ) assert.equal(evaluateGate(ALL_CENSORED, check)[0], expected, check);
});

Deno.test("a gate with only censored samples makes the run invalid, unless another gate fails", () => {
  const evaluate = (...gates) => {
    const { verdict, causes } = evaluateRecords(ALL_CENSORED, { gates });
    return [verdict, ...causes.map(({ code }) => code)];
  };
  assert.deepEqual(evaluate(), ["pass"]);
  assert.deepEqual(evaluate("removal.max < 5s"), ["invalid", "gate-censored"]);
  assert.deepEqual(evaluate("removal.max < 5s", "removal.count == 0"), ["fail", "gate-failed"]);
});

Deno.test("with per, one slice's completed samples are no evidence for another slice", () => {
  const records = [createFleet(1, 2), createRemoval(1, 100), createUnsubscribe(2000, 2)];
  assert.equal(evaluateGate(records, "removal.max < 5s")[0], "pass");
  const [gate] =
    evaluateRecords(records, { gates: [{ check: "removal.max < 5s", per: "consumer" }] }).gates;
  assert.deepEqual([gate.code, gate.worst], ["gate-censored", "consumer 102 of web"]);
});

Deno.test("every gate on samples shows how many were censored", () => {
  const records = [createFleet(2), createRemoval(1, 100), createCensoredRemoval(2, 50)];
  const { gates } = evaluateRecords(records, { gates: ["removal.max < 1s", "ghost.seconds < 1"] });
  assert.deepEqual(
    gates.slice(0, 3).map(({ sampleCount, censoredCount }) => [sampleCount, censoredCount]),
    [[2, 1], [2, 1], [2, 1]],
  );
});

Deno.test("a bootstrap is censored if a step ends its last difference", () => {
  const emptyView = [createUp(-1, 1), createSubscribe(100, 1)];
  for (const ending of [createDown(200, 1), createUnsubscribe(200, 1)]) {
    assert.equal(evaluateGate([emptyView, ending], "bootstrap.max < 1s")[0], "gate-censored");
  }
  assert.deepEqual(evaluateGate([emptyView, createAdd(200, 1, 1)], "bootstrap.max < 1s"), [
    "pass",
    100,
  ]);
});

Deno.test("a bootstrap with no provider to find is no evidence, and dilutes no percentile", () => {
  const idle = [2, 3, 4].map((sub) => createSubscribe(100, sub, { service: "users" }));
  const slow = [createUp(-1, 1), createSubscribe(100, 1), createAdd(2100, 1, 1)];
  assert.equal(evaluateGate(idle, "bootstrap.max < 1s")[0], "gate-vacuous");
  assert.deepEqual(evaluateGate([idle, slow], "bootstrap.p50 < 1s"), ["fail", 2000]);
  assert.deepEqual(evaluateGate([idle, slow], "bootstrap.count == 4"), ["pass", 4]);
});

Deno.test("a watcher that stops before any value arrives gives no evidence on config", () => {
  const key = { consumer: 101, key: "timeout" };
  const records = [
    createRecord(-1, "watch", { ...key, revision: 0 }),
    createRecord(100, "publish", { key: "timeout", revision: 1 }),
    createRecord(200, "unwatch", key),
  ];
  assert.equal(evaluateGate(records, "config.max < 1s")[0], "gate-censored");
});

Deno.test("a newer revision does not shorten the wait for an older one", () => {
  const times = [1000, 2000, 3000, 4000];
  const key = { consumer: 101, key: "timeout" };
  const recordsByMeasure = {
    update: [
      createFleet(),
      times.map((t, index) => createUpdate(t, 1, index + 1)),
      createAdd(2500, 1, 1, 1),
      createAdd(4100, 1, 1, 4),
    ],
    config: [
      createRecord(-1, "watch", { ...key, revision: 0 }),
      times.map((t, index) => createRecord(t, "publish", { key: "timeout", revision: index + 1 })),
      createRecord(2500, "config", { ...key, revision: 1 }),
      createRecord(4100, "config", { ...key, revision: 4 }),
    ],
  };
  for (const [measure, records] of Object.entries(recordsByMeasure)) {
    assert.deepEqual(evaluateGate(records, `${measure}.max < 2s`), ["fail", 2100]);
    assert.deepEqual(evaluateGate(records, { check: `${measure}.max < 1s`, to: "2s" }), [
      "fail",
      1500,
    ]);
  }
});

Deno.test("an entry that is still stale at the end makes a gate's total infinite", () => {
  assert.deepEqual(evaluateGate([createFleet(), createDown(9900, 1)], "ghost.seconds < 10"), [
    "fail",
    "never",
  ]);
  assert.deepEqual(evaluateGate([createFleet(), createUp(9900, 2)], "missing.seconds < 10"), [
    "fail",
    "never",
  ]);
});
