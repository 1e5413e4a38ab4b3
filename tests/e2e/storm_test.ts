import { deepEqual, equal, match, ok } from "node:assert/strict";
import { join } from "node:path";
import { assertClientEvidence } from "../support/assertions.ts";
import { CliProcess } from "../support/cli.ts";
import { installPackage } from "../support/install.ts";
import { STORM_SCENARIOS } from "../support/shipped.ts";
import { acquireTestLock } from "../support/test_lock.ts";

// One test for all storms, so that the exclusive lock is waited for only once.
Deno.test("the storm scenarios", async (t) => {
  using _lock = acquireTestLock({ exclusive: true });
  await t.step("storm, from the installed package", testInstalledStorm);
  for (const name of STORM_SCENARIOS.filter((name) => name !== "storm")) {
    await t.step(`${name} ends with its expected verdict`, async () => {
      await using run = CliProcess.startScenario(name);
      await run.waitForExit(0);
    });
  }
});

async function testInstalledStorm(t) {
  await using rollcall = await installPackage();
  await using run = new CliProcess([rollcall.program]);
  run.start(["scenario", "storm", "--out", run.outputDirectory]);
  const report = await run.waitForExit(0);
  const startReport = (...args) =>
    new CliProcess([rollcall.program]).start(["report", run.outputDirectory, ...args]);

  await t.step("makes every delivery, and proves every step", () => {
    equal(report.measures.discovery.count, 2000 * 30);
    equal(report.measures.removal.count, 20 * 30);
    deepEqual(report.steps.map(({ applied }) => applied), [true, true, true, true]);
    assertClientEvidence(report.steps[1], "expire", { planned: 500, applied: 500, confirmed: 500 });
  });

  await t.step("agrees with each server's own counters", () => {
    for (const { counters } of Object.values(report.servers)) {
      equal(counters.sessions, 2180 + 200);
      equal(counters.registrations, 2180 + 200 * 3);
    }
    equal(Object.keys(report.servers).length, 3);
  });

  await t.step("records the host's load", () => {
    const { cpuCount, saturatedSeconds, serverRunQueueWaitSeconds } = report.host;
    ok(cpuCount > 0 && serverRunQueueWaitSeconds > 0);
    ok(saturatedSeconds !== null && saturatedSeconds <= report.durationMs / 1000);
  });

  await t.step("shows progress in plain lines when not on a terminal", () => {
    match(
      run.stderr,
      /running the timeline, at [\d.]+ s, [\d,]+ of [\d,]+ clients connected, [\d,]+ stale/,
    );
    ok(!run.stderr.includes("\x1b"));
  });

  await t.step("writes a history from run to end, starting at time 0", async () => {
    const history = await run.readHistory();
    deepEqual([history[0].type, history[0].t, history.at(-1).type], ["run", 0, "end"]);
  });

  await t.step("evaluates to the same report again", async () => {
    await using evaluated = startReport();
    await evaluated.waitForExit(0);
    equal(evaluated.stdout.trim(), run.stdout.trim());
    deepEqual(run.readReport(), report);
  });

  await t.step("fails under a tighter gate", async () => {
    await using evaluated = startReport("--gate", "discovery.p99 < 1ms");
    await evaluated.waitForExit(1);
    match(evaluated.stdout, /FAIL +discovery.p99 < 1ms/);
    // Whether the storm saturates this host depends on its CPUs, but the report must be consistent.
    const { gates, reasons, host } = run.readReport();
    const { hostSaturation, value } = gates.find(({ added }) => added);
    equal(/saturated/.test(reasons[0]), hostSaturation !== undefined && value !== "never");
    ok((hostSaturation?.saturatedSeconds ?? 0) <= host.saturatedSeconds);
  });

  await t.step("evaluates to the same report from its history alone", async () => {
    for (const { name } of Deno.readDirSync(run.outputDirectory)) {
      if (name !== "history.jsonl.gz") Deno.removeSync(join(run.outputDirectory, name));
    }
    await using evaluated = startReport();
    await evaluated.waitForExit(0);
    deepEqual(run.readReport(), report);
  });

  await t.step("is not overwritten by another run", async () => {
    await using other = new CliProcess().start(["scenario", "storm", "--out", run.outputDirectory]);
    await other.waitForExit(2);
    ok(other.stderr.includes(run.outputDirectory), other.stderr);
  });
}
