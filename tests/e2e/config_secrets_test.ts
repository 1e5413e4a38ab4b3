import { doesNotMatch, equal, match, ok } from "node:assert/strict";
import { existsSync, globSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { CliProcess, SMALL_SCENARIO } from "../support/cli.ts";

const ENV = { TEST_SECRET: "hunter2" };

function assertNoLeak(command) {
  doesNotMatch(command.stdout + command.stderr, /hunter2/);
  const names = globSync("*", { cwd: command.outputDirectory });
  ok(names.includes("report.json"));
  for (const name of names) {
    const bytes = Deno.readFileSync(join(command.outputDirectory, name));
    const text = new TextDecoder().decode(name.endsWith(".gz") ? gunzipSync(bytes) : bytes);
    ok(!text.includes("hunter2"), name);
  }
}

function createScenario(type, config) {
  return { ...SMALL_SCENARIO, client: {}, registry: { type, servers: 1, config } };
}

Deno.test("a reference is resolved in the server's configuration, and nowhere else", async () => {
  const { registry } = createScenario("zookeeper", { "ssl.keyStore.password": "${TEST_SECRET}" });
  await using command = CliProcess.startScenario({ ...SMALL_SCENARIO, registry }, [], ENV);
  await command.waitForPhase("playing");
  const [configFile] = globSync(join(command.tempDirectory, "*/*/zoo.cfg"));
  match(Deno.readTextFileSync(configFile), /^ssl\.keyStore\.password=hunter2$/m);
  await command.waitForExit(0);
  match(Deno.readTextFileSync(join(command.outputDirectory, "server-1.log")), /binding to port/);
  assertNoLeak(command);
});

Deno.test("a secret that the server prints is redacted in its log and in the report", async () => {
  const scenario = createScenario("etcd", { "snapshot-count": "${TEST_SECRET}" });
  await using command = CliProcess.startScenario(scenario, [], ENV);
  await command.waitForExit(3);
  match(
    Deno.readTextFileSync(join(command.outputDirectory, "server-1.log")),
    /invalid value "\[hidden\]"/,
  );
  assertNoLeak(command);
});

Deno.test("a missing variable is an input error before anything starts", async () => {
  await using command = CliProcess.startScenario(
    createScenario("etcd", { "auth-token": "${TEST_UNSET}" }),
  );
  await command.waitForExit(2);
  match(
    command.stderr,
    /^\S+:\d+: registry\.config\.auth-token\b.*TEST_UNSET.*\n$/,
  );
  equal(existsSync(command.outputDirectory), false);
});
