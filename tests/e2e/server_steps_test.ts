import { deepEqual, equal, match, ok } from "node:assert/strict";
import { join } from "node:path";
import { assertCause, listUnpassedGates } from "../support/assertions.ts";
import { CliProcess, SMALL_SCENARIO, waitUntil } from "../support/cli.ts";
import { listSockets } from "../support/sockets.ts";

const THREE_SERVERS = {
  ...SMALL_SCENARIO,
  registry: { type: "zookeeper", servers: 3 },
  client: { sessionTimeout: "4s" },
};
const LINUX_ONLY = { ignore: Deno.build.os !== "linux" };

/** The `act` records of the operations on servers, for the step at `stepIndex`. */
async function readServerActions(run, stepIndex) {
  return (await run.readHistory("act")).filter(({ step, servers }) =>
    step === stepIndex && servers
  );
}

/**
 * The last role that was recorded for the first server of an `act` record, before that record. Roles
 * are sampled once a second, and warm-up can be shorter, so the step must be at 3 s or later.
 */
async function readRoleBefore(run, { t, servers: [name] }) {
  const samples = await run.readHistory("server");
  return samples.findLast((sample) => sample.server === name && sample.t <= t).role;
}

Deno.test(
  "a partitioned leader is replaced and rejoins, and no connection bypasses the proxy",
  LINUX_ONLY,
  async () => {
    await using run = CliProcess.startScenario({
      ...THREE_SERVERS,
      timeline: [
        { at: "3s", do: "partition", who: "leader", for: "6s" },
        { at: "3s", do: "churn", who: "app", rate: "2/s", for: "7s" },
      ],
      gates: [{ check: "servers.elections >= 1", to: "9s" }, "servers.unavailable.seconds > 1.5"],
    });
    await run.waitForPhase("playing");
    const pids = run.servers.map(({ pid }) => pid);
    let sampleCount = 0;
    await waitUntil("the run ends", () => {
      if (run.status) return true;
      const { direct, connected, listening } = listSockets(pids);
      deepEqual(direct, []);
      ok(listening.every(({ isLoopback }) => isLoopback));
      if (connected.length > 0) sampleCount++;
    }, { intervalMs: 250 });
    ok(sampleCount > 10);

    const { servers } = await run.waitForExit(0);
    const [partition] = await readServerActions(run, 0);
    const [isolatedServer] = partition.servers;
    equal(await readRoleBefore(run, partition), "leader");
    const elections = await run.readHistory("election");
    ok(elections.at(-1).server !== isolatedServer && elections.at(-1).term > elections[0].term);
    equal(servers[isolatedServer].role, "follower");
    for (const counter of ["sessions", "watches", "cpuSeconds", "memoryBytes", "linkBytes"]) {
      ok(Object.values(servers).some(({ counters }) => counters[counter] > 0), counter);
    }
  },
);

Deno.test("without a network step on a server, servers connect directly", LINUX_ONLY, async () => {
  await using run = CliProcess.startScenario(THREE_SERVERS);
  await run.waitForPhase("playing");
  ok(listSockets(run.servers.map(({ pid }) => pid)).direct.length > 0);
});

Deno.test("sessions survive a paused follower, a stopped leader and a rolling restart", async () => {
  await using run = CliProcess.startScenario({
    ...THREE_SERVERS,
    client: { sessionTimeout: "10s" },
    timeline: [
      { at: "3s", do: "pause", who: "follower", for: "1s" },
      { at: "5s", do: "stop", who: "leader", for: "1s" },
      { at: "11s", do: "restart", who: "servers", batch: 1, every: "5s", how: "crash" },
    ],
    gates: ["sessions.lost == 0", "dropout.count == 0", "servers.elections >= 2"],
  });
  const { steps } = await run.waitForExit(0);
  // A pause is applied only if the server then fails a probe, and a start only if it responds.
  deepEqual(steps.map(({ applied }) => applied), [true, true, true]);
  const [[pause], [stop]] = [await readServerActions(run, 0), await readServerActions(run, 1)];
  deepEqual([pause.op, await readRoleBefore(run, pause)], ["pause", "follower"]);
  deepEqual([stop.op, await readRoleBefore(run, stop)], ["stop", "leader"]);
  const starts = (await readServerActions(run, 2)).filter(({ op }) => op === "start");
  deepEqual(starts.flatMap(({ servers }) => servers).sort(), ["server-1", "server-2", "server-3"]);
});

Deno.test("the fleet registers again on servers that lost all their data", async () => {
  await using run = CliProcess.startScenario({
    ...THREE_SERVERS,
    timeline: [{ at: "0s", do: "restart", who: "servers", how: "crash", wipe: true }],
  });
  const { measures, servers, steps } = await run.waitForExit(0);
  equal(steps[0].applied, true);
  equal(measures.sessions.lost, 14);
  equal(servers["server-1"].counters.registrations, 14);
});

Deno.test("a run does not settle on cached lists while its servers are still recovering", async () => {
  await using run = CliProcess.startScenario({
    ...THREE_SERVERS,
    client: { sessionTimeout: "2s" },
    // After the reset, the servers' next votes are more than one horizon away.
    timeline: [{
      at: "0s",
      do: "partition",
      sides: ["server-1", "server-2", "server-3"],
      heal: "reset",
      for: "10s",
    }],
    settle: "1m",
  });
  const { servers, horizonMs } = await run.waitForExit(0);
  deepEqual(Object.values(servers).map(({ role }) => role).sort(), [
    "follower",
    "follower",
    "leader",
  ]);
  const [[end], recovery] = [
    await run.readHistory("end"),
    (await run.readHistory("available")).at(-1),
  ];
  ok(end.t - recovery.t > horizonMs - 1);
});

Deno.test("a run ends although its servers stay down, and a superseded heal does not start them", async () => {
  await using run = CliProcess.startScenario({
    ...SMALL_SCENARIO,
    timeline: [
      { at: "0s", do: "crash", who: "server-1", for: "9s" },
      { at: "200ms", do: "start", who: "server-1" },
      { at: "8s", do: "crash", who: "server-1" },
    ],
    client: { sessionTimeout: "4s" },
  });
  const { role, serving } = (await run.waitForExit(0)).servers["server-1"];
  deepEqual([role, serving], ["down", false]);
  match(run.stdout, /\b0 of 1\b/);
});

Deno.test("a server that runs out of memory fails the run with its log", async () => {
  await using run = CliProcess.startScenario({
    ...SMALL_SCENARIO,
    registry: { ...SMALL_SCENARIO.registry, heap: "32MB" },
    providers: {
      ...SMALL_SCENARIO.providers,
      large: { count: 200, payload: "400kB", autostart: false },
    },
    timeline: [{ at: "0s", do: "start", who: "large", over: "2s" }],
    settle: "10s",
  });
  const report = await run.waitForExit(1);
  equal(report.measures.servers.deaths, 1);
  ok(listUnpassedGates(report).includes("servers.deaths == 0"));
  const crash = report.causes.find(({ server }) => server === "server-1");
  assertCause(crash, "server-crashed", "OutOfMemoryError");
});

Deno.test("five servers of the oldest supported release work through the proxy", async () => {
  await using run = CliProcess.startScenario({
    ...SMALL_SCENARIO,
    registry: { type: "zookeeper", servers: 5, version: "3.6.4", heap: "128MB" },
    client: { sessionTimeout: "4s", watch: "recursive" },
    timeline: [
      { at: "0s", do: "partition", who: "follower", count: 2, direction: "inbound", for: "3s" },
      { at: "0s", do: "churn", who: "app", rate: "2/s", for: "3s" },
    ],
    gates: ["servers.unavailable.seconds == 0", "discovery.count > 0"],
  });
  equal(Object.keys((await run.waitForExit(0)).servers).length, 5);
  match(
    Deno.readTextFileSync(join(run.outputDirectory, "server-5.log")),
    /zookeeper.version=3\.6\.4/,
  );
});
