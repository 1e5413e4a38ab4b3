// The output directory, the temporary directory and the standard streams.
import { deepEqual, doesNotMatch, equal, match, rejects, throws } from "node:assert/strict";
import { existsSync, globSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../src/common/errors.ts";
import { planJobs } from "../../src/library/jobs.ts";
import { runScenarios } from "../../src/library/run.ts";
import { createTestDirectory } from "../../src/report/directory_testing.ts";
import { loadTestPlan } from "../../src/scenario/scenario_testing.ts";
import { assertCause } from "../support/assertions.ts";
import { CLI_COMMAND, CliProcess } from "../support/cli.ts";

const SCENARIO = {
  registry: { type: "etcd", servers: 1 },
  providers: { app: { count: 2 } },
  consumers: { web: { count: 1 } },
};

/** `script` gets Rollcall's command line as its arguments. */
function startInShell(script, args, scenario = SCENARIO) {
  const command = new CliProcess(["/bin/sh", "-c", script, "sh", ...CLI_COMMAND]);
  Deno.writeTextFileSync(join(command.workingDirectory, "test.json"), JSON.stringify(scenario));
  return command.start(args);
}

Deno.test("--out is rejected if a run would overwrite one of its files", async () => {
  for (const name of ["server-1.log", "client-web-1.log", "namespace.txt", "options.json"]) {
    using directory = createTestDirectory({ [name]: "mine" });
    await rejects(
      runScenarios(SCENARIO, { out: directory.root }),
      (error) => error instanceof InputError && error.message.includes(name),
    );
    deepEqual([globSync("*", { cwd: directory.root }), directory.read(name)], [[name], "mine"]);
  }
  using directory = createTestDirectory({ "build-1.log": "mine" });
  const planTestJobs = () =>
    planJobs([[loadTestPlan(JSON.stringify(SCENARIO))]], { out: directory.root });
  equal(planTestJobs().jobs.length, 1);
  Deno.symlinkSync(directory.at("missing"), directory.at("server-1.log"));
  throws(planTestJobs, /server-1\.log/);
});

Deno.test("an input error removes the directories that Rollcall created, and no others", async () => {
  // The certificate is rejected only after the run directory exists.
  const registry = { type: "etcd", connect: ["127.0.0.1:1"], tls: { ca: "test.json" } };
  for (const options of [["--repeat", "2"], ["--out", "mine/a/b"]]) {
    await using command = startInShell(
      'mkdir mine; exec "$@"',
      ["scenario", "test.json", ...options],
      { ...SCENARIO, registry },
    );
    await command.waitForExit(2);
    match(command.stderr, /registry\.tls\.ca/);
    deepEqual(globSync("**/*", { cwd: command.workingDirectory }).sort(), [
      "mine",
      "test.json",
      "tmp",
    ]);
  }
});

Deno.test("a missing TMPDIR is an input error", async () => {
  for (const args of [["scenario", "test.json"], ["doctor"]]) {
    await using command = startInShell('TMPDIR=$PWD/missing exec "$@"', args);
    await command.waitForExit(2);
    match(command.stderr, /^.*\/missing\b.*TMPDIR.*\n$/);
    equal(existsSync(join(command.workingDirectory, "reports")), false);
  }
});

Deno.test("a full standard output is an ordinary error, and the reports are written", {
  ignore: !existsSync("/dev/full"),
}, async () => {
  await using command = startInShell(
    'exec "$@" >/dev/full',
    ["scenario", "test.json", "--out", "run", "--runner", "local"],
  );
  equal((await command.waitForExit(3)).verdict, "pass");
  // An internal error would print a stack trace.
  match(command.stderr, /\n.*standard output.*\n$/);
  doesNotMatch(command.stderr, /^\s+at /m);
  match(Deno.readTextFileSync(join(command.outputDirectory, "summary.md")), /--runner local/);
});

Deno.test("a closed standard output is an ordinary error", async () => {
  await using command = startInShell(
    'mkfifo pipe; : <pipe & exec >pipe; wait; exec "$@"',
    ["--help"],
  );
  await command.waitForExit(3);
  match(command.stderr, /^.*standard output.*\n$/);
});

Deno.test("SIGHUP exits 129 with a report when no stream is writable", async () => {
  await using command = startInShell(
    'mkfifo pipe; { grep -q "running the timeline" <pipe; kill -HUP $$; } & exec "$@" >pipe 2>&1',
    ["scenario", "test.json", "--out", "run"],
    { ...SCENARIO, timeline: [{ at: "5m", do: "crash", who: "app" }] },
  );
  assertCause((await command.waitForExit(129)).causes[0], "interrupted", "SIGHUP");
  deepEqual([...Deno.readDirSync(command.tempDirectory)], []);
});

Deno.test("a run under nohup ignores SIGHUP", async () => {
  await using command = startInShell('exec nohup "$@"', ["scenario", "test.json", "--out", "run"]);
  await command.waitForPhase("starting servers");
  command.child.kill("SIGHUP");
  await command.waitForExit(0);
});

Deno.test("capacity does not overwrite a capacity.md that no search wrote", async () => {
  await using command = startInShell(
    'echo mine >capacity.md; exec "$@"',
    ["capacity", "test.json", "--out", ".", "--vary", "scale", "--from", "1", "--to", "2"],
  );
  await command.waitForExit(2);
  match(command.stderr, /capacity\.md/);
});
