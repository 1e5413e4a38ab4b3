import { deepEqual, equal, match, ok, rejects } from "node:assert/strict";
import { globSync } from "node:fs";
import {
  buildTimelineHistory,
  createAdd,
  createFleet,
  createUp,
} from "../analysis/history_testing.ts";
import {
  createCrashHistory,
  createTestDirectory,
  EXCESSIVE_LAG_RECORD,
  parseJunitCases,
} from "../report/directory_testing.ts";
import { compareRuns } from "./compare.ts";

const createHistory = (removalMs, more) => createCrashHistory({ removalMs, ...more });
const createRepeats = (side, durationsMs, more) =>
  Object.fromEntries(durationsMs.map((ms, i) => [`${side}/${i}`, createHistory(ms, more)]));

/** Compares the directory `new` in `entries` with the baseline `old`. */
async function compareEntries(entries, options) {
  using directory = createTestDirectory(entries);
  const listFiles = () => globSync("{old,new}/**", { cwd: directory.root });
  const before = listFiles();
  const [old, candidate, out] = ["old", "new", "out"].map((name) => directory.at(name));
  const result = await compareRuns([old, candidate], { out, ...options });
  deepEqual(listFiles(), before);
  const { verdict, reasons, runs, comparison: { warnings, pairings } } = result;
  const cases = parseJunitCases(directory.read("out/junit.xml"));
  equal(cases.some((testCase) => !testCase.endsWith("passed")), verdict !== "pass");
  const codes = runs.flatMap(({ report }) => report.causes.map(({ code }) => code));
  const reasonText = reasons.join("\n");
  return { verdict, reasonText, warnings: warnings.join("\n"), pairings, cases, codes };
}

/** Compares one run per side, with the given removal latencies and history `header`. */
function compareLatencies(oldMs, newMs, header = {}, options = {}) {
  const entries = { old: createHistory(oldMs, header), new: createHistory(newMs, header) };
  return compareEntries(entries, options);
}

Deno.test("a metric that increases beyond the tolerance is a regression", async () => {
  const { verdict, reasonText, warnings, cases } = await compareLatencies(2000, 3000);
  equal(verdict, "fail");
  match(reasonText, /^new: test: removal.p50 went from 2 s in the baseline to 3 s: \+50%\.$/m);
  match(warnings, /one run per side/);
  ok(cases.includes("removal.p50: failure") && cases.includes("discovery.p50: passed"));
  equal((await compareLatencies(2000, 3000, {}, { tolerance: 0.6 })).verdict, "pass");
  const faster = await compareLatencies(3000, 2000);
  equal(faster.verdict, "pass");
  ok(faster.pairings[0].changes.some(({ outcome }) => outcome === "improvement"));
});

Deno.test("short durations and percentiles of few samples have a noise floor", async () => {
  equal((await compareLatencies(5, 90)).verdict, "pass");
  match((await compareLatencies(1400, 2200)).warnings, /which noise could explain/);
  const { cases } = await compareLatencies(5, 500);
  ok(cases.includes("removal.p50: failure") && cases.includes("removal.p99: passed"));
});

Deno.test("the variance of repeats distinguishes noise from a regression", async () => {
  const compareRepeats = (oldMs, newMs) =>
    compareEntries({ ...createRepeats("old", oldMs), ...createRepeats("new", newMs) });
  const noisy = await compareRepeats([1000, 2000, 3000], [1500, 3000, 3500]);
  equal(noisy.verdict, "pass");
  match(noisy.warnings, /removal.p50 .* which noise could explain/);
  equal((await compareRepeats([1950, 2000, 2100], [2900, 3000, 3050])).verdict, "fail");
});

Deno.test("a newly failing gate, a new never and a passing control are regressions", async () => {
  const gates = ["removal.max < 2050ms"];
  const lenientOptions = { tolerance: 1 };
  const gate = await compareLatencies(2000, 2100, { gates }, lenientOptions);
  match(gate.reasonText, /the gate removal.max < 2050ms fails in 1 of 1 runs, and in 0 of 1/);
  const always = await compareLatencies(2100, 2100, { gates });
  equal(always.verdict, "pass");
  match(always.warnings, /fails in 1 of 1 runs, and in 1 of 1/);

  const entries = { old: createHistory(2000), ...createRepeats("new", [2000, Infinity, 2000]) };
  const never = await compareEntries(entries, lenientOptions);
  match(never.reasonText, /removal.never .*: was 0, in 1 of 3 runs/);
  const passingControl = await compareLatencies(2100, 2000, { gates, expect: "fail" });
  match(passingControl.reasonText, /does not fail as expected in 1 of 1 runs/);
  deepEqual([gate, never, passingControl].map(({ verdict }) => verdict), ["fail", "fail", "fail"]);
});

Deno.test("variants are matched by name", async () => {
  const { verdict, reasonText, warnings, pairings } = await compareEntries({
    "old/1": createHistory(1000, { variant: "quick" }),
    "old/2": createHistory(4000, { variant: "slow" }),
    "new/3": createHistory(1000, { variant: "added" }),
    "new/1": createHistory(4000, { variant: "slow" }),
    "new/2": createHistory(2000, { variant: "quick" }),
  });
  deepEqual([verdict, pairings.length, reasonText.includes("slow")], ["fail", 2, false]);
  match(warnings, /new: test \/ added has no match in old/);
});

Deno.test("runs under different conditions are compared with a warning", async () => {
  const createOrigin = (cores, versions) => ({
    startedAt: "",
    versions: { deno: "2.9.6", ...versions },
    machine: { os: "linux", cpu: "x", cores, memoryBytes: 1 },
  });
  const createYaml = (n) =>
    `providers: { app: { count: ${n} } }\ntimeline: [{ at: ${n}s }]\nworkers: ${n}`;
  const oldOrigin = createOrigin(2, { zookeeper: "3.8.6" });
  const newOrigin = createOrigin(4, { zookeeper: "3.9.6", java: "25.0.3" });
  const { verdict, warnings } = await compareEntries({
    old: createHistory(2000, { registry: "zookeeper", origin: oldOrigin }),
    new: createHistory(2000, { scenario: "other", seed: 2, registry: "kafka", origin: newOrigin }),
    "old/scenario.yaml": createYaml(1),
    "new/scenario.yaml": createYaml(2),
  });
  equal(verdict, "pass");
  for (const name of ["scenario", "seed", "registry", "machine", "timeline"]) {
    match(warnings, new RegExp(`the ${name} differs`));
  }
  match(warnings, /the zookeeper version differs: 3.9.6, against 3.8.6 in the baseline/);
  equal(warnings.includes("java version"), false, "another registry runs other programs");
  const sameRegistry = await compareEntries({
    old: createHistory(2000, { origin: oldOrigin }),
    new: createHistory(2000, { origin: { ...newOrigin, aotCache: true } }),
  });
  match(sameRegistry.warnings, /the AOT cache differs: used, against not used/);
  match(sameRegistry.warnings, /the java version differs: 25.0.3, against unknown/);
  equal(warnings.includes("deno"), false);
  match(warnings, /the fleet differs: providers.app.count is 2, was 1[^]*workers is 2, was 1/);
});

Deno.test("an invalid or missing run, or nothing in common, is never a pass", async () => {
  const plan = JSON.stringify({ command: "", runs: ["1", "2"] });
  const createVariants = (side) => ({
    [`${side}/1`]: createHistory(1, { variant: side }),
    [`${side}/2`]: createHistory(1, { variant: `${side}er` }),
  });
  const valid = createHistory(2000);
  const createLagging = (removalMs) => createHistory(removalMs, { more: EXCESSIVE_LAG_RECORD });
  for (
    const [entries, reason, expectedCodes = []] of [
      [{ old: valid, new: createLagging(9000) }, /^new: test: /, ["generator-lag"]],
      [{ old: createLagging(2000), new: valid }, /^old: test: /, ["generator-lag"]],
      [{ old: valid, "new/1": valid, "new/plan.json": plan }, /planned run has no history/],
      [{ ...createVariants("old"), ...createVariants("new") }, /no scenario or variant has/],
      [{ old: valid, new: buildTimelineHistory([createFleet(2, 20)]) }, /measured nothing/],
      [{ old: buildTimelineHistory([]), new: buildTimelineHistory([]) }, /measured nothing/],
    ]
  ) {
    const { verdict, reasonText, codes } = await compareEntries(entries);
    deepEqual([verdict, codes], ["invalid", expectedCodes]);
    match(reasonText, reason);
  }
});

Deno.test("a run is not compared with itself, and no compared directory is written to", async () => {
  using directory = createTestDirectory({ "old/1": createHistory(1), new: createHistory(1) });
  const [old, candidate, out] = ["old", "new", "out"].map((name) => directory.at(name));
  Deno.symlinkSync(old, directory.at("link"));
  await rejects(compareRuns([old], { out }), /two directories or more/);
  await rejects(compareRuns([old, old], { out }), /compared with itself/);
  await rejects(compareRuns([old, directory.at("link/1")], { out }), /compared with itself/);
  await rejects(compareRuns([old, candidate], { out: candidate }), /already contains/);
  const insideBaseline = directory.at("link/x");
  await rejects(compareRuns([old, candidate], { out: insideBaseline }), /would be written into/);
  await rejects(compareRuns([old, candidate], { out, tolerance: NaN }), /tolerance must be/);
});

Deno.test("an unmatched run fails if it failed, and a missing scenario is invalid", async () => {
  const matched = { "old/a": createHistory(2000), "new/a": createHistory(2000) };
  const failing = { scenario: "other", gates: ["removal.max < 1s"] };
  for (
    const [entries, expected] of [
      [{ "new/b": createHistory(2000, failing) }, "fail"],
      [{ "new/b": createHistory(500, { ...failing, expect: "fail" }) }, "fail"],
      [{ "new/b": createHistory(2000, { ...failing, expect: "fail" }) }, "pass"],
      [{ "new/b": createHistory(500, failing) }, "pass"],
      [{ "old/b": createHistory(500, failing) }, "invalid"],
      [{ "old/b": createHistory(500, { variant: "other" }) }, "invalid"],
    ]
  ) equal((await compareEntries({ ...matched, ...entries })).verdict, expected);
});

Deno.test("a measure that only the baseline has is invalid", async () => {
  const discoveryOnly = buildTimelineHistory([
    createFleet(),
    createUp(100, 2),
    createAdd(120, 1, 2),
  ]);
  const { verdict } = await compareEntries({ old: createHistory(2000), new: discoveryOnly });
  equal(verdict, "invalid");
});

Deno.test("the baseline's gates apply to a candidate that removed or relaxed them", async () => {
  const old = createHistory(2000, { gates: ["removal.max < 2050ms"] });
  for (const gates of [[], ["removal.max < 1h"]]) {
    equal((await compareEntries({ old, new: createHistory(2100, { gates }) })).verdict, "fail");
    equal((await compareEntries({ old, new: createHistory(2000, { gates }) })).verdict, "pass");
  }
});

Deno.test("censored samples are no improvement on the baseline's completed ones", async () => {
  const censored = createHistory(Infinity, { more: [createUp(1500, 1)] });
  equal((await compareEntries({ old: createHistory(2000), new: censored })).verdict, "invalid");
});
