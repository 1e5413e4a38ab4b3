import { deepEqual, equal } from "node:assert/strict";
import { CliProcess } from "../support/cli.ts";

const ETCD_FLEET = {
  registry: { type: "etcd", servers: 1 },
  client: { lease: "2s", renewEvery: "500ms", maxBackoff: "200ms" },
  providers: { app: { count: 5 } },
  consumers: { web: { count: 2 } },
};

const listResults = ({ gates }) =>
  gates.filter(({ implicit }) => !implicit).map(({ verdict, code }) => code ?? verdict);

/** These runs mostly wait on timers, so they run concurrently. */
const CASES = {
  async "dropouts stay attributed to a partition when a delay affects their consumers"() {
    await using run = CliProcess.startScenario({
      ...ETCD_FLEET,
      timeline: [
        { at: "0s", do: "partition", who: "app", for: "5s", name: "partition" },
        { at: "500ms", do: "delay", who: "web", by: "1ms", for: "5s", name: "delay" },
      ],
      gates: [
        { check: "dropout.count == 0", step: "partition" },
        { check: "dropout.max < 100ms", step: "partition" },
        { check: "dropout.count == 0", step: "delay" },
      ],
    });
    const report = await run.waitForExit(1);
    deepEqual(listResults(report), ["fail", "fail", "pass"]);
    equal(report.gates[0].value, 10);
  },

  async "a network step affects the clients that start while it is active"() {
    await using run = CliProcess.startScenario({
      ...ETCD_FLEET,
      providers: { late: { count: 2, autostart: false } },
      timeline: [
        { at: "0s", do: "delay", who: "late", by: "1ms", name: "delay" },
        { at: "100ms", do: "start", who: "late" },
      ],
      gates: [{ check: "dropout.count == 0", step: "delay" }],
    });
    // The gate is not vacuous only if the step affected the providers.
    await run.waitForExit(0);
    const inherited = (await run.readHistory("act")).filter(({ op }) => op === "inherit");
    deepEqual(inherited.map(({ step }) => step), [0, 0]);
  },

  async "a consumer that never connects gives no evidence on bootstrap"() {
    await using run = CliProcess.startScenario({
      ...ETCD_FLEET,
      consumers: { ...ETCD_FLEET.consumers, isolated: { count: 2, autostart: false } },
      timeline: [
        { at: "0s", do: "partition", who: "isolated" },
        { at: "200ms", do: "start", who: "isolated", for: "2s" },
      ],
      gates: ["bootstrap.max < 5s", "bootstrap.never == 0"],
    });
    deepEqual(listResults(await run.waitForExit(3)), ["gate-censored", "gate-censored"]);
  },

  async "dropouts that a restart ends are still counted"() {
    await using run = CliProcess.startScenario({
      ...ETCD_FLEET,
      client: { ...ETCD_FLEET.client, preset: "naive" },
      timeline: [{ at: "0s", do: "expire", who: "app" }, { at: "4s", do: "restart", who: "app" }],
      gates: ["dropout.count == 0", "dropout.never == 0"],
    });
    const report = await run.waitForExit(1);
    deepEqual(listResults(report), ["fail", "gate-censored"]);
    equal(report.measures.dropout.count, 10);
  },

  async "a longer lease does not dilute the error rate"() {
    const runWithLease = async (lease) => {
      await using run = CliProcess.startScenario({
        ...ETCD_FLEET,
        client: { ...ETCD_FLEET.client, lease },
        timeline: [{ at: "1s", do: "crash", who: "app", for: "1s" }],
        gates: ["calls.failedShare < 5%"],
      });
      return (await run.waitForExit(1)).measures.calls;
    };
    // 1 s of the 12 s in the window.
    for (const { failed, failedShare } of await Promise.all(["6s", "20s"].map(runWithLease))) {
      deepEqual([failed, failedShare], [20, 20 / 240]);
    }
  },

  async "removals that a heal ends early give no evidence"() {
    await using run = CliProcess.startScenario({
      ...ETCD_FLEET,
      registry: { type: "zookeeper", servers: 1 },
      client: { sessionTimeout: "12s" },
      timeline: [{ at: "0s", do: "partition", who: "app", count: 2, cuts: "all", for: "2s" }],
      gates: ["removal.max < 5s"],
    });
    const { gates: [gate] } = await run.waitForExit(3);
    deepEqual([gate.code, gate.sampleCount, gate.censoredCount], ["gate-censored", 4, 4]);
  },
};

Deno.test("a pass requires evidence", async (t) => {
  const runs = Object.entries(CASES).map(([name, runCase]) => [name, runCase()]);
  await Promise.allSettled(runs.map(([, finished]) => finished));
  for (const [name, finished] of runs) await t.step(name, () => finished);
});
