import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Queue } from "./queue.ts";

Deno.test("a queue returns the same items as an array, through growth and wrap-around", () => {
  // A positive number pushes that many items, and a negative one shifts.
  const checkBursts = (bursts) => {
    const [queue, expected] = [new Queue(), []];
    let nextItem = 0;
    for (const count of bursts) {
      for (let i = 0; i < count; i++) queue.push(expected[expected.length] = nextItem++);
      for (let i = 0; i > count; i--) assert.equal(queue.shift(), expected.shift());
      assert.equal(queue.length, expected.length);
    }
  };
  fc.assert(fc.property(fc.array(fc.integer({ min: -70, max: 70 })), checkBursts), { seed: 1 });
});
