import assert from "node:assert/strict";
import { join } from "node:path";
import { split } from "shlex";
import { parse } from "yaml";
import {
  buildTimelineHistory,
  createAdd,
  createFleet,
  createUp,
} from "../analysis/history_testing.ts";
import { createHistoryDirectory } from "../history/history_file_testing.ts";
import { evaluateRunDirectory } from "./evaluate.ts";

const createHistory = (header = {}) =>
  buildTimelineHistory([createFleet(), createUp(100, 2), createAdd(300, 1, 2)], { header });
const STRICT = { rules: { gates: ["discovery.max < 100ms"] } };

function evaluateEdited({ path }, yaml) {
  Deno.writeTextFileSync(join(path, "scenario.yaml"), yaml);
  return evaluateRunDirectory(path);
}

Deno.test("a history alone is evaluated, and report.json is written", async () => {
  using run = createHistoryDirectory(createHistory());
  await evaluateRunDirectory(run.path);
  const { format, scenario, verdict, measures } = JSON.parse(
    Deno.readTextFileSync(join(run.path, "report.json")),
  );
  assert.deepEqual([format, scenario, verdict, measures.discovery.max], [1, "test", "pass", 200]);
});

Deno.test("without a scenario file the recorded gates apply, and added ones follow them", async () => {
  using run = createHistoryDirectory(createHistory(STRICT));
  const { gates } = await evaluateRunDirectory(run.path, ["discovery.count == 1"]);
  const counts = { sampleCount: 1, censoredCount: 0 };
  assert.deepEqual(gates.slice(0, 2), [
    { check: "discovery.max < 100ms", value: 200, verdict: "fail", ...counts },
    { check: "discovery.count == 1", value: 1, verdict: "pass", added: true, ...counts },
  ]);
});

Deno.test("an edited scenario file replaces the recorded rules", async () => {
  using run = createHistoryDirectory(createHistory(STRICT));
  const yaml = "seed: 1\ngates: [discovery.max < 1s]\ncalls: { rate: 1/s }";
  const report = await evaluateEdited(run, yaml);
  assert.deepEqual([report.verdict, report.measures.calls.count], ["pass", 10]);
  assert.equal(report.gates[0].edited, true);
  assert.match(
    report.notes.join(),
    /^calls\.rate was edited after the run: it is 1\/s .* was 10\/s\.$/,
  );
  assert.equal((await evaluateEdited(run, "seed: 1")).verdict, "fail");
});

Deno.test("a typo in an edited scenario file or an added gate never passes", async () => {
  using run = createHistoryDirectory(createHistory());
  const misnamed = { check: "discovery.max < 1s", consumers: ["web", "wbe"] };
  await assert.rejects(evaluateRunDirectory(run.path, [misnamed]), /"wbe".*Did you mean "web"/);
  const { verdict } = await evaluateEdited(run, `gates: [${JSON.stringify(misnamed)}]`);
  assert.equal(verdict, "invalid");
  await assert.rejects(
    evaluateEdited(run, "gates:\n  - discovery.mx < 1s"),
    /scenario\.yaml:2: .*discovery\.mx/,
  );
  await assert.rejects(
    evaluateEdited(run, "seed: 1\ngate: [discovery.max < 1ms]"),
    /scenario\.yaml:2: .*"gates"/,
  );
});

Deno.test("a truncated history gives an invalid report", async () => {
  using run = createHistoryDirectory(createHistory());
  Deno.truncateSync(run.history, Deno.statSync(run.history).size - 15);
  const { verdict, causes } = await evaluateRunDirectory(run.path);
  assert.deepEqual([verdict, causes[0].code], ["invalid", "history-truncated"]);
});

Deno.test("a directory without a history is rejected", async () => {
  using empty = createHistoryDirectory([]);
  Deno.removeSync(empty.history);
  await assert.rejects(evaluateRunDirectory(empty.path), /There is no history/);
});

Deno.test("an added gate does not replace an implicit gate", async () => {
  using run = createHistoryDirectory(createHistory(STRICT));
  const { gates } = await evaluateRunDirectory(run.path, ["staleness.never <= 3"]);
  assert.ok(gates.some(({ check }) => check === "staleness.never == 0"));
});

Deno.test("the rerun command has the added gates, and loses no other", async () => {
  using run = createHistoryDirectory(createHistory(STRICT));
  const filtered = { check: "discovery.count == 1", name: "once", consumers: "web", from: 50 };
  const written = { ...filtered, from: "50ms" };
  async function getCommandArguments() {
    await evaluateRunDirectory(run.path, [filtered, "staleness.never <= 3"]);
    const summary = Deno.readTextFileSync(join(run.path, "summary.md"));
    return split(summary.match(/^deno task (.*)/m)[1]);
  }
  assert.deepEqual(await getCommandArguments(), [
    "report",
    run.path,
    "--gate",
    JSON.stringify(written),
    "--gate",
    "staleness.never <= 3",
  ]);

  const file = join(run.path, "scenario.yaml");
  Deno.writeTextFileSync(file, "gates: [discovery.max < 100ms]");
  const args = await getCommandArguments();
  assert.deepEqual(args.slice(0, 3), ["scenario", file, "--set"]);
  assert.deepEqual(parse(args[3].replace(/^gates=/, "")), [
    "discovery.max < 100ms",
    written,
    "staleness.never <= 3",
    "staleness.never == 0",
  ]);
});
