import { deepEqual, equal } from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import {
  assertCause,
  assertContains,
  listCauseCodes,
  listUnpassedGates,
} from "../support/assertions.ts";
import { CliProcess, SMALL_SCENARIO } from "../support/cli.ts";

const CHURN = [{ at: "0s", do: "churn", who: "app", rate: "5/s", for: "4s" }];

async function waitForInvalidReport(run) {
  const report = await run.waitForExit(3);
  equal(report.verdict, "invalid");
  return report;
}

/** Asserts that the first cause of the invalid `run` has `code` and names each of `values`. */
async function assertInvalid(run, code, ...values) {
  assertCause((await waitForInvalidReport(run)).causes[0], code, ...values);
}

Deno.test("a generator that gets no CPU makes the run invalid, even if a gate failed", async () => {
  await using run = CliProcess.startScenario({
    ...SMALL_SCENARIO,
    timeline: CHURN,
    gates: ["discovery.max < 1s"],
    // Selects the default.
    maxLag: undefined,
  });
  await run.waitForPhase("playing");
  const [{ pid }] = run.workers;
  Deno.kill(pid, "SIGSTOP");
  // The duration of the injected stall.
  await sleep(1500);
  Deno.kill(pid, "SIGCONT");
  const report = await waitForInvalidReport(run);
  deepEqual(listCauseCodes(report), ["generator-lag", "gate-failed"]);
  deepEqual(listUnpassedGates(report), ["discovery.max < 1s"]);
});

Deno.test("each step that could not be applied is reported", async () => {
  await using run = CliProcess.startScenario({
    ...SMALL_SCENARIO,
    timeline: [
      { at: "0s", do: "crash", who: "server-1", for: "2s" },
      { at: "1s", do: "pause", who: "leader", for: "1s", name: "pause-leader" },
      { at: "1s", do: "expire", who: "app" },
      { at: "1s", do: "start", who: "server-1" },
      { at: "3s", do: "start", who: "server-1", name: "again" },
    ],
  });
  const { steps, causes } = await waitForInvalidReport(run);
  deepEqual(steps.map(({ applied }) => applied), [true, false, false, true, false]);
  const [pause, expire, start] = causes.filter(({ code }) => code === "step-not-applied");
  assertContains(pause.reason, "step 1 (pause-leader)", /: .*\bleader\b/);
  assertContains(expire.reason, "step 2 (expire)", "10 times");
  assertContains(start.reason, "step 4 (again)", "server-1");
});

Deno.test("a partition that no connection crosses, and a gate that cannot fail, make the run invalid", async () => {
  await using run = CliProcess.startScenario({
    ...SMALL_SCENARIO,
    providers: { ...SMALL_SCENARIO.providers, idle: { count: 1, autostart: false } },
    timeline: [
      { at: "50ms", do: "crash", who: "web" },
      { at: "100ms", do: "partition", who: ["idle", "web"], for: "200ms" },
    ],
    gates: ["removal.max < 1s"],
  });
  const report = await waitForInvalidReport(run);
  deepEqual(listCauseCodes(report), ["step-not-applied", "gate-vacuous"]);
  const { applied, evidence: { links } } = report.steps[1];
  deepEqual([applied, links.connections, links.attempts], [false, 0, 0]);
  deepEqual(listUnpassedGates(report), ["removal.max < 1s"]);
});

Deno.test("a warm-up that does not converge is invalid", async () => {
  const consumers = { web: { count: 4, client: { packetLimit: "80B" } } };
  await using run = CliProcess.startScenario({ ...SMALL_SCENARIO, consumers, warmup: "8s" });
  await assertInvalid(run, "warmup-timeout", "8 s", "4 clients");
});

Deno.test("a server that does not start is reported with its log", async () => {
  const registry = { type: "etcd", servers: 1, config: { "auth-token": "unknown-kind" } };
  await using run = CliProcess.startScenario({ ...SMALL_SCENARIO, registry, client: {} });
  const { causes } = await waitForInvalidReport(run);
  deepEqual(causes.map(({ code, server }) => [code, server]), [[
    "server-start-failed",
    "server-1",
  ]]);
  assertContains(causes[0].reason, "server-1", "unknown-kind");
  deepEqual([...Deno.readDirSync(run.tempDirectory)], []);
});

Deno.test("a worker crash aborts the run and stops the servers", async () => {
  await using run = CliProcess.startScenario({ ...SMALL_SCENARIO, timeline: CHURN });
  await run.waitForPhase("playing");
  Deno.kill(run.workers[0].pid, "SIGKILL");
  await assertInvalid(run, "worker-failed", "worker-1", "SIGKILL");
  deepEqual(run.servers, []);
});

Deno.test("an unresponsive worker aborts the run", async () => {
  await using run = CliProcess.startScenario({ ...SMALL_SCENARIO, timeline: CHURN, workers: 2 });
  await run.waitForPhase("playing");
  Deno.kill(run.workers[0].pid, "SIGSTOP");
  await assertInvalid(run, "worker-failed", /worker-\d/, "30 s");
});

Deno.test("missing Java or Maven is reported with its download site", async () => {
  const bin = Deno.makeTempDirSync();
  await using withoutJava = CliProcess.startScenario(SMALL_SCENARIO, [], { PATH: bin });
  await assertInvalid(withoutJava, "dependency-unavailable", "Java 25", "adoptium");

  const lookup = new Deno.Command("sh", { args: ["-c", "command -v java"] }).outputSync();
  Deno.symlinkSync(new TextDecoder().decode(lookup.stdout).trim(), join(bin, "java"));
  const uncached = ["--set", "registry.version=3.6.99"];
  await using withoutMaven = CliProcess.startScenario(SMALL_SCENARIO, uncached, { PATH: bin });
  await assertInvalid(withoutMaven, "dependency-unavailable", "Maven 3.10", "maven.apache.org");
  Deno.removeSync(bin, { recursive: true });
});
