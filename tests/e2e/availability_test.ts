import { deepEqual, equal, ok } from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { CliProcess, waitUntil } from "../support/cli.ts";

const FLEET = { providers: { app: { count: 4 } }, consumers: { web: { count: 2 } } };
const ETCD_CLIENT = { lease: "2s", renewEvery: "500ms", timeout: "1s", maxBackoff: "300ms" };
const DNS_CLIENT = { ttl: "1s", checkEvery: "300ms", timeout: "200ms", maxBackoff: "300ms" };
const NO_OUTAGE = "servers.unavailable.seconds == 0";

const SINGLE_SERVERS = {
  zookeeper: { sessionTimeout: "3s" },
  etcd: ETCD_CLIENT,
  dns: DNS_CLIENT,
};

for (const [type, client] of Object.entries(SINGLE_SERVERS)) {
  Deno.test(`pauses of a ${type} server are measured to the millisecond, without a gate`, async () => {
    await using run = CliProcess.startScenario({
      ...FLEET,
      registry: { type, servers: 1 },
      client,
      timeline: [
        {
          at: "0s",
          do: "pause",
          who: "servers",
          for: "30ms",
          repeat: { every: "100ms", times: 3 },
        },
        { at: "1s", do: "pause", who: "servers", for: "407ms" },
      ],
    });
    equal((await run.waitForExit(0)).measures.servers.unavailable.seconds, 0.497);
  });
}

Deno.test("only the time in which faults together remove the quorum is an outage", async () => {
  await using run = CliProcess.startScenario({
    ...FLEET,
    registry: { type: "zookeeper", servers: 3, config: { syncLimit: 20 } },
    client: { sessionTimeout: "3s" },
    timeline: [
      { at: "0s", do: "pause", who: "follower", for: "300ms" },
      { at: "1s", do: "pause", who: "followers", for: "150ms" },
      { at: "2s", do: "partition", who: "leader", direction: "outbound", for: "250ms" },
      { at: "3s", do: "partition", who: "servers", for: "1100ms" },
    ],
  });
  equal((await run.waitForExit(0)).measures.servers.unavailable.seconds, 0.4);
});

Deno.test("the bus is unavailable without centres, and while an in-sync replica is paused", async () => {
  await using run = CliProcess.startScenario({
    ...FLEET,
    registry: { type: "kafka", servers: 3, centres: 1, heap: "256MB" },
    client: { lease: "4s", renewEvery: "1s" },
    timeline: [
      { at: "0s", do: "pause", who: "centres", for: "200ms" },
      { at: "1s", do: "pause", who: "follower", for: "800ms" },
      { at: "1200ms", do: "update", who: "app", weight: 3 },
    ],
    // The updates commit only once the follower has resumed.
    gates: ["update.p50 > 500ms", "servers.unavailable.seconds == 1"],
  });
  await run.waitForExit(0);
});

Deno.test("a probe refused by maxClientCnxns is no outage, and a finding names the limit", async () => {
  await using run = CliProcess.startScenario({
    registry: { type: "zookeeper", servers: 1, config: { maxClientCnxns: 8 } },
    client: { sessionTimeout: "2s" },
    providers: { app: { count: 4 }, extra: { count: 8, autostart: false } },
    consumers: { web: { count: 1 } },
    timeline: [
      { at: "0s", do: "start", who: "extra" },
      { at: "2500ms", do: "update", who: "app", weight: 3 },
      { at: "3s", do: "stop", who: "extra" },
    ],
    gates: [NO_OUTAGE, "update.count == 4"],
  });
  const { findings } = await run.waitForExit(0);
  equal((await run.readHistory("connection-limit"))[0].setting, "maxClientCnxns");
  ok(findings.some(({ text }) => text.includes("maxClientCnxns")));
});

Deno.test("an etcd cluster with a NOSPACE alarm is unavailable", async () => {
  await using run = CliProcess.startScenario({
    registry: { type: "etcd", servers: 1, config: { "quota-backend-bytes": 500_000 } },
    client: ETCD_CLIENT,
    providers: { app: { count: 2 }, large: { count: 10, payload: "100kB", autostart: false } },
    consumers: { web: { count: 1 } },
    timeline: [{ at: "0s", do: "start", who: "large", over: "1500ms" }],
    settle: "6s",
    gates: [NO_OUTAGE],
  });
  const { gates } = await run.waitForExit(1);
  equal(gates.find(({ check }) => check === NO_OUTAGE).verdict, "fail");
  deepEqual((await run.readHistory("unavailable")).at(-1).reason, "alarm:NOSPACE");
});

Deno.test("a BIND server that cannot write its journal is unavailable", async () => {
  await using run = CliProcess.startScenario({
    ...FLEET,
    registry: { type: "dns" },
    client: DNS_CLIENT,
    timeline: [{ at: "4s", do: "update", who: "app", weight: 3 }],
    settle: "5s",
    gates: [NO_OUTAGE],
  });
  await run.waitForPhase("playing");
  const journal = readdirSync(run.tempDirectory, { recursive: true }).find((path) =>
    path.endsWith(".jnl")
  );
  Deno.removeSync(join(run.tempDirectory, journal));
  Deno.mkdirSync(join(run.tempDirectory, journal));
  const { gates } = await run.waitForExit(1);
  equal(gates.find(({ check }) => check === NO_OUTAGE).verdict, "fail");
  ok((await run.readHistory("unavailable")).at(-1).reason);
});

Deno.test("an uninjected stall counts from the first unanswered probe", async () => {
  await using run = CliProcess.startScenario({
    ...FLEET,
    registry: { type: "zookeeper", servers: 1 },
    client: { sessionTimeout: "2s" },
    timeline: [{ at: "6s", do: "update", who: "app", weight: 3 }],
    gates: [NO_OUTAGE],
  });
  await run.waitForPhase("playing");
  const [{ pid }] = run.servers;
  Deno.kill(pid, "SIGSTOP");
  const resumeAt = performance.now() + 5000;
  await waitUntil("the stall has lasted 5 s", () => performance.now() > resumeAt);
  Deno.kill(pid, "SIGCONT");
  const { measures } = await run.waitForExit(1);
  const { t, since } = (await run.readHistory("unavailable")).at(-1);
  ok(t - since > 1900, `detected at ${t}, since ${since}`);
  ok(measures.servers.unavailable.seconds > 3.5);
});

Deno.test("the DNS checker deletes a record after exactly checkFailures missed checks", async () => {
  await using run = CliProcess.startScenario({
    ...FLEET,
    registry: { type: "dns" },
    client: { ...DNS_CLIENT, checkEvery: "500ms", checkFailures: 1, cache: "100ms" },
    // Each partition drops exactly one check.
    timeline: [
      {
        at: "0s",
        do: "partition",
        who: "app",
        for: "500ms",
        repeat: { every: "2100ms", times: 2 },
      },
    ],
    gates: ["dropout.count >= 8"],
  });
  equal((await run.waitForExit(0)).measures.dropout.never, 0);
});

Deno.test("ZooKeeper's weights determine which servers form a quorum", async () => {
  await using run = CliProcess.startScenario({
    registry: {
      type: "zookeeper",
      servers: 3,
      config: { syncLimit: 20, "group.1": "1:2:3", "weight.3": 3 },
    },
    client: { sessionTimeout: "2s" },
    providers: { app: { count: 1, servers: ["server-3"] }, paused: { count: 1 } },
    consumers: { web: { count: 1, servers: ["server-3"] } },
    timeline: [
      { at: "0s", do: "pause", who: "server-3", for: "300ms" },
      { at: "500ms", do: "pause", who: "paused" },
      { at: "500ms", do: "pause", who: ["server-1", "server-2"], for: "4500ms" },
      { at: "1s", do: "update", who: "app", weight: 3 },
    ],
    gates: [
      "servers.unavailable.seconds == 0.3",
      "update.max < 3s",
      { check: "sessions.lost == 1", from: "0s", to: "4900ms" },
    ],
  });
  await run.waitForExit(0);
});

Deno.test("a reset of ZooKeeper's quorum links is one outage, from its due time", async () => {
  const sides = ["leader", "followers"];
  await using run = CliProcess.startScenario({
    ...FLEET,
    registry: { type: "zookeeper", servers: 3 },
    client: { sessionTimeout: "3s" },
    timeline: [
      { at: "0s", do: "reset", sides },
      { at: "9s", do: "partition", sides, for: "100ms", heal: "reset" },
    ],
  });
  await run.waitForExit(0);
  const [begin] = await run.readHistory("begin");
  const offsets = (await run.readHistory("unavailable")).map(({ t }) => Math.round(t - begin.t));
  deepEqual(offsets.filter((offset) => offset >= 0), [0, 9000]);
});
