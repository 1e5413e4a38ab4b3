import { deepEqual, doesNotMatch, equal, match } from "node:assert/strict";
import { join } from "node:path";
import { CliProcess } from "../support/cli.ts";

const SCENARIO = {
  registry: { type: "zookeeper", servers: 1, config: { tickTime: 100 } },
  client: { sessionTimeout: "1s", maxBackoff: "100ms" },
  providers: { app: { count: 4 } },
  consumers: { web: { count: 2 } },
  timeline: [{ at: "0s", do: "crash", who: "app", count: 1 }],
};

Deno.test("a control's saved scenario reruns as a control, which exits 1 if it passes", async () => {
  await using first = CliProcess.startScenario({
    ...SCENARIO,
    gates: [{ name: "instant", check: "removal.max < 1ms" }],
    variants: { control: { expect: { fail: ["instant"] } } },
  });
  const { verdict, expect, expectedFailures } = await first.waitForExit(0);
  deepEqual([verdict, expect, expectedFailures], ["fail", "fail", ["instant"]]);
  await using evaluated = new CliProcess().start(["report", first.outputDirectory]);
  await evaluated.waitForExit(0);

  await using rerun = CliProcess.startScenario(join(first.outputDirectory, "scenario.yaml"), [
    "--set",
    "gates.instant.check=removal.max < 1m",
  ]);
  const report = await rerun.waitForExit(1);
  deepEqual([report.verdict, report.expectedFailures], ["pass", ["instant"]]);
  match(rerun.stdout, /^FAIL: /m);
  doesNotMatch(rerun.stdout, /^PASS: /m);
});

Deno.test("a control whose server crashes exits 1, although a gate failed", async () => {
  await using run = CliProcess.startScenario({
    ...SCENARIO,
    timeline: [...SCENARIO.timeline, { at: "4s", do: "stop", who: "web" }],
    gates: ["removal.max < 1ms"],
    settle: "4s",
    variants: { control: { expect: "fail" } },
  });
  await run.waitForPhase("playing");
  Deno.kill(run.servers[0].pid, "SIGKILL");
  const { verdict, causes } = await run.waitForExit(1);
  equal(verdict, "fail");
  equal(causes.filter(({ code }) => code === "server-crashed").length, 1);
});
