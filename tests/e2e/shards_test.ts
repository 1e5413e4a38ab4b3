import { deepEqual, equal, match, ok } from "node:assert/strict";
import { join } from "node:path";
import { mapValues } from "../../src/common/collections.ts";
import { PortBlock } from "../../src/process/ports.ts";
import { assertCause } from "../support/assertions.ts";
import { CliProcess } from "../support/cli.ts";
import { killRun } from "../support/existing_cluster.ts";
import { dumpNodes, startExistingZookeeper } from "../support/existing_zookeeper.ts";

const TOKEN = { ROLLCALL_SHARD_TOKEN: crypto.randomUUID() };

Deno.test("shards, and a search, on an existing cluster", async (t) => {
  await using cluster = await startExistingZookeeper({
    config: { tickTime: 250, maxClientCnxns: 0, "4lw.commands.whitelist": "*" },
  });
  using ports = new PortBlock();
  const before = await dumpNodes(cluster.owner);
  const scenario = {
    registry: { type: "zookeeper", connect: [`127.0.0.1:${cluster.ports.plain}`] },
    services: 3,
    client: { sessionTimeout: "2s", maxBackoff: "200ms" },
    providers: { app: { count: 21 }, late: { count: 10, autostart: false, subscriptions: 1 } },
    consumers: { web: { count: 9, subscriptions: 2 } },
    timeline: [
      { at: "0s", do: "start", who: "late" },
      // By then each late provider has its first view, so the number of removals is fixed.
      { at: "4s", do: "stop", who: "app", count: 6 },
      { at: "4s", do: "partition", who: "web", for: "300ms" },
    ],
    maxLag: "10s",
  };
  const createShardStarter = (count, shardScenario = scenario) => {
    const coordinatorAddress = `127.0.0.1:${ports.next()}`;
    // Shards wait for each other, so they start without admission.
    return (index, args = [], env = TOKEN) => {
      const shard = new CliProcess();
      const shardArgs = ["--shard", `${index}/${count}`, "--meet", coordinatorAddress];
      return shard.start([...shard.prepareScenario(shardScenario), ...shardArgs, ...args], env);
    };
  };

  await t.step(
    "four shards give the same sample and session counts as an unsharded run",
    async () => {
      await using unshardedRun = CliProcess.startScenario(scenario);
      const unsharded = await unshardedRun.waitForExit(0);
      await using stack = new AsyncDisposableStack();
      const start = createShardStarter(4);
      const [first, ...others] = [1, 2, 3, 4].map((index) => stack.use(start(index)));
      const sharded = await first.waitForExit(0);
      for (const other of others) equal(await other.waitForExit(0), undefined);

      const getCounts = ({ measures: { discovery, removal, bootstrap }, servers }) => ({
        ...mapValues({ discovery, removal, bootstrap }, ({ count }) => count),
        sessions: servers["server-1"].counters.sessions,
      });
      deepEqual(getCounts(sharded), getCounts(unsharded));
      ok(unsharded.measures.discovery.count > 0 && unsharded.measures.removal.count > 0);
      // The fixture holds one more session.
      equal(getCounts(sharded).sessions, 21 + 10 + 9 - 6 + 1);
      deepEqual([unsharded.generator.processes, sharded.generator.processes], [2, 5]);
      const clocks = await first.readHistory("clock");
      deepEqual(clocks.map(({ shard }) => shard).sort(), [2, 2, 3, 3, 4, 4]);
      ok(clocks.every(({ offsetMs, uncertaintyMs }) => Math.abs(offsetMs) < uncertaintyMs + 5));
      deepEqual(await dumpNodes(cluster.owner), before);
    },
  );

  await t.step("a shard with a different token is rejected, and the run is invalid", async () => {
    const start = createShardStarter(2);
    await using first = start(1, ["--meet-within", "10"]);
    await using unauthorized = start(2, [], { ROLLCALL_SHARD_TOKEN: crypto.randomUUID() });
    await unauthorized.waitForExit(3);
    match(unauthorized.stderr, /ROLLCALL_SHARD_TOKEN/);
    const { causes } = await first.waitForExit(3);
    assertCause(causes[0], "shard-failed", "10 s", /shard 2\b/i, "ROLLCALL_SHARD_TOKEN");
  });

  await t.step("a shard with a different seed makes the run invalid", async () => {
    const start = createShardStarter(2);
    await using first = start(1);
    await using second = start(2, ["--seed", "2"]);
    assertCause((await first.waitForExit(3)).causes[0], "shard-failed", /shard 2\b/i, "seed");
    await second.waitForExit(3);
  });

  await t.step("a killed shard makes the run invalid, and the other shards exit", async () => {
    const start = createShardStarter(3, {
      ...scenario,
      timeline: [{ at: "10m", do: "stop", who: "web" }],
    });
    await using first = start(1);
    await using second = start(2);
    await using third = start(3);
    await first.waitForPhase("playing");
    second.child.kill("SIGKILL");
    assertCause((await first.waitForExit(3)).causes[0], "worker-failed", "shard-2/worker-1");
    await third.waitForExit(3);
    deepEqual(await dumpNodes(cluster.owner), before);
  });

  await t.step("a killed search deletes its namespace when it resumes", async () => {
    const search = ["--vary", "providers.app.count", "--from", "6", "--to", "7"];
    await using killed = new CliProcess();
    const file = join(killed.workingDirectory, "test.yaml");
    Deno.writeTextFileSync(file, JSON.stringify(scenario));
    const args = ["capacity", file, ...search, "--out", killed.outputDirectory];
    await killed.start(args).waitForPhase("playing");
    await killRun(killed);
    await using resumed = new CliProcess().start(args);
    await resumed.waitForPhase("Run 1");
    resumed.child.kill("SIGINT");
    await resumed.waitForExit(130);
    deepEqual(await dumpNodes(cluster.owner), before);
  });
});

Deno.test("shards require an existing cluster and a token", async () => {
  await using managedRun = CliProcess.startScenario("hello", ["--shard", "1/2"], TOKEN);
  await managedRun.waitForExit(2);
  match(managedRun.stderr, /registry\.connect|existing cluster/);
  const args = ["--shard", "2/2", "--set", "registry.connect=[127.0.0.1:1]"];
  await using tokenless = CliProcess.startScenario("hello", args, {
    ROLLCALL_SHARD_TOKEN: "short",
  });
  await tokenless.waitForExit(2);
  match(tokenless.stderr, /ROLLCALL_SHARD_TOKEN/);
});
