import { deepEqual, equal, ok } from "node:assert/strict";
import { assertCause, listUnpassedGates } from "../support/assertions.ts";
import { CliProcess } from "../support/cli.ts";
import { listSockets } from "../support/sockets.ts";

const registry = { type: "dns", negativeTtl: "1s" };
const client = { ttl: "1s", checkEvery: "300ms", timeout: "400ms", maxBackoff: "400ms" };

function createTtlScenario(ttl) {
  return {
    registry,
    client: { ...client, ttl, attempts: 1 },
    providers: { app: { count: 5 } },
    consumers: { web: { count: 60 } },
    timeline: [{ at: "0s", do: "stop", who: "app", count: 1 }],
  };
}

const STALE_ENDPOINTS = {
  registry,
  client,
  providers: {
    stops: { count: 2 },
    checked: { count: 2 },
    unchecked: { count: 2, client: { healthCheck: false } },
  },
  consumers: {
    honours: { count: 3 },
    fixed: { count: 3, client: { cache: "500ms" } },
    unlimited: { count: 3, client: { cache: "forever" } },
  },
  timeline: [
    { at: "0s", do: "crash", who: ["checked", "unchecked"] },
    { at: "500ms", do: "stop", who: "stops" },
  ],
  settle: "6s",
  gates: [
    { check: "removal.never == 6", providers: "stops", consumers: "unlimited" },
    { check: "removal.never == 0", providers: "stops", consumers: ["honours", "fixed"] },
    { check: "removal.never == 6", providers: "unchecked", consumers: "honours" },
    { check: "removal.never == 0", providers: "checked", consumers: "honours" },
    { check: "resurrection.count == 0" },
  ],
};

const FAULTS = {
  registry,
  client,
  workers: 2,
  services: ["large", "orders", "Orders", "订单", "a.b:c", "x".repeat(200)],
  providers: {
    app: { count: 24 },
    many: { count: 60, services: "large" },
    partitioned: { count: 1, services: "orders" },
    paused: { count: 1, services: "Orders" },
    evicted: { count: 1, services: "订单" },
  },
  consumers: {
    web: { count: 4, subscriptions: 6 },
    keeps: { count: 1, services: "a.b:c" },
    empties: { count: 1, services: "a.b:c", client: { whenUnreachable: "empty" } },
  },
  timeline: [
    { at: "0s", do: "partition", who: ["keeps", "empties"], for: "4s" },
    { at: "0s", do: "partition", who: "partitioned", for: "4s" },
    { at: "0s", do: "pause", who: "paused", for: "4s" },
    { at: "0s", do: "evict", who: "evicted" },
    { at: "0s", do: "update", who: "app", weight: 5 },
    { at: "6s", do: "restart", who: "servers", how: "crash", wipe: true, downtime: "0s" },
  ],
  gates: [
    { check: "dropout.count == 0", consumers: "keeps", to: "6s" },
    { check: "dropout.count == 4", consumers: "empties", to: "6s" },
    { check: "dropout.count == 4", providers: "partitioned", to: "6s" },
    { check: "removal.count == 4", providers: "paused" },
    { check: "update.count >= 96" },
  ],
};

/** No health checks: only the providers and the server's disk keep this zone correct. */
const UNCHECKED = {
  registry,
  client: { ...client, healthCheck: false },
  providers: { app: { count: 5 } },
  consumers: { web: { count: 2 } },
  timeline: [
    { at: "0s", do: "crash", who: "app", count: 2, for: "300ms" },
    { at: "100ms", do: "stop", who: "servers", for: "1s" },
    { at: "200ms", do: "update", who: "app", weight: 5 },
    { at: "2s", do: "restart", who: "app", how: "crash", count: 2, downtime: "0s" },
    { at: "3s", do: "update", who: "app", weight: 7, for: "500ms" },
    { at: "3200ms", do: "crash", who: "app", count: 2, for: "500ms" },
    { at: "4s", do: "restart", who: "servers", how: "crash", downtime: "0s" },
  ],
};

function getCounters(report) {
  return report.servers["server-1"].counters;
}

Deno.test("DNS caches", async (t) => {
  await using short = CliProcess.startScenario(createTtlScenario("1s"));
  await using long = CliProcess.startScenario(createTtlScenario("3s"));
  await using staleRun = CliProcess.startScenario(STALE_ENDPOINTS);

  await t.step("removal follows the TTL", async () => {
    const [a, b] = [(await short.waitForExit(0)).measures, (await long.waitForExit(0)).measures];
    deepEqual([a.removal.count, b.removal.count], [60, 60]);
    ok(a.removal.p90 > 500 && b.removal.p90 > 2000, `${a.removal.p90} and ${b.removal.p90}`);
    ok(a.removal.p90 < b.removal.p90 - 1000, `${a.removal.p90} against ${b.removal.p90}`);
  });

  await t.step(
    "a small answer stays on UDP",
    () => equal(getCounters(long.readReport()).truncated, 0),
  );

  await t.step(
    "an unlimited cache removes nothing, and only the health checker removes a crashed provider",
    async () => {
      deepEqual(listUnpassedGates(await staleRun.waitForExit(1)), ["staleness.never == 0"]);
    },
  );

  await t.step(
    "the health checker is not notified of a crash: three checks must fail first",
    async () => {
      const [down] = await staleRun.readHistory("down");
      const crashed = (await staleRun.readHistory("up")).filter(({ group }) => group === "checked");
      const first = (await staleRun.readHistory("view"))
        .find(({ remove }) => crashed.some(({ id }) => remove.includes(id)));
      ok(first.t - down.t > 850, `${first.t - down.t} ms`);
    },
  );
});

Deno.test("DNS under faults", async (t) => {
  await using faults = CliProcess.startScenario(FAULTS);
  await using unchecked = CliProcess.startScenario(UNCHECKED);
  await faults.waitForPhase("playing");

  await t.step({
    name: "the server listens on loopback only",
    ignore: Deno.build.os !== "linux",
    fn() {
      const named = faults.supervisedProcesses.filter(({ command }) => /^\S*named /.test(command));
      const { listening } = listSockets(named.map(({ pid }) => pid));
      const addresses = new Map(listening.map(({ local, isLoopback }) => [local, isLoopback]));
      deepEqual([...addresses.values()], [true, true]);
    },
  });

  await t.step(
    "the health checker restores the records after a partition, a pause, an evict and a wipe",
    async () => {
      const report = await faults.waitForExit(0);
      equal(getCounters(report).registrations, 87);
      const { flows, datagrams } = report.steps[0].evidence.links;
      equal(flows, 2);
      ok(datagrams > 0);
    },
  );

  await t.step("a large answer is truncated, and fetched over TCP", () => {
    const { truncated, tcpQueries } = getCounters(faults.readReport());
    ok(truncated > 0 && tcpQueries >= truncated - 10, `${truncated} and ${tcpQueries}`);
  });

  await t.step("the zone survives restarts, and providers delete their older records", async () => {
    const report = await unchecked.waitForExit(0);
    equal(getCounters(report).registrations, 5);
    equal(report.measures.dropout.count, 0);
  });
});

Deno.test("a service that exceeds the maximum DNS response size makes the run invalid", async () => {
  await using run = CliProcess.startScenario({
    registry,
    client: { checkFailures: 100 },
    providers: { app: { count: 700 } },
    timeline: [{ at: "0s", do: "restart", who: "app", how: "crash", address: "new" }],
  });
  const { causes } = await run.waitForExit(3);
  assertCause(causes[0], "registry-limit-exceeded", "service-1", "64 kB");
});
