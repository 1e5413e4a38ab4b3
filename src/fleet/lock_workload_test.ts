import { deepEqual } from "node:assert/strict";
import { FencedCounter } from "./lock_workload.ts";

Deno.test("with fencing, a newer holder's read causes an older holder's write to be rejected", () => {
  const outcomes = [true, false].map((fencing) => {
    const counter = new FencedCounter(fencing);
    counter.read(1);
    counter.read(2);
    return [
      counter.write(7, 1),
      counter.read(1),
      counter.write(8, 1),
      counter.write(9, 2),
      counter.read(2),
    ];
  });
  deepEqual(outcomes, [[false, 0, false, true, 9], [true, 7, true, true, 9]]);
});
