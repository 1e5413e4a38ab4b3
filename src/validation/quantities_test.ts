import assert from "node:assert/strict";
import { bandwidth, duration, rate, share, signedDuration, size } from "./quantities.ts";

const CASES = {
  duration: [duration, {
    "0": 0,
    "1m30s": 90_000,
    "1 min 30 s": 90_000,
    "500 ms": 500,
    "2_000ms": 2000,
    "1.1s": 1100,
    "1.250s": 1250,
    ".5s": 500,
    "2h": 7_200_000,
  }, ["5", "-1s", "1,5s", "1:30", "1M", "169h", "s", ""]],
  shift: [signedDuration, { "-1m30s": -90_000, "- 5 s": -5000, "+1.5ms": 1.5, "2h": 7_200_000 }, [
    "-5",
    "--1s",
    "-169h",
  ]],
  share: [share, { "25%": 0.25, "0.5 %": 0.005, "100%": 1 }, ["0.25", "0%", "101%"]],
  size: [size, { "200B": 200, "1kB": 1024, "1.5 MiB": 1_572_864, "2_000B": 2000 }, ["1", "1kb"]],
  rate: [rate, { "10/s": 10, "30/m": 0.5, "2_000 / s": 2000, "1/ms": 1000 }, ["10", "0/s"]],
  bandwidth: [bandwidth, { "10kB/s": 10_240, "1 MB / s": 1_048_576 }, ["10kB", "0B/s"]],
};

for (const [kind, [schema, valid, invalid]] of Object.entries(CASES)) {
  Deno.test(`a ${kind} is parsed in its usual spellings, and round-trips`, () => {
    for (const [text, value] of Object.entries(valid)) {
      assert.equal(schema.parse(text), value, text);
      assert.equal(schema.parse(schema.encode(value)), value, text);
    }
  });

  Deno.test(`a ${kind} that is ambiguous or out of range is rejected`, () => {
    assert.deepEqual(invalid.filter((text) => schema.safeParse(text).success), []);
  });
}
