import assert from "node:assert/strict";
import * as fc from "fast-check";
import { roundTimestamp } from "../../common/time.ts";
import {
  buildTimelineHistory,
  createAdd,
  createFleet,
  createUp,
  explainHistory,
} from "../history_testing.ts";

Deno.test("an event exactly on a window's bound counts as after it, for any begin time", async () => {
  const assertAfterBound = (hundredths, seconds) => {
    const [begin, ms] = [hundredths / 100, seconds * 1000];
    const history = buildTimelineHistory([
      createFleet(),
      createUp(ms, 2),
      createAdd(ms + 200, 1, 2),
    ], {
      begin,
      end: 12_000,
    })
      .map((record) => ({ ...record, t: roundTimestamp(record.t) }));
    const gates = ["from", "to"].map((key) => ({
      check: "discovery.count > 0",
      [key]: `${seconds}s`,
    }));
    const { report, series } = explainHistory(history, { gates });
    assert.deepEqual(report.gates.slice(0, 2).map(({ value }) => value), [1, 0]);
    assert.equal(series.at[series.wrong.missing.indexOf(1)], ms);
  };
  await fc.assert(
    fc.property(
      fc.integer({ min: 200, max: 2_000_000 }),
      fc.integer({ min: 1, max: 11 }),
      assertAfterBound,
    ),
    { seed: 1, examples: [[572_556, 9]] },
  );
});

Deno.test("a number that is one step's index and another's name makes the gate invalid", () => {
  const header = {
    steps: [{ do: "start", at: 0, name: "first" }, { do: "start", at: 0, name: "0" }],
  };
  const records = [
    createFleet(),
    createUp(0, 2, { step: 0 }),
    createAdd(9000, 1, 2),
    createUp(0, 3, { step: 1 }),
    createAdd(5, 1, 3),
  ];
  const gates = [0, "0", "first", 1].map((step) => ({ check: "discovery.max < 1s", step }));
  const results = explainHistory(buildTimelineHistory(records, { header }), { gates }).report.gates
    .slice(
      0,
      4,
    );
  assert.deepEqual(results.map(({ verdict }) => verdict), ["invalid", "pass", "fail", "pass"]);
  assert.match(results[0].note, /index 0, or the one named "0"/);
});
