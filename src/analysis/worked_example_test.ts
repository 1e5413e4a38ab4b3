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
} from "./history_testing.ts";

// Views 1 and 2 start with correct entries for providers 1 and 2. Each comment gives a sample, in ms.
const RECORDS = [
  createFleet(2, 2),

  createUp(100, 3),
  createAdd(140, 1, 3), // discovery 40
  createAdd(300, 2, 3), // discovery 200

  createUpdate(1000, 1, 1),
  createAdd(1030, 1, 1, 1), // update 30
  createUpdate(1500, 1, 2), // view 2: the first update is censored, and lasts 620
  createAdd(1560, 1, 1, 2), // update 60
  createAdd(1620, 2, 1, 2), // update 120, but staleness 620: it was continuously stale

  createDown(2000, 2),
  createRemove(2400, 1, 2), // removal 400
  createRemove(2800, 2, 2), // removal 800
  createAdd(3000, 1, 2),
  createRemove(3090, 1, 2), // resurrection 90

  createRemove(4000, 2, 3),
  createAdd(4350, 2, 3), // dropout 350

  createSubscribe(5000, 3, { view: [2] }), // opens with a ghost and two missing
  createRemove(5010, 3, 2), // staleness 10
  createAdd(5020, 3, 3), // staleness 20
  createAdd(5070, 3, 1, 2), // staleness 70, bootstrap 70

  createRecord(6000, "unreachable", { subs: [1], ids: [1] }),
  createRecord(6150, "reachable", { subs: [1], ids: [1] }), // removal cancelled at 150

  createDown(7000, 3),
  createRemove(7100, 1, 3), // removal 100
  createUnsubscribe(8000, 3), // removal cancelled at 1000
  // View 2 never removes provider 3: removal 3000, and never.
];

const createMetrics = (count, never, cancelled, p50, p90, max) => (
  { count, never, cancelled, p50, p90, p99: max, p999: max, max }
);

Deno.test("a small history gives the metrics that follow from the definitions", () => {
  const { measures, verdict, durationMs } = evaluateRecords(RECORDS);

  assert.deepEqual(measures.discovery, createMetrics(2, 0, 0, 40, 200, 200));
  // 30 60 120, or with the cancelled 30 60 120 620.
  assert.deepEqual(measures.update, createMetrics(3, 0, 1, 60, 620, 620));
  // 100 400 800 3000, or with the cancelled 100 150 400 800 1000 3000.
  assert.deepEqual(measures.removal, createMetrics(4, 1, 2, 400, 3000, 3000));
  assert.deepEqual(measures.resurrection, createMetrics(1, 0, 0, 90, 90, 90));
  assert.deepEqual(measures.dropout, createMetrics(1, 0, 0, 350, 350, 350));
  assert.deepEqual(measures.bootstrap, createMetrics(1, 0, 0, 70, 70, 70));
  // 10 20 30 40 60 70 90 100 150 200 350 400 620 800 1000 3000: ranks 8, 15 and 16.
  assert.deepEqual(measures.staleness, createMetrics(16, 1, 2, 100, 1000, 3000));
  // 400 + 800 + 90 + 10 + 150 + 100 + 1000 + 3000
  assert.equal(measures.ghost.seconds, 5.55);
  // 40 + 200 + 350 + 20 + 70
  assert.equal(measures.missing.seconds, 0.68);
  assert.equal(measures.convergence, "never");
  // Ten a second, for 10 s, 10 s and 3 s.
  assert.equal(measures.calls.count, 230);
  assert.deepEqual([verdict, durationMs], ["fail", 10_000]);
});

Deno.test("convergence runs from the last action until the last view is correct", () => {
  const { measures, verdict } = evaluateRecords([RECORDS, createRemove(8250, 2, 3)]);
  assert.deepEqual([measures.convergence, verdict], [250, "pass"]);
});
