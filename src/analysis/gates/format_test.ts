import { equal } from "node:assert/strict";
import { formatGateResult } from "./format.ts";

Deno.test("a gate's result has its value, and a remark in parentheses", () => {
  const note = "did not converge: 29 entries are stale";
  for (const [check, fields, expected] of [
    ["staleness.never == 0", { value: 0, note }, note],
    ["staleness.never == 0", { value: 29, note }, `29 (${note})`],
    [
      "removal.never == 0",
      { value: 0, sampleCount: 37, censoredCount: 4 },
      "0 (4 of 37 samples censored)",
    ],
    ["removal.count > 0", { value: 0, note: "no samples" }, "0 (no samples)"],
    ["removal.max > 1s", { value: null, note: "no samples" }, "no samples"],
  ]) equal(formatGateResult({ check, verdict: "fail", ...fields }), expected);
});
