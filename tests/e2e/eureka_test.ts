import { deepEqual, equal, ok } from "node:assert/strict";
import { CliProcess } from "../support/cli.ts";
import { listSockets } from "../support/sockets.ts";

const EVERY_FAULT = {
  registry: { type: "eureka", servers: 3 },
  services: ["orders", "Orders", "订单"],
  providers: {
    app: { count: 24, subscriptions: 1, payload: "1kB" },
    skewed: { count: 3 },
    steady: { count: 6, servers: "server-1" },
  },
  consumers: {
    web: { count: 6, subscriptions: 3 },
    pinned: { count: 2, subscriptions: 3, servers: "server-3" },
  },
  timeline: [
    { at: "0s", do: "evict", who: "app", count: 3 },
    { at: "0s", do: "skew", who: "skewed", by: "-5m" },
    // Longer than the delta retention. The changes during it are swaps, which the hash misses.
    { at: "0s", do: "partition", who: "web", count: 3, for: "9s", heal: "reset" },
    { at: "1s", do: "restart", who: "app", count: 3, address: "new", downtime: "0s" },
    { at: "1s", do: "restart", who: "skewed", how: "crash" },
    { at: "1500ms", do: "update", who: "providers", weight: 5 },
    { at: "2s", do: "restart", who: "server-3", how: "crash", wipe: true },
    { at: "3s", do: "pause", who: "app", count: 3, for: "8s" },
    { at: "4s", do: "restart", who: "app", count: 3, how: "crash", address: "new" },
    { at: "8s", do: "partition", sides: ["server-1", "server-2"], for: "3s" },
    { at: "9s", do: "update", who: "app", weight: 9 },
    { at: "12s", do: "pause", who: "server-2", for: "3s" },
  ],
};

Deno.test("Eureka, under every kind of fault", async (t) => {
  // If Spring inherited this variable, no server would start.
  const env = { SPRING_MAIN_WEBAPPLICATIONTYPE: "none" };
  await using run = CliProcess.startScenario(EVERY_FAULT, [], env);
  await run.waitForPhase("playing");

  await t.step({
    name: "listens on loopback only, and its peers connect only through the proxy",
    ignore: Deno.build.os !== "linux",
    fn() {
      const { listening, direct } = listSockets(run.servers.map(({ pid }) => pid));
      deepEqual(listening.map(({ isLoopback }) => isLoopback), [true, true, true]);
      deepEqual(direct, []);
    },
  });

  const { measures, servers } = await run.waitForExit(0);

  await t.step("every view converges, and each server counts every registration", () => {
    equal(measures.staleness.never, 0);
    ok(measures.removal.count > 0 && measures.update.count > 0 && measures.sessions.lost >= 3);
    deepEqual(Object.values(servers).map(({ counters }) => counters.registrations), [33, 33, 33]);
  });

  await t.step("a restarted server copies the registry from its peers", async () => {
    const log = await Deno.readTextFile(`${run.outputDirectory}/server-3.log`);
    const [, copiedCount] = [...log.matchAll(/Got (\d+) instances from neighboring/g)].at(-1);
    ok(copiedCount > 20, `${copiedCount} copied`);
  });
});
