import assert from "node:assert/strict";
import { WriteQueue } from "./bus.ts";

Deno.test("batches keep the order, and stay within their count and size", () => {
  const large = "订".repeat(200);
  const queue = new WriteQueue([["a", "1"], ["b", null], ["c", "1"], ["d", large], ["e", large]]);
  queue.set("a", "2");
  assert.deepEqual(queue.takeBatch(2, 1000), [
    { key: "a", value: "2" },
    { key: "b", value: null },
  ]);
  const joinKeys = (batch) => batch.map(({ key }) => key).join("");
  assert.deepEqual([1, 2, 3].map(() => joinKeys(queue.takeBatch(9, 1000))), ["cd", "e", ""]);
});
