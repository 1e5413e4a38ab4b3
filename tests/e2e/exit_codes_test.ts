import { deepEqual, equal, match } from "node:assert/strict";
import { join } from "node:path";
import { stringify } from "yaml";
import {
  createCrashHistory,
  createTestDirectory,
  EXCESSIVE_LAG_RECORD,
} from "../../src/report/directory_testing.ts";
import { CLI_MAIN, CliProcess, ROOT, SMALL_SCENARIO } from "../support/cli.ts";

const DENO_RUN = ["run", "-A", "--config", join(ROOT, "deno.json")];
const FAILING_RUN = createCrashHistory({ gates: ["removal.max < 1ms"] });

/** Loads `signal-exit` as `--runner docker` does, without contacting an engine. */
const PRELOAD = { "preload.ts": 'import "testcontainers";' };

async function runDeno(directory, args) {
  const { code, stderr } = await new Deno.Command(Deno.execPath(), {
    args: [...DENO_RUN, ...args],
    cwd: directory.root,
  }).output();
  return { code, stderr: new TextDecoder().decode(stderr) };
}

Deno.test("the exit code is the verdict after testcontainers has loaded", async () => {
  using directory = createTestDirectory({
    ...PRELOAD,
    fail: FAILING_RUN,
    invalid: createCrashHistory({ more: EXCESSIVE_LAG_RECORD }),
    "library.ts": `import { preserveExitCode } from "${join(ROOT, "src/process/deno.ts")}";
      preserveExitCode();
      Deno.exitCode = 7;`,
  });
  const results = await Promise.all(
    [[CLI_MAIN, "report", "fail"], [CLI_MAIN, "report", "invalid"], ["library.ts"]]
      .map((args) => runDeno(directory, ["--preload", "./preload.ts", ...args])),
  );
  deepEqual(results, [1, 3, 7].map((code) => ({ code, stderr: "" })));
});

Deno.test("SIGINT writes a report after testcontainers has loaded", async () => {
  const timeline = [{ at: "5m", do: "stop", who: "app" }];
  using directory = createTestDirectory({
    ...PRELOAD,
    "test.yaml": stringify({ ...SMALL_SCENARIO, timeline }),
  });
  const preload = ["--preload", directory.at("preload.ts")];
  await using run = new CliProcess([Deno.execPath(), ...DENO_RUN, ...preload, CLI_MAIN]);
  run.start(["scenario", directory.at("test.yaml"), "--out", run.outputDirectory]);
  await run.waitForPhase("starting servers");
  run.child.kill("SIGINT");
  equal((await run.waitForExit(130)).causes[0].code, "interrupted");
});

Deno.test("the exit code is the verdict when standard output is closed", async () => {
  using directory = createTestDirectory({ ".": FAILING_RUN });
  const child = new Deno.Command(Deno.execPath(), {
    args: [...DENO_RUN, CLI_MAIN, "report", directory.root],
    stdout: "piped",
  }).spawn();
  await child.stdout.cancel();
  equal((await child.status).code, 1);
});

Deno.test("a missing or empty argument exits 2, and writes nothing", async () => {
  using directory = createTestDirectory({ "deploy.yaml": stringify(SMALL_SCENARIO) });
  for (
    const args of [
      ["scenario", "--repeat", "3", "--out", "deploy.yaml"],
      ["scenario", "--dry-run"],
      ["scenario", "--variant", "deploy.yaml"],
      ["scenario", "--out", "storm", "hello"],
      ["scenario", "--allow-host", "deploy.yaml", "hello"],
      ["scenario", "hello", "--out", "--dry-run"],
      ["scenario", "hello", "--out", ""],
      ["scenario", ""],
      ["report", ""],
    ]
  ) equal((await runDeno(directory, [CLI_MAIN, ...args])).code, 2, args.join(" "));
  deepEqual([...Deno.readDirSync(directory.root)].map(({ name }) => name), ["deploy.yaml"]);
  equal((await runDeno(directory, [CLI_MAIN, "scenario"])).code, 0);
});

Deno.test("a run that cannot measure anything exits 2, also with --dry-run", async () => {
  using directory = createTestDirectory({
    "idle.yaml": stringify({
      ...SMALL_SCENARIO,
      consumers: { web: { count: 2, autostart: false } },
    }),
    "empty.yaml": stringify({
      registry: { type: "zookeeper", connect: ["127.0.0.1:2181"] },
      consumers: { web: { count: 1 } },
    }),
  });
  for (const args of [["idle.yaml"], ["idle.yaml", "--dry-run"], ["empty.yaml", "--dry-run"]]) {
    const { code, stderr } = await runDeno(directory, [CLI_MAIN, "scenario", ...args]);
    equal(code, 2);
    match(stderr, /^\w+\.yaml:\d+: consumers\.web /);
  }
});
