import { deepEqual, equal, ok } from "node:assert/strict";
import { listUnpassedGates } from "../support/assertions.ts";
import { CliProcess } from "../support/cli.ts";

const ZOOKEEPER_CLIENT = { sessionTimeout: "2s", giveUp: "never" };

/** With these settings, a session expires between 1 s and 5 s after its last renewal. */
const REGISTRIES = {
  zookeeper: { registry: { type: "zookeeper", servers: 3 }, client: ZOOKEEPER_CLIENT },
  etcd: { registry: { type: "etcd", servers: 3 }, client: { lease: "2s", renewEvery: "500ms" } },
  kafka: {
    registry: { type: "kafka", servers: 1, centres: 2, heap: "256MB" },
    client: { lease: "2s", renewEvery: "500ms" },
  },
  eureka: {
    registry: { type: "eureka", servers: 1 },
    client: { heartbeat: "1s", lease: "2s", fetchEvery: "1s" },
  },
};

for (const [type, setup] of Object.entries(REGISTRIES)) {
  Deno.test(`${type}: a lost session counts once, detected by its client or not, and none after a crash`, async () => {
    const groups = ["restarted", "stopped", "paused", "resumed", "crashed", "steady"];
    await using run = CliProcess.startScenario({
      ...setup,
      providers: Object.fromEntries(groups.map((name) => [name, { count: 2 }])),
      consumers: { web: { count: 1 } },
      timeline: [
        { at: "0s", do: "partition", who: ["restarted", "stopped"], for: "8s" },
        { at: "0s", do: "pause", who: "paused" },
        { at: "0s", do: "pause", who: "resumed", for: "7s" },
        { at: "0s", do: "crash", who: "crashed" },
        { at: "7s", do: "restart", who: "restarted", how: "crash", downtime: "1500ms" },
        { at: "7s", do: "stop", who: "stopped" },
      ],
      gates: ["sessions.lost == 0", { check: "sessions.lost == 8", from: "1s", to: "7s" }],
    });
    const report = await run.waitForExit(1);
    equal(report.measures.sessions.lost, 8);
    deepEqual(listUnpassedGates(report), ["sessions.lost == 0"]);
    const groupById = new Map((await run.readHistory("up")).map(({ id, group }) => [id, group]));
    const affectedGroups = (await run.readHistory("session-lost")).map(({ client }) =>
      groupById.get(client)
    );
    deepEqual(new Set(affectedGroups), new Set(groups.slice(0, 4)));
  });
}

Deno.test("an overdue session that survives an outage, or that expire ends, is not lost", async () => {
  await using run = CliProcess.startScenario({
    // A starting server can leave a connection unanswered. With only one server, the client would
    // wait for a whole session timeout, and lose the session.
    registry: { type: "zookeeper", servers: 3 },
    providers: { app: { count: 3 }, expired: { count: 2 } },
    consumers: { web: { count: 1 } },
    timeline: [
      { at: "0s", do: "expire", who: "expired" },
      { at: "2s", do: "crash", who: "servers", for: "3s" },
      { at: "4500ms", do: "crash", who: "expired" },
    ],
    client: { ...ZOOKEEPER_CLIENT, sessionTimeout: "3s", maxBackoff: "200ms" },
    gates: ["sessions.lost == 0"],
  });
  await run.waitForExit(0);
  deepEqual((await run.readHistory("session-lost")).map(({ ordered }) => ordered), [true, true]);
});

Deno.test("a session that a wipe removed is lost, even if its client crashes before it is overdue", async () => {
  await using run = CliProcess.startScenario({
    registry: { type: "zookeeper", servers: 1 },
    client: { sessionTimeout: "15s", giveUp: "never" },
    providers: { app: { count: 3 } },
    consumers: { web: { count: 1, client: { sessionTimeout: "2s", giveUp: "silent" } } },
    timeline: [
      { at: "0s", do: "pause", who: "app" },
      { at: "0s", do: "restart", who: "servers", how: "crash", wipe: true, downtime: "0s" },
      { at: "9s", do: "crash", who: "app" },
    ],
  });
  await run.waitForExit(0);
  const providerIds = new Set((await run.readHistory("up")).map(({ id }) => id));
  const losses = (await run.readHistory("session-lost")).filter(({ client }) =>
    providerIds.has(client)
  );
  equal(losses.length, 3);
  ok(losses.every(({ t, lostAt }) => lostAt < t));
});

Deno.test("a real client's session is lost once, whether or not the client reports it", async () => {
  await using run = CliProcess.startScenario({
    registry: { type: "zookeeper", servers: 1 },
    client: { adapter: "node-zookeeper", sessionTimeout: "2s" },
    providers: { crashed: { count: 1 }, healed: { count: 1 }, stopped: { count: 1 } },
    consumers: { web: { count: 1 } },
    timeline: [
      { at: "0s", do: "partition", who: ["crashed", "healed"], for: "5s" },
      { at: "1s", do: "stop", who: "stopped" },
      { at: "4s", do: "crash", who: "crashed" },
    ],
    gates: ["sessions.lost == 2"],
  });
  await run.waitForExit(0);
});

Deno.test("kafka: an evicted lease is lost only if its renewals stop", async () => {
  await using run = CliProcess.startScenario({
    ...REGISTRIES.kafka,
    providers: { isolated: { count: 2 }, connected: { count: 1 } },
    consumers: { web: { count: 1 } },
    timeline: [
      { at: "0s", do: "partition", who: "isolated", for: "3500ms" },
      { at: "200ms", do: "evict", who: ["isolated", "connected"] },
    ],
    gates: ["sessions.lost == 2"],
  });
  await run.waitForExit(0);
});
