import assert from "node:assert/strict";
import { estimateTickMs } from "./inspect.ts";

Deno.test("estimateTickMs returns the longest tick that any setting implies", () => {
  assert.equal(estimateTickMs(500, 1000, 10_000), 2000);
  assert.equal(estimateTickMs(500, 6000, 40_000), 3000);
  assert.equal(estimateTickMs(500, 1000, 120_000), 6000);
  assert.equal(estimateTickMs(500, 1, 2 ** 31 - 1), 10_000);
  assert.equal(estimateTickMs(15_000, 4000, 40_000), 15_000);
});
