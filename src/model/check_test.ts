import assert from "node:assert/strict";
import { parseCheck, tryParseCheck } from "./check.ts";
import { encodeRules, gateSchema, rulesSchema } from "./rules.ts";

Deno.test("a bound is parsed in the unit of its metric", () => {
  const bounds = {
    "discovery.p99 < 1.1s": 1100,
    " convergence<=1m30s ": 90_000,
    "removal.max == 0": 0,
    "discovery.count >= 60_000": 60_000,
    "ghost.seconds < 2.5": 2.5,
    "ghost.seconds < 500ms": 0.5,
    "calls.failedShare < 0.1%": 0.001,
    "calls.failedShare < 0.25": 0.25,
  };
  for (const [text, bound] of Object.entries(bounds)) {
    assert.equal(parseCheck(text).bound, bound, text);
  }
});

Deno.test("a malformed or ambiguous check is rejected with a hint", () => {
  const problems = {
    "discovery.p99": /is not a check/,
    "discovery.p99 = 3s": /is not a check/,
    "discovery.p99 <> 3s": /is not a check/,
    "discovry.p99 < 3s": /Did you mean "discovery"/,
    "discovery.p95 < 3s": /Did you mean "discovery\.p9/,
    "staleness.seconds == 0": /not a metric/,
    "discovery.p99 < 3": /has an invalid bound/,
    "discovery.p99 < -3s": /has an invalid bound/,
    "discovery.p99 < 3s and removal.max < 1s": /has an invalid bound/,
    "discovery.count < 3s": /plain number/,
    "calls.failedShare < 5": /has an invalid bound/,
  };
  for (const [text, expected] of Object.entries(problems)) {
    const parsed = tryParseCheck(text);
    assert.match("problem" in parsed ? parsed.problem : "", expected);
    assert.throws(() => parseCheck(text), expected);
  }
});

Deno.test("a filter that would have no effect is rejected", () => {
  for (
    const [gate, problem] of [
      [{ check: "servers.deaths == 0", consumers: "web" }, /does not apply/],
      [{ check: "bootstrap.max < 1s", providers: "base" }, /does not apply/],
      [{ check: "calls.failed == 0", per: "step" }, /does not apply/],
      [{ check: "convergence < 1s", from: "1s" }, /does not apply/],
      [{ check: "removal.max < 1s", from: "2s", to: "2s" }, /must be later/],
      [{ check: "removal.max < 1s", consumer: "web" }, /Unrecognized key/],
    ]
  ) assert.match(gateSchema.safeParse(gate).error.message, problem);
});

Deno.test("rules round-trip through JSON", () => {
  const rules = rulesSchema.parse({
    gates: ["removal.max < 1s", { check: "removal.max < 1s", from: "1.5s", per: "step" }],
    calls: { rate: "20/m" },
  });
  assert.deepEqual(rulesSchema.parse(JSON.parse(JSON.stringify(encodeRules(rules)))), rules);
});
