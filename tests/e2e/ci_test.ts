import { deepEqual, equal, match, ok } from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import {
  createCrashHistory,
  createTestDirectory,
  parseJunitCases,
} from "../../src/report/directory_testing.ts";
import { assertContains } from "../support/assertions.ts";
import { CLI_COMMAND, CliProcess, SMALL_SCENARIO, waitUntil } from "../support/cli.ts";
import { acquireTestLock } from "../support/test_lock.ts";

const STOP = {
  ...SMALL_SCENARIO,
  registry: { ...SMALL_SCENARIO.registry, config: { tickTime: 100 } },
  client: { sessionTimeout: "1s", maxBackoff: "100ms" },
  timeline: [{ at: "0s", do: "stop", who: "app", count: 2 }],
  gates: ["removal.max < 5s"],
};

Deno.test("of two commands that race for one --out, one runs and prints only its JSON result", async () => {
  using files = createTestDirectory({ "a|b =1.yaml": stringify(STOP) });
  const secret = "registry.config.ssl.keyStore.password=${STORE_PASSWORD}";
  const env = { STORE_PASSWORD: "hunter2" };
  const args = ["scenario", files.at("a|b =1.yaml"), "--repeat", "2", "--json", "--set", secret];
  await using first = new CliProcess().start([...args, "--out", files.at("out")], env);
  await using second = new CliProcess().start([...args, "--out", files.at("out")], env);
  const loser = await Promise.race(
    [first, second].map((command) => command.exited.then(() => command)),
  );
  await loser.waitForExit(2);
  assertContains(loser.stderr, files.at("out"));
  deepEqual(parseJunitCases(files.read("out/junit.xml")), ["finishes: error"]);

  const winner = loser === first ? second : first;
  await winner.waitForExit(0);
  const result = JSON.parse(winner.stdout);
  deepEqual(result, JSON.parse(files.read("out/batch.json")));
  deepEqual(result.runs.map(({ title, folder }) => [title, folder]), [
    ["a|b =1 #1", "1"],
    ["a|b =1 #2", "2"],
  ]);
  equal(result.spreads[0].gates[0].holds, "always");
  for (const file of ["plan.json", "summary.md", "report.html", "1/summary.md", "1/report.html"]) {
    ok(!files.read("out", file).includes("hunter2"), file);
  }

  await using single = new CliProcess().start(["scenario", "hello", "--out", files.at("out")]);
  await single.waitForExit(2);
});

Deno.test("report and compare print the same JSON structure, and exit with its verdict", async () => {
  using files = createTestDirectory({
    old: createCrashHistory(),
    new: createCrashHistory({ removalMs: 4000 }),
  });
  await using evaluated = new CliProcess().start(["report", files.at("old"), "--json"]);
  await using compared = new CliProcess().start([
    "compare",
    files.at("old"),
    files.at("new"),
    "--json",
  ]);
  await Promise.all([evaluated.waitForExit(0), compared.waitForExit(1)]);
  const [evaluation, { comparison, ...comparedBatch }] = [evaluated, compared].map(({ stdout }) =>
    JSON.parse(stdout)
  );
  deepEqual(Object.keys(evaluation).sort(), Object.keys(comparedBatch).sort());
  deepEqual([evaluation.runs[0].report.measures.removal.max, comparison.tolerance], [2000, 0.25]);
  ok(existsSync(join(compared.workingDirectory, comparedBatch.folder, "report.html")));
});

Deno.test({
  name: "when the disk fills during a run, the verdict is printed and no report is written",
  ignore: Deno.build.os !== "linux",
}, async () => {
  using _lock = acquireTestLock();
  using files = createTestDirectory({
    "test.yaml": stringify({ ...STOP, timeline: [{ ...STOP.timeline[0], at: "1m" }] }),
  });
  const command = [...CLI_COMMAND, "scenario", "test.yaml", "--out", "out"];
  // With SIGXFSZ ignored, a write past the file size limit fails as it does on a full disk.
  const child = new Deno.Command("sh", {
    args: ["-c", 'trap "" XFSZ; exec "$@"', "sh", ...command],
    cwd: files.root,
    env: { NO_COLOR: "1" },
    stdout: "piped",
    stderr: "piped",
  }).spawn();
  const history = files.at("out/history.jsonl.gz");
  await waitUntil(
    "the history has a record",
    () => existsSync(history) && Deno.statSync(history).size > 0,
  );
  await new Deno.Command("prlimit", { args: [`--pid=${child.pid}`, "--fsize=0"] }).output();
  const { code, stdout } = await child.output();
  equal(code, 3);
  match(new TextDecoder().decode(stdout), /INVALID[^]*history\.jsonl\.gz/);
  const fileNames = [...Deno.readDirSync(files.at("out"))].map(({ name }) => name).sort();
  deepEqual(fileNames, ["history.jsonl.gz", "scenario.yaml", "server-1.log"]);
});
