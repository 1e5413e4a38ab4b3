import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parseCheck, PERCENTILES } from "../../model/check.ts";
import { getGatePercentile, Waits } from "./waits.ts";

Deno.test('a summary percentile is "never" exactly where a gate on it would be', async () => {
  const assertMatchesGate = (closed, never) => {
    const waits = new Waits();
    for (let i = 0; i < closed + never; i++) waits.add(i < closed ? "closed" : "never", i);
    for (const key of Object.keys(PERCENTILES)) {
      assert.equal(
        getGatePercentile(waits.getMetrics("removal"), key) === "never",
        waits.readMetric(parseCheck(`removal.${key} < 1s`)).value === Infinity,
      );
    }
  };
  await fc.assert(fc.property(fc.nat(300), fc.nat(4), assertMatchesGate), { seed: 1, numRuns: 50 });
});
