import { deepEqual, equal, ok } from "node:assert/strict";
import { CliProcess, waitUntil } from "../support/cli.ts";
import { listSockets } from "../support/sockets.ts";

const TIMERS = { lease: "3s", renewEvery: "500ms", timeout: "1s", maxBackoff: "300ms" };

Deno.test("an isolated leader is replaced, and no broker or centre bypasses the proxy", async () => {
  await using run = CliProcess.startScenario({
    registry: { type: "kafka", heap: "256MB" },
    services: ["订单"],
    client: { ...TIMERS, lease: "6s", refreshEvery: "1s" },
    providers: { steady: { count: 10 }, fresh: { count: 5, autostart: false } },
    consumers: { web: { count: 4 } },
    timeline: [
      { at: "0s", do: "evict", who: "steady", count: 2 },
      { at: "2s", do: "partition", sides: ["leader", "followers"], for: "12s" },
      { at: "3s", do: "start", who: "fresh" },
    ],
    settle: "90s",
    gates: ["servers.elections >= 1", "discovery.count == 20", "dropout.count <= 8"],
  });
  await run.waitForPhase("playing");
  const listPids = () =>
    run.supervisedProcesses.filter(({ command }) => !command.startsWith("/bin/sh")).map(({ pid }) =>
      pid
    );
  equal(listPids().length, 5);
  await waitUntil("the timeline ends", () => {
    if (run.stderr.includes("settling") || run.status) return true;
    const { direct, listening } = listSockets(listPids());
    deepEqual(direct, []);
    ok(listening.every(({ isLoopback }) => isLoopback));
  }, { intervalMs: 250 });
  const { measures } = await run.waitForExit(0);
  // The old leader acknowledges no write, and the election of a new one takes seconds.
  ok(measures.discovery.p50 > 1000, `${measures.discovery.p50}`);
  ok(measures.servers.unavailable.seconds > 1);
});

Deno.test("each naive client setting leaves views stale, and the resilient setting does not", async () => {
  const createGroup = (centre, client = {}) => ({ count: 2, servers: centre, client });
  await using run = CliProcess.startScenario({
    registry: { type: "kafka", servers: 1, heap: "256MB" },
    services: ["clocks", "others"],
    client: { ...TIMERS, refreshEvery: "1s" },
    providers: {
      sequence: { count: 2, services: "clocks" },
      timestamp: { count: 2, services: "clocks", client: { version: "timestamp" } },
      orphans: { ...createGroup("centre-1"), services: "others" },
      leavers: { ...createGroup("centre-2"), services: "others" },
    },
    consumers: {
      "clock-watchers": { ...createGroup("centre-2"), services: "clocks" },
      moving: { count: 10, services: "others" },
      waiting: { count: 10, services: "others", client: { onSilence: "wait" } },
      trusting: {
        ...createGroup("centre-2", {
          onReconnect: "watch",
          onGap: "ignore",
          refreshEvery: "never",
        }),
        services: "others",
      },
    },
    timeline: [
      { at: "0s", do: "skew", who: ["sequence", "timestamp"], by: "-1h" },
      { at: "0s", do: "restart", who: ["sequence", "timestamp"], downtime: "500ms" },
      { at: "0s", do: "crash", who: "orphans" },
      { at: "0s", do: "pause", who: "centre-1" },
      { at: "0s", do: "partition", who: "trusting", for: "2500ms", heal: "reset" },
      { at: "1s", do: "stop", who: "leavers" },
    ],
    settle: "8s",
    gates: [
      ...["sequence", "timestamp"].map((providers) => ({
        check: "staleness.never == 0",
        providers,
      })),
      ...["moving", "waiting", "trusting"].map((consumers) => ({
        check: "staleness.never == 0",
        consumers,
      })),
    ],
  });
  const { gates } = await run.waitForExit(1);
  deepEqual(gates.slice(0, 5).map(({ verdict }) => verdict), [
    "pass",
    "fail",
    "pass",
    "fail",
    "fail",
  ]);
  equal((await run.readHistory("end"))[0].settled, false);
});

Deno.test("naive centres publish renewals on the bus, and keep a crashed centre's providers", async () => {
  await using run = CliProcess.startScenario({
    registry: { type: "kafka", servers: 1, heap: "256MB" },
    client: { preset: "naive", ...TIMERS },
    providers: {
      orphans: { count: 2, servers: "centre-1" },
      app: { count: 10, servers: "centre-2" },
    },
    consumers: { web: { count: 2, servers: "centre-2" } },
    timeline: [{ at: "0s", do: "crash", who: ["orphans", "centre-1"] }],
    settle: "7s",
  });
  const { measures, servers } = await run.waitForExit(1);
  equal(measures.removal.never, 4);
  // Without the renewals there would be 10 registrations, and 2 heartbeats per second.
  ok(servers["centre-2"].counters.published > 80);
});
