import assert from "node:assert/strict";
import * as fc from "fast-check";
import { createRandom } from "../../common/random.ts";
import { toMicroseconds } from "../../common/time.ts";
import { MAX_TIME_MS } from "../../history/records.ts";
import { PERCENTILES } from "../../model/check.ts";
import { getNearestRank } from "../oracle_testing.ts";
import { Distribution } from "./distribution.ts";

function createDistribution(values, sparse = false) {
  const distribution = new Distribution(sparse);
  for (const value of values) distribution.add(toMicroseconds(value));
  return distribution;
}

Deno.test("percentiles of merged parts are those of a sorted array, within 0.1%", async () => {
  // From a microsecond to a day, and from none to enough for a histogram.
  const part = fc.record({
    seed: fc.nat(),
    count: fc.oneof(fc.nat(150), fc.constantFrom(1024, 1025, 8192, 8193, 20_000)),
    power: fc.nat(6),
    sparse: fc.boolean(),
  }).map(({ seed, count, power, sparse }) => {
    const random = createRandom(seed);
    const length = () => Math.floor(1e5 ** random() - 1) * 10 ** power / 1000;
    return { sparse, values: Array.from({ length: count }, length) };
  });
  const assertMatchesSortedArray = (parts, infinite) => {
    const combined = Distribution.combine(
      ...parts.map(({ values, sparse }) => createDistribution(values, sparse)),
    );
    const all = [...parts.flatMap(({ values }) => values), ...Array(infinite).fill(Infinity)];
    for (const [name, share] of Object.entries(PERCENTILES)) {
      const [[actual], expected] = [
        combined.getPercentiles([share], infinite),
        getNearestRank(all, name),
      ];
      const tolerance = name === "max" || expected === Infinity ? 0 : expected / 1000;
      assert.ok(
        actual === expected || Math.abs(actual - expected) <= tolerance,
        `${name}: ${actual}`,
      );
    }
  };
  const parts = fc.array(part, { maxLength: 3 });
  await fc.assert(fc.property(parts, fc.nat(3), assertMatchesSortedArray), {
    seed: 1,
    numRuns: 100,
  });
});

Deno.test("the nearest rank is exact where a share falls on a sample", () => {
  const distribution = createDistribution(Array.from({ length: 1000 }, (_, i) => i + 1));
  assert.deepEqual(distribution.getPercentiles(Object.values(PERCENTILES)), [
    500,
    900,
    990,
    999,
    1000,
  ]);
});

Deno.test("sorted values and a histogram give the same percentiles", () => {
  const random = createRandom(1);
  const edges = [11, 12, 20, 31, 32].flatMap((power) => [2 ** power - 2, 2 ** power - 1]);
  const microseconds = [0, 2048, 4096, ...edges];
  while (microseconds.length < 500) microseconds.push(Math.floor(2 ** (32 * random())));
  const values = microseconds.map((value) => value / 1000);
  const shares = values.map((_, index) => (index + 0.01) / values.length).slice(0, -1);
  assert.deepEqual(
    createDistribution(values).getPercentiles(shares),
    createDistribution(Array(20).fill(values).flat()).getPercentiles(shares),
  );
});

Deno.test("the longest durations that a history can hold are distinguished", () => {
  for (const sparse of [false, true]) {
    const lengths = [MAX_TIME_MS, 2 * MAX_TIME_MS].flatMap((ms) => Array(5000).fill(ms));
    const actual = createDistribution(lengths, sparse).getPercentiles([0.25, 0.75]);
    assert.deepEqual(actual.map((ms) => (ms / MAX_TIME_MS).toFixed(3)), ["1.000", "2.000"]);
  }
});

Deno.test("without samples there is no percentile", () => {
  assert.deepEqual(new Distribution().getPercentiles([0.5]), []);
});

Deno.test("parts of any size merge without losing a sample", () => {
  const parts = [[3, 3], [8192, 1024], [20_000, 2500], [5, 3000]]
    .map(([size, value]) => createDistribution(Array(size).fill(value)));
  const combined = Distribution.combine(...parts);
  const shares = [3, 4, 8195, 8196, 28_195, 28_196].map((rank) => rank / combined.count);
  assert.deepEqual(combined.getPercentiles(shares), [3, 1024, 1024, 2500, 2500, 3000]);
});
