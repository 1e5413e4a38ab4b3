import { deepEqual, equal, match, ok } from "node:assert/strict";
import { assertClientEvidence, assertContains, listUnpassedGates } from "../support/assertions.ts";
import { CliProcess, SMALL_SCENARIO } from "../support/cli.ts";

const TIMEOUT_MS = 4000;
const TICK_MS = 500;

Deno.test("client steps, with two workers and every watch mode", async (t) => {
  const steps = {
    stop: { do: "stop" },
    crash: { do: "crash" },
    update: { do: "update", weight: 5 },
    expire: { do: "expire" },
    evict: { do: "evict" },
    pause: { do: "pause", for: "6s" },
    partitioned: { do: "partition", for: "6s" },
    restart: { do: "restart", how: "crash", downtime: "200ms" },
    churn: { do: "churn", rate: "5/s", for: "2s" },
  };
  await using run = CliProcess.startScenario({
    registry: { type: "zookeeper", servers: 3 },
    client: { sessionTimeout: `${TIMEOUT_MS}ms` },
    workers: 2,
    providers: Object.fromEntries(Object.keys(steps).map((name) => [name, { count: 10 }])),
    consumers: Object.fromEntries(
      ["children", "persistent", "recursive"].map((
        watch,
      ) => [watch, { count: 2, client: { watch } }]),
    ),
    timeline: [
      ...Object.entries(steps).map(([name, step]) => ({ at: "1s", name, who: name, ...step })),
      {
        at: "1s",
        do: "publish",
        who: ["consumers", "expire", "pause"],
        repeat: { every: "3s", times: 2 },
      },
    ],
  });
  const report = await run.waitForExit(0);
  const measuresByStep = Object.fromEntries(
    report.steps.map(({ name, measures }) => [name, measures]),
  );
  const PAIR_COUNT = 10 * 6;

  await t.step("published values reach every watcher, also after a lost session", () => {
    const { count, cancelled, never, p50 } = report.measures.config;
    deepEqual([count + cancelled, never], [2 * 6 + 2 * 10 + 10, 0]);
    ok(p50 < TIMEOUT_MS / 2, `${p50}`);
  });

  await t.step("a stop is detected in milliseconds", () => {
    equal(measuresByStep.stop.removal.count, PAIR_COUNT);
    ok(measuresByStep.stop.removal.p50 < TIMEOUT_MS / 4, `${measuresByStep.stop.removal.p50}`);
  });

  await t.step("a crash is detected one session timeout after the last ping", () => {
    equal(measuresByStep.crash.removal.count, PAIR_COUNT);
    ok(
      measuresByStep.crash.removal.p50 > TIMEOUT_MS * 2 / 3 - 100,
      `${measuresByStep.crash.removal.p50}`,
    );
    ok(
      measuresByStep.crash.removal.p50 < TIMEOUT_MS + 3 * TICK_MS,
      `${measuresByStep.crash.removal.p50}`,
    );
    assertClientEvidence(report.steps[1], "crash", { confirmed: 10 });
  });

  await t.step(
    "an update reaches every view",
    () => equal(measuresByStep.update.update.count, PAIR_COUNT),
  );

  await t.step("an expired provider drops out and registers again", async () => {
    ok(measuresByStep.expire.dropout.count > 0);
    equal((await run.readHistory("session-lost")).filter(({ ordered }) => ordered).length, 10);
  });

  await t.step("a long pause and a long partition expire sessions without an expire step", () => {
    equal(report.measures.sessions.lost, 20);
    equal(measuresByStep.pause.removal.count, PAIR_COUNT);
    equal(measuresByStep.pause.discovery.count, PAIR_COUNT);
    equal(measuresByStep.partitioned.dropout.count, PAIR_COUNT);
  });

  await t.step("a fast restart replaces its old node, and no view changes", () => {
    equal(measuresByStep.restart.removal.cancelled, PAIR_COUNT);
    equal(measuresByStep.restart.dropout.count, 0);
  });

  await t.step(
    "the servers end with one session and one node per client, plus the publisher's session",
    () => {
      const { sessions, registrations } = report.servers["server-1"].counters;
      deepEqual([sessions, registrations], [70 + 6 + 1, 70 + 6]);
      equal(report.generator.processes, 3);
    },
  );
});

Deno.test("a provider that also consumes has one session, which a step affects as a whole", async () => {
  await using run = CliProcess.startScenario({
    ...SMALL_SCENARIO,
    services: 1,
    providers: { app: { count: 6, subscriptions: 1, payload: "1kB" } },
    consumers: {},
    timeline: [
      { at: "0s", do: "pause", who: "app", count: 2, for: "500ms" },
      { at: "3s", do: "restart", who: "app", downtime: "500ms", address: "new" },
    ],
  });
  const { measures, servers } = await run.waitForExit(0);
  equal(servers["server-1"].counters.sessions, 6);
  equal(servers["server-1"].counters.registrations, 12);
  equal(measures.bootstrap.count, 2 + 6);
  // Only the four running clients see the two paused ones. Clients that stop together see nothing.
  equal(measures.removal.count + measures.removal.cancelled, 2 * 4);
});

Deno.test("each variant has its own directory, and a control must fail", async () => {
  const scenario = {
    ...SMALL_SCENARIO,
    // A crash is detected after at least two thirds of the timeout.
    client: { sessionTimeout: "4s" },
    timeline: [{ at: "0s", do: "stop", who: "app", count: 2, name: "leave" }],
    gates: ["removal.max < 2s"],
    variants: { stopped: {}, crashed: { set: { "timeline.leave.do": "crash" }, expect: "fail" } },
  };
  await using both = CliProcess.startScenario(scenario);
  await both.waitForExit(0);
  deepEqual(
    [both.readReport("stopped").verdict, both.readReport("crashed").verdict],
    ["pass", "fail"],
  );
  equal(both.readReport("crashed").expect, "fail");
  match(both.stdout, /crashed +FAIL/);

  const loosened = ["--variant", "crashed", "--set", "gates=[removal.max < 1m]"];
  await using control = CliProcess.startScenario(scenario, loosened);
  equal((await control.waitForExit(1)).verdict, "pass");
});

Deno.test("views that never converge fail the run, and the granted session timeout is reported", async () => {
  await using run = CliProcess.startScenario({
    ...SMALL_SCENARIO,
    registry: { ...SMALL_SCENARIO.registry, config: { maxSessionTimeout: 1500 } },
    client: { sessionTimeout: "1m" },
    settle: "10s",
    timeline: [
      { at: "0s", do: "partition", who: "web", count: 1 },
      { at: "0s", do: "crash", who: "app" },
    ],
  });
  const report = await run.waitForExit(1);
  const { measures, notes } = report;
  deepEqual([measures.removal.count, measures.removal.never], [20, 5]);
  ok(measures.removal.p50 < 4000);
  deepEqual(listUnpassedGates(report), ["staleness.never == 0"]);
  equal((await run.readHistory("end"))[0].settled, false);
  assertContains(notes.join(), "1.5 s", "60 s");
  assertContains(run.stdout, "1.5 s", "60 s");
});
