import { deepEqual, equal, ok } from "node:assert/strict";
import {
  assertClientEvidence,
  assertContains,
  listCauseCodes,
  listUnpassedGates,
} from "../support/assertions.ts";
import { CliProcess } from "../support/cli.ts";

const ADAPTERS = ["node-zookeeper", "curator", "dubbo"];
const mapAdapters = (entry) => Object.fromEntries(ADAPTERS.map(entry));

Deno.test("the ZooKeeper adapters support every step, and stay behind the proxy after an expiry", async () => {
  const providers = ADAPTERS.map((adapter) => `${adapter}-app`);
  const consumers = ADAPTERS.map((adapter) => `${adapter}-web`);
  const createRealGroups = (suffix, keys) =>
    mapAdapters((
      adapter,
    ) => [`${adapter}-${suffix}`, { ...keys, services: adapter, client: { adapter } }]);
  const createSimulatedGroups = (suffix) =>
    mapAdapters((adapter) => {
      const preset = adapter === "node-zookeeper" ? "one-shot" : adapter;
      return [`${adapter}-${suffix}`, { count: 1, services: adapter, client: { preset } }];
    });
  const nodeGroup = { count: 1, services: "node-zookeeper" };
  await using run = CliProcess.startScenario({
    registry: { type: "zookeeper", servers: 3 },
    services: ADAPTERS,
    client: { sessionTimeout: "3s", backoff: "100ms" },
    providers: {
      ...createRealGroups("app", { count: 2, payload: "300B" }),
      ...createRealGroups("late", { count: 1, autostart: false }),
      ...createSimulatedGroups("peer"),
      sleeper: { ...nodeGroup, client: { adapter: "node-zookeeper" } },
    },
    consumers: { ...createRealGroups("web", { count: 1 }), ...createSimulatedGroups("watcher") },
    warmup: "3m",
    timeline: [
      { at: "0s", do: "update", who: providers, metadata: { version: 2 } },
      { at: "0s", do: "pause", who: "sleeper", for: "5s", name: "pause" },
      { at: "1s", do: "evict", who: providers },
      { at: "2s", do: "expire", who: [...providers, ...consumers] },
      { at: "7s", do: "partition", who: consumers, for: "4s" },
      { at: "7s", do: "start", who: ADAPTERS.map((adapter) => `${adapter}-late`), name: "late" },
      { at: "7s", do: "crash", who: providers, count: 3, name: "crash" },
      { at: "7s", do: "stop", who: providers, name: "stop" },
    ],
    gates: [
      // A client that bypassed the proxy would see the late provider during the partition.
      { check: "discovery.p50 >= 4s", step: "late", consumers, per: "consumer" },
      { check: "discovery.max < 3s", step: "late", consumers: "node-zookeeper-watcher" },
      { check: "removal.p50 > 1s", step: "pause", consumers: "node-zookeeper-watcher" },
      { check: "update.count >= 1", per: "consumer" },
    ],
  });
  const { steps, notes, measures } = await run.waitForExit(0);
  assertClientEvidence(steps[2], "evict", { planned: 6, applied: 6 });
  assertClientEvidence(steps[3], "expire", { planned: 9, applied: 9, confirmed: 9 });
  assertClientEvidence(steps[6], "crash", { planned: 3, applied: 3, confirmed: 3 });
  assertClientEvidence(steps[7], "stop", { planned: 3, applied: 3, confirmed: 3 });
  assertContains(notes.find((note) => note.includes("curator-web")), "Curator 5.9.0", "6.7 s");
  equal(measures.foreign.count, 0);
  ok(measures.sessions.lost >= 3);
});

Deno.test("Netflix's client and simulated clients discover each other, and sessions.lost is unknown", async () => {
  await using run = CliProcess.startScenario({
    registry: { type: "eureka", servers: 1 },
    services: ["Orders"],
    client: { heartbeat: "1s", lease: "3s", fetchEvery: "1s", timeout: "1s" },
    providers: {
      real: { count: 3, subscriptions: 1, client: { adapter: "eureka-java" } },
      simulated: {
        count: 1,
        subscriptions: 1,
        client: { preset: "spring-cloud", maxBackoff: "10s" },
      },
    },
    warmup: "3m",
    timeline: [
      { at: "0s", do: "crash", who: "real", count: 1 },
      { at: "0s", do: "stop", who: "real", count: 1 },
      { at: "0s", do: "update", who: "providers", weight: 5 },
      // By then the update has reached every view.
      { at: "7s", do: "evict", who: "real" },
    ],
    gates: ["sessions.lost == 0", "update.count == 4", "removal.count == 4", "staleness.max < 15s"],
  });
  const report = await run.waitForExit(3);
  deepEqual(listCauseCodes(report), ["gate-metric-unknown"]);
  deepEqual(listUnpassedGates(report), ["sessions.lost == 0"]);
  assertClientEvidence(report.steps[3], "evict", { planned: 1, applied: 1 });
});
