import { deepEqual, doesNotMatch, equal, match, ok } from "node:assert/strict";
import { existsSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { DOMParser } from "linkedom";
import { create } from "xmlbuilder2";
import { range } from "../common/collections.ts";
import { evaluateRunDirectory } from "../library/evaluate.ts";
import { findScenario } from "../scenario/catalog.ts";
import { formatCommandLine } from "./command_line.ts";
import {
  createCrashHistory,
  createTestDirectory,
  EXCESSIVE_LAG_RECORD,
  parseJunitCases,
} from "./directory_testing.ts";
import { formatRunJunit } from "./junit.ts";
import { formatRunSummary } from "./terminal.ts";

const GATES = ["discovery.max < 1s", "removal.max < 1s"];
const IMPLICIT = ["staleness.never == 0", "servers.deaths == 0"];

async function saveTestRun(options) {
  const directory = createTestDirectory({ ".": createCrashHistory(options) });
  return { ...directory, report: await evaluateRunDirectory(directory.root) };
}

async function getJunitCases(options) {
  using run = await saveTestRun({ gates: GATES, ...options });
  return parseJunitCases(run.read("junit.xml"));
}

Deno.test("junit.xml has a case for each gate, and fails only if the run does", async () => {
  const passed = IMPLICIT.map((gate) => `${gate}: passed`);
  deepEqual(await getJunitCases({}), [`${GATES[0]}: passed`, `${GATES[1]}: failure`, ...passed]);
  deepEqual(await getJunitCases({ expect: "fail" }), [
    "the control fails: passed",
    `${GATES[0]}: passed`,
    `${GATES[1]}: skipped`,
    ...passed,
  ]);
  equal((await getJunitCases({ expect: "fail", removalMs: 10 }))[0], "the control fails: failure");
  for (const expect of ["pass", "fail"]) {
    deepEqual(
      await getJunitCases({ expect, removalMs: 10, more: EXCESSIVE_LAG_RECORD }),
      ["the run is valid", ...GATES, ...IMPLICIT].map((name) => `${name}: error`),
    );
  }
});

Deno.test("summary.md and the terminal give the verdict, the findings and the gates", async () => {
  using run = await saveTestRun({ gates: GATES, removalMs: Infinity });
  const [{ text }] = run.report.findings;
  match(
    run.read("summary.md"),
    /^## FAIL: test\n[^]*### Findings[^]*\| FAIL \| removal.max < 1s \| never/,
  );
  const printed = formatRunSummary(run.report, run.root, Infinity);
  ok(printed.includes(text));
  ok(printed.includes(`See ${run.at("report.html")}`));
});

Deno.test("series.csv has a row for each bucket", async () => {
  using run = await saveTestRun();
  const [head, ...rows] = run.read("series.csv").trimEnd().split("\n").map((row) => row.split(","));
  const getGhostCount = (ms) => rows.findLast(([at]) => Number(at) <= ms)[head.indexOf("ghost")];
  deepEqual([500, 2000, 9000].map(getGhostCount), ["0", "20", "0"]);
});

Deno.test("names and logs stay text in every output", async () => {
  const name = "=1+1 </script><b> a|b 订单 &lt; ]]> \x07\x1b[2J\x1b[31m\ud800\uffff";
  // Not String.raw: Deno 2.9.11 transpiles `</script` in a tagged template to `<\/script`.
  const sanitizedName = "=1+1 </script><b> a|b 订单 &lt; ]]> \\u0007\\u001b[2J\\ud800\\uffff";
  using run = await saveTestRun({
    scenario: name,
    notes: [name],
    steps: [{ do: "crash", at: 0, name }],
    more: [
      { t: 5, type: "server", server: name, role: "@SUM(1)", counters: {} },
      { t: 6, type: "server-died", server: name, exit: "code 1", log: ["# one", name] },
      { t: 7, type: "proof", step: 0, applied: true, text: name },
    ],
  });
  const [xml, md, csv, html] = ["junit.xml", "summary.md", "series.csv", "report.html"]
    .map((file) => run.read(file));
  const terminal = formatRunSummary(run.report, name, 80).replace(/\p{Cc}\[\d+m/gu, "");
  for (const text of [xml, md, csv, terminal]) doesNotMatch(text, /(?!\n)[\p{Cc}\uffff]/u);
  equal(stripVTControlCharacters(terminal), terminal);
  ok(terminal.includes(`${sanitizedName}, seed 1`));
  const suite = new DOMParser().parseFromString(xml, "text/xml").querySelector("testsuite");
  equal(suite.attributes.name.value, sanitizedName);
  doesNotMatch(md.replace(/```[^]*```/, ""), /(?<!\\)<\S|^# one/m);
  ok(csv.includes(`,'${sanitizedName}.role,`) && csv.includes(",'@SUM(1),"));
  ok(!html.includes("</script><b>") && html.includes("订单"));
  equal(JSON.parse(run.read("report.json")).scenario, name);
});

Deno.test("summary.md stays small, and keeps what failed", async () => {
  const gates = [...range(300).map((i) => `discovery.max < ${i + 1}s`), "removal.max < 1s"];
  using run = await saveTestRun({ gates, notes: range(100).map(() => "订".repeat(5000)) });
  const md = run.read("summary.md");
  ok(Buffer.byteLength(md) < 61_000);
  match(md, /\| FAIL \| removal.max[^]*263 more are in report\.html/);
});

Deno.test("a shell parses a command's arguments back unchanged", () => {
  const args = ["a b", "it's", '"$HOME"', "`id`", "a|b;c", "订单", "x=[1, 2]", ..."~*\\", "!x"];
  const script = `deno() { shift 2; printf '%s\\n' "$@"; }; ${formatCommandLine("scenario", args)}`;
  const { stdout } = new Deno.Command("sh", { args: ["-c", script] }).outputSync();
  deepEqual(new TextDecoder().decode(stdout).trimEnd().split("\n"), args);
});

Deno.test("the command runs the saved scenario, which keeps its name", async () => {
  using run = createTestDirectory({
    ".": createCrashHistory({ scenario: "incidents/x" }),
    "scenario.yaml": "{}",
  });
  await evaluateRunDirectory(run.root);
  ok(run.read("summary.md").includes(`deno task scenario ${run.at("scenario.yaml")}\n`));
  equal(findScenario(run.at("scenario.yaml")).name, "incidents/x");
});

Deno.test("if one report cannot be written, no passing report remains", async () => {
  using run = await saveTestRun();
  equal(run.report.verdict, "pass");
  Deno.removeSync(run.at("report.html"));
  Deno.mkdirSync(run.at("report.html"));
  const { verdict, causes: [{ code, reason }] } = await evaluateRunDirectory(run.root);
  deepEqual([verdict, JSON.parse(run.read("report.json")).verdict], ["invalid", "invalid"]);
  equal(code, "write-failed");
  match(reason, /report\.html/);
  match(run.read("summary.md"), /^## INVALID/);
  ok(parseJunitCases(run.read("junit.xml")).every((testCase) => testCase.endsWith(": error")));
  ok(!existsSync(run.at(`report.html.${Deno.pid}.partial`)));
});

Deno.test("junit.xml has only the attributes and the precision that Jenkins' schema allows", async () => {
  using run = await saveTestRun({ gates: ["removal.max < 1s"], expect: "fail" });
  const { report } = run;
  const { testsuites } = create(formatRunJunit({ ...report, durationMs: 1234.56 })).toObject();
  deepEqual(Object.keys(testsuites), ["@name", "@tests", "@failures", "@errors", "testsuite"]);
  equal(testsuites.testsuite["@skipped"], "1");
  equal(testsuites.testsuite["@time"], "1.235");
});
