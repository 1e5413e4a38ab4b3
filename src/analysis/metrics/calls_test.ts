import assert from "node:assert/strict";
import * as fc from "fast-check";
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

/** Ten calls a second for ten seconds, by default: [count, failed, retried]. */
function countCalls(records, retries = 0, rate = "10/s") {
  const { count, failed, retried } =
    evaluateRecords(records, { calls: { retries, rate } }).measures.calls;
  return [count, failed, retried];
}

const createWeightedFleet = (...weights) => [
  weights.map((weight, id) => createUp(-1, id, { weight })),
  createSubscribe(-1, 1, { view: [...weights.keys()] }),
];

Deno.test("a subscription calls at its rate while it is open, from begin on", () => {
  assert.deepEqual(countCalls(createFleet(1, 2)), [200, 0, 0]);
  assert.deepEqual(countCalls(createFleet(), 0, "30/m"), [5, 0, 0]);
  assert.deepEqual(
    countCalls([
      createUp(-1, 1),
      createSubscribe(2000, 1, { view: [1] }),
      createUnsubscribe(5000, 1),
    ]),
    [
      30,
      0,
      0,
    ],
  );
});

Deno.test("calls fail while the view is empty, with nothing to retry", () => {
  assert.deepEqual(
    countCalls([createFleet(), createRemove(1000, 1, 1), createAdd(3000, 1, 1)], 1),
    [
      100,
      20,
      0,
    ],
  );
});

Deno.test("a ghost takes its weight's share of the calls", () => {
  assert.deepEqual(countCalls([createWeightedFleet(100, 100), createDown(0, 0)]), [100, 50, 0]);
  assert.deepEqual(countCalls([createWeightedFleet(300, 100), createDown(0, 0)]), [100, 75, 0]);
});

Deno.test("a consumer calls by the weight in its view, not the latest", () => {
  const shifted = [
    createWeightedFleet(1, 1),
    createUpdate(0, 0, 1, { weight: 9 }),
    createDown(0, 0),
  ];
  assert.deepEqual(countCalls(shifted), [100, 50, 0]);
  assert.deepEqual(countCalls([shifted, createAdd(0, 1, 0, 1)]), [100, 90, 0]);
});

Deno.test("a provider of weight 0 gets no calls, not even retries", () => {
  assert.deepEqual(countCalls([createWeightedFleet(0, 1), createDown(0, 0)]), [100, 0, 0]);
  assert.deepEqual(countCalls([createWeightedFleet(0, 1), createDown(0, 1)], 1), [100, 100, 0]);
  assert.deepEqual(countCalls(createWeightedFleet(0, 0)), [100, 100, 0]);
});

Deno.test("a draining provider answers until servesUntil, though it is a ghost at once", () => {
  const records = [createFleet(), createDown(1000, 1, { servesUntil: 4000 })];
  assert.deepEqual(countCalls(records), [100, 60, 0]);
  assert.equal(evaluateRecords(records).measures.ghost.seconds, 9);
});

Deno.test("each retry goes to an address that the call has not tried", () => {
  assert.deepEqual(countCalls([createFleet(2), createDown(0, 1)], 1), [100, 0, 50]);
  assert.deepEqual(countCalls([createFleet(4), [1, 2, 4].map((id) => createDown(0, id))], 3), [
    100,
    0,
    75,
  ]);
  assert.deepEqual(countCalls([createFleet(2), createDown(0, 1), createDown(0, 2)], 5), [
    100,
    100,
    100,
  ]);
  assert.deepEqual(countCalls([createFleet(), createDown(0, 1)], 1), [100, 100, 0]);
});

Deno.test("a partition fails only the calls across it", () => {
  const cut = { subs: [1], ids: [1] };
  const records = [
    createFleet(1, 2),
    createRecord(1000, "unreachable", cut),
    createRecord(4000, "reachable", cut),
  ];
  assert.deepEqual(countCalls(records), [200, 30, 0]);
});

Deno.test("a gate counts the calls in its window and scope", () => {
  const records = [
    createFleet(),
    createSubscribe(-1, 2, { view: [1], group: "batch" }),
    createRemove(2000, 1, 1),
    createAdd(4000, 1, 1),
  ];
  for (
    const [gate, value, verdict] of [
      [{ check: "calls.failed == 0", to: "2s" }, 0, "pass"],
      [{ check: "calls.failed == 0", from: "3s", to: "5s" }, 10, "fail"],
      [{ check: "calls.failed == 0", consumers: "batch" }, 0, "pass"],
      [{ check: "calls.count >= 100", from: "9s" }, 20, "fail"],
      [{ check: "calls.failedShare < 15%" }, 0.1, "pass"],
      [{ check: "calls.failedShare < 15%", per: "consumer" }, 0.2, "fail"],
    ]
  ) {
    const [result] = evaluateRecords(records, { gates: [gate] }).gates;
    assert.deepEqual([result.value, result.verdict], [value, verdict], JSON.stringify(gate));
  }
});

Deno.test("calls fail and are retried as often as the dead providers' weights predict", async () => {
  const provider = fc.record({ weight: fc.integer({ min: 1, max: 20 }), dead: fc.boolean() });
  const assertPredictedRates = (providers) => {
    const sumWeights = (subset) => subset.reduce((sum, { weight }) => sum + weight, 0);
    const dead = providers.filter(({ dead }) => dead);
    const [all, lost] = [sumWeights(providers), sumWeights(dead)];
    const expectedFailedShare = dead.reduce(
      (sum, { weight }) => sum + weight / all * (lost - weight) / (all - weight),
      0,
    );
    const records = [
      createWeightedFleet(...providers.map(({ weight }) => weight)),
      providers.flatMap(({ dead }, id) => dead ? createDown(0, id) : []),
    ];
    const [count, failed, retried] = countCalls(records, 1, "400/s");
    assert.ok(Math.abs(retried / count - lost / all) < 0.01, `${retried} retried`);
    assert.ok(Math.abs(failed / count - expectedFailedShare) < 0.03, `${failed} failed`);
  };
  const providers = fc.array(provider, { minLength: 2, maxLength: 8 });
  await fc.assert(fc.property(providers, assertPredictedRates), { seed: 1, numRuns: 40 });
});

Deno.test("the error rate has a fixed window, and later failures still count", () => {
  const getRate = (records, end, scope = {}) => {
    const gates = [{ check: "calls.failedShare < 1%", ...scope }];
    const [{ value, window }] = evaluateRecords(records, { end, gates }).gates;
    return [Number(value.toFixed(6)), window.from, window.to];
  };
  // 10 of the 120 calls from 0 s to 12 s fail.
  const outage = [createFleet(), createDown(1000, 1), createUp(2000, 1)];
  for (const end of [3000, 12_000, 60_000]) {
    assert.deepEqual(getRate(outage, end), [0.083333, 0, 12_000]);
    assert.deepEqual(getRate(outage, end, { from: "1s", to: "21s" }), [0.05, 1000, 21_000]);
  }
  const lateDropout = [createFleet(), createRemove(20_000, 1, 1), createAdd(22_000, 1, 1)];
  assert.deepEqual(getRate(lateDropout, 30_000), [0.2, 0, 10_000]);
  assert.deepEqual(getRate(lateDropout, 30_000, { to: "10s" }), [0, 0, 10_000]);
  assert.deepEqual(getRate(lateDropout, 30_000, { from: "15s" }), [0.2, 15_000, 25_000]);
  assert.deepEqual(getRate([createFleet(), createRemove(0, 1, 1)], 30_000), [1, 0, 10_000]);
});

Deno.test("calls that fail when the run ends are projected to fail until the window ends", () => {
  const { calls } =
    evaluateRecords([createFleet(), createDown(10_000, 1), createRemove(10_000, 1, 1)], {
      end: 11_000,
    })
      .measures;
  assert.deepEqual(
    [calls.failed, calls.failedShare, calls.window],
    [10, 0.5, { from: 0, to: 20_000 }],
  );
});

Deno.test("a window after the end of the run can fail, but is no evidence for a pass", () => {
  const gates = [{ check: "calls.failedShare < 1%", from: "11s" }];
  const evaluate = (records) =>
    evaluateRecords([createFleet(), records], { gates }).gates[0].verdict;
  assert.deepEqual([evaluate(createDown(9000, 1)), evaluate([])], ["fail", "invalid"]);
});
