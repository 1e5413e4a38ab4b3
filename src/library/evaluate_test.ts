import { deepEqual, equal, match, ok, rejects } from "node:assert/strict";
import { existsSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { InputError } from "../common/errors.ts";
import { THREAD_BYTES } from "../history/reader.ts";
import { saveRerunOptions } from "../history/rerun_options.ts";
import {
  createCrashHistory,
  createTestDirectory,
  EXCESSIVE_LAG_RECORD,
  parseJunitCases,
} from "../report/directory_testing.ts";
import { formatBatchSummary } from "../report/terminal.ts";
import { extractRerunOptions } from "../shards/sharding.ts";
import { compareRuns } from "./compare.ts";
import { evaluateDirectory } from "./evaluate.ts";

const gates = ["removal.max < 3s"];
const createHistory = (removalMs, more) => createCrashHistory({ removalMs, gates, ...more });
const createControlHistory = (removalMs) =>
  createHistory(removalMs, { variant: "naive", expect: "fail" });
const PASSING = createHistory(1000);
const createPlan = (...runs) => JSON.stringify({ command: "deno task scenario test", runs });

Deno.test("repeats are summarized, and a flaky gate is named", async () => {
  using directory = createTestDirectory({
    1: PASSING,
    2: createHistory(4000),
    3: createHistory(2000),
    10: createHistory(9000, { more: EXCESSIVE_LAG_RECORD }),
  });
  const result = await evaluateDirectory(directory.root);
  const [{ runs, valid, gates, figures }] = result.spreads;
  const range = { unit: "ms", min: 1000, median: 2000, max: 4000 };
  deepEqual([result.verdict, runs, valid], ["invalid", 4, 3]);
  deepEqual(result.runs.map(({ folder }) => folder), ["1", "2", "3", "10"]);
  deepEqual(gates[0], { name: "removal.max < 3s", ...range, held: 2, holds: "sometimes" });
  deepEqual(figures.find(({ name }) => name === "removal.p50"), { name: "removal.p50", ...range });
  for (const text of [formatBatchSummary(result, Infinity), directory.read("summary.md")]) {
    match(text, /is flaky: it passed in 2 of 3 runs/);
  }
  deepEqual(JSON.parse(directory.read("batch.json")), JSON.parse(JSON.stringify(result)));
});

Deno.test("a batch is evaluated again with its controls, and its summary is rewritten", async () => {
  using directory = createTestDirectory({
    naive: createControlHistory(4000),
    good: PASSING,
    "plan.json": createPlan("naive", "good"),
  });
  const first = await evaluateDirectory(directory.root);
  deepEqual([first.verdict, first.command], ["pass", "deno task scenario test"]);
  ok(!/<failure|<error/.test(directory.read("junit.xml")));
  equal((await evaluateDirectory(directory.at("naive"))).verdict, "pass");

  const options = { gates: ["discovery.max < 1ms"] };
  equal((await evaluateDirectory(directory.root, options)).verdict, "fail");
  match(directory.read("summary.md"), /^## FAIL/);
  match(directory.read("good/summary.md"), /^## FAIL/);
  ok(parseJunitCases(directory.read("junit.xml")).includes("discovery.max < 1ms: failure"));
});

Deno.test("a control that passes fails its batch", async () => {
  using directory = createTestDirectory({ naive: createControlHistory(1000), good: PASSING });
  const { verdict, reasons } = await evaluateDirectory(directory.root);
  equal(verdict, "fail");
  match(reasons[0], /^test \/ naive: It is a control/);
});

Deno.test("a batch that was killed between two runs does not pass", async () => {
  using directory = createTestDirectory({ 1: PASSING, "plan.json": createPlan("1", "2", "3") });
  const { verdict, reasons } = await evaluateDirectory(directory.root);
  deepEqual([verdict, reasons], ["invalid", ["2 planned runs have no history (first: 2)."]]);
  ok(parseJunitCases(directory.read("junit.xml")).at(-1).endsWith(": error"));
  Deno.removeSync(directory.at("1"), { recursive: true });
  equal((await evaluateDirectory(directory.root)).verdict, "invalid");
});

Deno.test("runs with one name and different settings are not repeats", async () => {
  const settings = { "a/scenario.yaml": "services: 1", "b/scenario.yaml": "services: 2" };
  using directory = createTestDirectory({ a: PASSING, b: PASSING, ...settings });
  const { runs, spreads } = await evaluateDirectory(directory.root);
  deepEqual([runs.map(({ title }) => title), spreads], [["test (a)", "test (b)"], []]);
});

Deno.test("a failed evaluation changes no file", async () => {
  using directory = createTestDirectory({
    "a/1": PASSING,
    "a/summary.md": "mine",
    "b/notes.txt": "",
  });
  const evaluate = (path, options) => evaluateDirectory(directory.at(path), options);
  await rejects(evaluate("a"), /contains a summary.md that is not the summary of its runs/);
  await rejects(evaluate("b"), /There is no history/);
  await rejects(evaluate("a/1", { gates: ["removal.mx < 1s"] }), /--gate .*removal\.mx/);
  await rejects(evaluate("a/1", { signal: AbortSignal.abort() }), { name: "AbortError" });
  equal(directory.read("a/summary.md"), "mine");
  equal(existsSync(directory.at("a/1/report.json")), false);
});

Deno.test("the rerun command keeps --runner, --shard and --meet when a run is evaluated again", async () => {
  using directory = createTestDirectory({ run: PASSING, "run/scenario.yaml": "gates: []" });
  const sharding = { index: 1, count: 2, meet: { host: "127.0.0.1", port: 7000 } };
  saveRerunOptions(directory.at("run"), extractRerunOptions({ runner: "local", sharding }));
  const { command } = await evaluateDirectory(directory.at("run"));
  match(command, /scenario\.yaml --runner local --shard 1\/2 --meet 127\.0\.0\.1:7000$/);
  ok(directory.read("run/summary.md").includes(command));
});

const HISTORY = "history.jsonl.gz";
const toLines = (records) => records.map((record) => JSON.stringify(record));
const LINES = toLines(PASSING);
const compressLines = (lines, options) => gzipSync(lines.join("\n") + "\n", options);

const DAMAGED_HISTORIES = {
  "not gzip": Buffer.from("text"),
  "wrong checksum": compressLines(LINES).map((byte, i, all) => i === all.length - 6 ? ~byte : byte),
  "not JSON": compressLines(LINES.with(3, "{")),
  "invalid record": compressLines(LINES.with(3, '{"t":0,"type":"up"}')),
  "no run record": compressLines(LINES.slice(1)),
  "invalid rules": compressLines(toLines(createCrashHistory({ gates: ["x"] }))),
  "read in a thread": compressLines(LINES.with(3, "{".repeat(THREAD_BYTES)), { level: 0 }),
};

function assertInvalidReports(root, directory, jsonFile) {
  equal(JSON.parse(root.read(directory, jsonFile)).verdict, "invalid");
  match(root.read(directory, "summary.md"), /^## INVALID/);
  match(root.read(directory, "report.html"), /<title>INVALID/);
  ok(parseJunitCases(root.read(directory, "junit.xml")).some((name) => name.endsWith(": error")));
}

async function createPassingBatch(planDirectory = "all", runs = ["1", "2"]) {
  const root = createTestDirectory({
    "all/1": PASSING,
    "all/2": PASSING,
    [`${planDirectory}/plan.json`]: createPlan(...runs),
  });
  equal((await evaluateDirectory(root.at(planDirectory))).verdict, "pass");
  return root;
}

Deno.test("a damaged history replaces the passing reports of its run and its batch", async () => {
  for (const [damage, bytes] of Object.entries(DAMAGED_HISTORIES)) {
    using root = await createPassingBatch();
    Deno.writeFileSync(root.at("all/1", HISTORY), bytes);
    const { verdict, runs: [{ report }] } = await evaluateDirectory(root.at("all/1"));
    deepEqual([verdict, ...report.causes.map(({ code }) => code)], ["invalid", "history-damaged"]);
    ok(!report.reasons[0].includes(root.root), damage);
    assertInvalidReports(root, "all/1", "report.json");
    assertInvalidReports(root, "all", "batch.json");
  }
});

Deno.test("one damaged history stops neither a directory nor compare", async () => {
  using root = await createPassingBatch();
  using baseline = createTestDirectory({ old: PASSING });
  Deno.writeFileSync(root.at("all/1", HISTORY), DAMAGED_HISTORIES["not JSON"]);
  const getOutcomes = ({ verdict, runs }) => [verdict, runs.map(({ outcome }) => outcome)];
  const out = baseline.at("out");
  const compared = await compareRuns([baseline.at("old"), root.at("all")], { out });
  deepEqual(getOutcomes(compared), ["invalid", ["pass", "invalid", "pass"]]);
  deepEqual(getOutcomes(await evaluateDirectory(root.root)), ["invalid", ["invalid", "pass"]]);
  assertInvalidReports(root, "all", "batch.json");
});

Deno.test("the summary in reports/batch is replaced too, but not for an added gate", async () => {
  using root = await createPassingBatch("batch/now", ["../../all/1", "../../all/2"]);
  const options = { gates: ["removal.max < 1ms"] };
  equal((await evaluateDirectory(root.at("all/1"), options)).verdict, "fail");
  equal(JSON.parse(root.read("batch/now/batch.json")).verdict, "pass");
  Deno.truncateSync(root.at("all/1", HISTORY), 100);
  await evaluateDirectory(root.at("all/1"), options);
  assertInvalidReports(root, "batch/now", "batch.json");
});

Deno.test("an unreadable scenario.yaml leaves no passing report", async () => {
  for (const text of ["", "gates: [", "gate: []"]) {
    using root = await createPassingBatch();
    Deno.writeTextFileSync(root.at("all/1/scenario.yaml"), text);
    await rejects(evaluateDirectory(root.at("all/1")), InputError);
    assertInvalidReports(root, "all/1", "report.json");
    assertInvalidReports(root, "all", "batch.json");
    Deno.writeFileSync(root.at("all/1", HISTORY), DAMAGED_HISTORIES["not gzip"]);
    const { runs: [{ report }] } = await evaluateDirectory(root.at("all/1"));
    equal(report.causes[0].code, "history-damaged");
  }
});

Deno.test("a run whose history was deleted makes its directory invalid", async () => {
  using root = createTestDirectory({ 1: PASSING, 2: PASSING, "2/scenario.yaml": "seed: 1" });
  await evaluateDirectory(root.root);
  Deno.removeSync(root.at("2", HISTORY));
  equal((await evaluateDirectory(root.root)).verdict, "invalid");
});

Deno.test("a setting that scenario.yaml omits keeps its recorded value", async () => {
  using root = createTestDirectory({
    ".": createCrashHistory({
      rules: { maxLag: "100ms", calls: { retries: 0 } },
      more: { t: 1, type: "lag", source: "worker-1", ms: [300] },
    }),
    "scenario.yaml": "calls: { rate: 5/s }",
  });
  const { causes, measures } = (await evaluateDirectory(root.root)).runs[0].report;
  deepEqual([causes[0].code, measures.calls.retried], ["generator-lag", 0]);
});

Deno.test("the reports of a newer format are left as they are", async () => {
  using root = createTestDirectory({
    ".": createCrashHistory({ format: 99 }),
    "report.json": "{}",
  });
  await rejects(evaluateDirectory(root.root), InputError);
  equal(root.read("report.json"), "{}");
});
