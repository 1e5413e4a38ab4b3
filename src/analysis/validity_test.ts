import assert from "node:assert/strict";
import {
  createAdd,
  createDown,
  createFleet,
  createRecord,
  createRemove,
  createUnsubscribe,
  createUpdate,
  evaluateRecords,
} from "./history_testing.ts";

Deno.test("a record with an unknown id makes the run invalid", () => {
  for (
    const record of [
      createRemove(100, 7, 1),
      createUnsubscribe(100, 7),
      createDown(100, 7),
      createUpdate(100, 7, 1),
      createRecord(100, "config", { consumer: 7, key: "timeout", revision: 1 }),
    ]
  ) {
    const { verdict, causes } = evaluateRecords([createFleet(), record]);
    assert.deepEqual([verdict, causes[0]?.code], ["invalid", "history-damaged"], record.type);
  }
});

Deno.test("a view may change between the due time of its unsubscribe and the action itself", () => {
  assert.equal(
    evaluateRecords([createFleet(), createUnsubscribe(100, 1), createAdd(101, 1, 2)]).verdict,
    "pass",
  );
});
