import { deepEqual, equal, notEqual, ok, rejects } from "node:assert/strict";
import { InputError } from "../common/errors.ts";
import { createTimeline, FLEET } from "../scenario/scenario_testing.ts";
import { formatAxisValue } from "./axis.ts";
import { loadSearchPlan } from "./search_plan.ts";

const STEPS = createTimeline(
  "at: 0s, do: crash, who: base, share: 10%, over: 1s, name: storm",
  "at: 0s, do: throttle, who: web, rate: 1MB/s, name: slow",
);
const COUNT = { vary: "providers.base.count", from: "10", to: "100" };

async function loadTestSearch(options, extraYaml = "") {
  const file = Deno.makeTempFileSync({ suffix: ".yaml" });
  Deno.writeTextFileSync(file, FLEET + STEPS + extraYaml);
  return await loadSearchPlan(file, options).finally(() => Deno.removeSync(file));
}

Deno.test("every kind of setting can be varied, and the plan gets exactly the value", async () => {
  const cases = [
    ["providers.base.count", "3", "40", (s) => s.providers.base.count],
    ["timeline.storm.over", "10s", "100ms", (s) => s.timeline[0].over],
    ["timeline.storm.share", "10%", "100%", (s) => s.timeline[0].share],
    ["timeline.slow.rate", "1MB/s", "1kB/s", (s) => s.timeline[1].rate],
    ["registry.heap", "1GB", "16MB", (s) => s.registry.heap],
    ["calls.rate", "6/m", "100/s", (s) => s.calls.rate],
  ];
  for (const [vary, from, to, getValue] of cases) {
    const options = { vary, from, to, precision: "20%" };
    const { axis, variants: [{ createPlan }] } = await loadTestSearch(options);
    equal(formatAxisValue(axis.unit, axis.values.at(-1)), to);
    ok(axis.values.length > 10);
    deepEqual(axis.values.map((_, i) => getValue(createPlan(i).scenario)), axis.values);
  }
});

Deno.test("scale multiplies the groups of each variant, and leaves none empty", async () => {
  const yaml = "variants: { plain: {}, more: { set: { consumers.api: { count: 7 } } } }";
  const { variants } = await loadTestSearch({ vary: "scale", from: "0.1", to: "2.5" }, yaml);
  const getCounts = ({ scenario }) => scenario.groups.map(({ count }) => count);
  deepEqual(variants.map(({ easiest, hardest }) => [getCounts(easiest), getCounts(hardest)]), [
    [[1, 1], [25, 5]],
    [[1, 1, 1], [25, 5, 18]],
  ]);
});

Deno.test("options extend the scenario's search, unless they vary another setting", async () => {
  const capacityYaml =
    "capacity: { vary: providers.base.count, from: 10, to: 100, production: 50 }";
  const { axis } = await loadTestSearch({ to: "200" }, capacityYaml);
  deepEqual([axis.values[0], axis.values.at(-1), axis.production], [10, 200, 50]);
  await rejects(loadTestSearch({ vary: "scale" }, capacityYaml), /Give --from, --to/);
});

Deno.test("a change to the scenario or the search changes the fingerprint", async () => {
  const getFingerprint = async (change) =>
    (await loadTestSearch({ ...COUNT, ...change })).fingerprint;
  const original = await getFingerprint({});
  equal(await getFingerprint({ json: true }), original);
  for (const change of [{ seed: 2 }, { to: "99" }, { repeat: 1 }, { set: ["maxLag=1s"] }]) {
    notEqual(await getFingerprint(change), original);
  }
});

Deno.test("invalid input is rejected, at both ends of the range", async () => {
  const cases = [
    [
      { to: "300000" },
      /\.yaml:3: providers.base.count .*\(with providers.base.count at 300,000\)$/,
    ],
    [{ vary: "registry.heap", from: "1MB", to: "1GB" }, /at least 8MB.*at 1MB/],
    [{ vary: "providers.bass.count" }, /Did you mean "base"/],
    [{ vary: "timeline.storm.over" }, /has no unit/],
    [{ from: "1.5" }, /integer.* at 1.5/],
    [{ from: "0" }, /--from 0: it must be a value above 0/],
    [{ to: "lots" }, /--to lots: it must be a value/],
    [{ to: "1s" }, /different units/],
    [{ to: "10" }, /both 10/],
    [{ production: "101" }, /--production 101: it must be a value from 10 to 100/],
    [{ production: "5s" }, /--production 5s/],
    [{ precision: "0.1%" }, /--precision must be at least 1%/],
    [{ set: ["providers.base.count=3"] }, /both varied and set/],
  ];
  for (const [change, message] of cases) {
    await rejects(loadTestSearch({ ...COUNT, ...change }), (error) => {
      ok(error instanceof InputError && message.test(error.message), error.stack);
      return true;
    });
  }
});
