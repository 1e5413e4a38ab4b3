import assert from "node:assert/strict";
import { createDirectHost } from "../../src/client/host.ts";
import { range } from "../../src/common/collections.ts";
import { InputError } from "../../src/common/errors.ts";
import { createTempDirectory } from "../../src/process/supervised_process.ts";
import { AdminClient } from "../../src/registries/zookeeper/client/admin_client.ts";
import { getNamespaceConfig } from "../../src/registries/zookeeper/existing/access.ts";
import { ControlClient } from "../../src/registries/zookeeper/existing/control_client.ts";
import { zookeeper } from "../../src/registries/zookeeper/mod.ts";
import { sendCommand } from "../../src/registries/zookeeper/server/probe.ts";
import { NodePath } from "../../src/registries/zookeeper/wire/path.ts";
import { Code } from "../../src/registries/zookeeper/wire/protocol.ts";
import { createNode } from "../../src/registries/zookeeper/wire/requests.ts";
import { assertCause } from "../support/assertions.ts";
import { waitUntil } from "../support/cli.ts";
import {
  assertConnectionErrors,
  assertInputError,
  assertNoSecretInOutput,
  assertNoSecretInProcesses,
  createClusterContext,
  createPasswordFile,
  CREDENTIALS,
  inspectCluster,
  interruptRun,
  killRun,
  PASSWORD,
  readNamespace,
  runClean,
  SERVICES,
  startEndlessRun,
  startRun,
} from "../support/existing_cluster.ts";
import {
  createForeignNodes,
  dumpNodes,
  listChildren,
  startExistingZookeeper,
} from "../support/existing_zookeeper.ts";

const formatAddress = (port: number) => `127.0.0.1:${port}/team`;

const createScenario = (registry, providerCount = 3) => ({
  registry: { type: "zookeeper", ...registry },
  services: SERVICES,
  client: { sessionTimeout: "1s", maxBackoff: "200ms" },
  providers: { app: { count: providerCount } },
  consumers: { web: { count: 1, subscriptions: 3 } },
});

Deno.test("a secured ZooKeeper with default settings and foreign nodes", async (t) => {
  await using directory = createTempDirectory();
  await using cluster = await startExistingZookeeper({
    directory: directory.path,
    config: { "4lw.commands.whitelist": "" },
  });
  await createForeignNodes(cluster);
  const { owner, ports, tls } = cluster;
  const before = await dumpNodes(owner);
  const registry = {
    connect: [formatAddress(ports.secure)],
    tls,
    credentials: CREDENTIALS,
    abort: { answerTime: "2s", for: "30s" },
  };
  const validRegistry = { ...registry, credentials: createPasswordFile(directory.path, PASSWORD) };
  const listNamespaces = async () =>
    (await listChildren(owner, "/team")).filter((n) => /^rollcall/.test(n));

  await t.step("each connection error names its cause", async () => {
    await assertConnectionErrors({
      driver: zookeeper,
      validRegistry,
      directory: directory.path,
      ports,
      formatAddress,
    });
    const inspectWith = (overrides) =>
      inspectCluster(zookeeper, { ...validRegistry, ...overrides });
    await assert.rejects(inspectWith({ tls: { ca: tls.ca } }), /client certificate/);
    await assert.rejects(inspectWith({ tls: { ca: tls.key } }), InputError);
    await assert.rejects(inspectWith({ connect: [`127.0.0.1:${ports.secure}`] }), /NoAuth.*chroot/);
    const missingChroot = createClusterContext(zookeeper, {
      ...validRegistry,
      connect: [`${formatAddress(ports.secure)}/none`],
    });
    await assert.rejects(
      zookeeper.existing.createTopology({}, missingChroot),
      { code: "cluster-unsupported", message: /\/team\/none/ },
    );
  });

  // This run lasts a whole horizon, so it overlaps the next step.
  await using fullRun = startRun({
    ...createScenario(registry),
    // An evict fails, and an update gives no sample, if another step has unlisted the provider.
    providers: { evicted: { count: 1 }, expired: { count: 2 }, steady: { count: 4 } },
    consumers: { web: { count: 2, subscriptions: 3 } },
    contenders: { workers: { count: 2, lock: "stock" } },
    timeline: [
      { at: "0s", do: "publish", key: "limit", value: 5 },
      { at: "0s", do: "reset", who: "web" },
      { at: "100ms", do: "evict", who: "evicted" },
      { at: "500ms", do: "expire", who: "expired" },
      // The contenders compete until the last step.
      { at: "5s", do: "update", who: "providers", weight: 5 },
    ],
    gates: ["update.count >= 8", "config.count == 2", "lock.holds > 0", "lock.overlaps == 0"],
  });

  await t.step(
    "clean deletes a killed run's namespace, and SIGHUP deletes an interrupted run's",
    async () => {
      await using killed = startEndlessRun({
        ...createScenario(registry),
        client: { preset: "dubbo" },
      });
      await using interrupted = startEndlessRun({
        ...createScenario(validRegistry),
        client: { preset: "naive" },
      });
      await Promise.all([killed.waitForPhase("playing"), interrupted.waitForPhase("playing")]);
      assertNoSecretInProcesses();
      const [killedNamespace, liveNamespace] = [killed, interrupted].map(readNamespace);
      const anonymousSession = await cluster.openAnonymousSession();
      assert.equal(
        await anonymousSession.sendRequest("getChildren", `/team/${liveNamespace}`, false),
        Code.noAuth,
      );
      await killRun(killed);
      assert.ok((await listNamespaces()).includes(killedNamespace));
      const liveNodesBefore = await dumpNodes(owner, `/team/${liveNamespace}`);
      assert.match(await runClean(killed), /\/team\/rollcall-.* \d+ z?nodes/);
      assert.ok(!(await listNamespaces()).includes(killedNamespace));
      assert.deepEqual(await dumpNodes(owner, `/team/${liveNamespace}`), liveNodesBefore);
      assert.equal((await listChildren(owner, `/team/${liveNamespace}/config/servers`)).length, 3);
      await interruptRun(interrupted, "SIGHUP", 129);
      assert.ok(!(await listNamespaces()).includes(liveNamespace));
    },
  );

  await t.step(
    "a run passes with the servers' timers, and leaves the cluster unchanged",
    async () => {
      await fullRun.waitForExit(0);
      const [{ horizonMs, notes }] = await fullRun.readHistory("run");
      assert.equal(horizonMs, 4000 + 1.5 * 2000 + 200);
      assert.match(notes.join(), /session timeout.* 4 s\b.* 2 s\b/);
      assert.deepEqual(await fullRun.readHistory("foreign"), []);
      assert.ok(
        (await fullRun.readHistory("server")).some(({ counters }) => counters.connections >= 10),
      );
      assertNoSecretInOutput(fullRun);
      assert.deepEqual(await dumpNodes(owner), before);
    },
  );

  await t.step("the run aborts when the server is paused", async () => {
    await using command = startEndlessRun(
      createScenario({ ...registry, abort: { answerTime: "1900ms", for: "1s" } }),
    );
    await command.waitForPhase("playing");
    cluster.server.setPaused(true);
    await waitUntil("the workers have exited", () => command.workers.length === 0)
      .finally(() => cluster.server.setPaused(false));
    const { causes } = await command.waitForExit(3);
    assertCause(causes[0], "cluster-overloaded", "server-1");
    assert.deepEqual(await dumpNodes(owner), before);
  });

  await t.step(
    "a namespace whose listing exceeds the clients' packet limit is deleted",
    async () => {
      const context = createClusterContext(zookeeper, validRegistry);
      await zookeeper.existing.createTopology({}, context);
      const names = range(1200).map((i) => String(i).padEnd(1000, "x"));
      await Promise.all(names.map((name) => owner.create(`/team/${context.namespace}/${name}`)));
      assert.match(await zookeeper.existing.deleteNamespace(context), /\b1,201 z?nodes/);
      assert.doesNotMatch(await zookeeper.existing.deleteNamespace(context), /\d z?nodes?/);
      assert.deepEqual(await dumpNodes(owner), before);
    },
  );
});

Deno.test("the settings that a ZooKeeper reports are used, and maxClientCnxns is enforced", async () => {
  const config = { "4lw.commands.whitelist": "conf", tickTime: 100, maxClientCnxns: 10 };
  await using cluster = await startExistingZookeeper({ config });
  const registry = { connect: [`localhost:${cluster.ports.plain}`] };
  const { config: reportedConfig, tickAssumed } = await inspectCluster(zookeeper, registry, {
    clientCount: 8,
  });
  const { tickTime, minSessionTimeout, maxSessionTimeout } = reportedConfig;
  assert.deepEqual([tickTime, minSessionTimeout, maxSessionTimeout], [100, 200, 2000]);
  assert.equal(tickAssumed, false);
  await Promise.all([
    assertInputError(createScenario(registry, 8), /maxClientCnxns.*\b10\b.*\b9 clients/),
    assertInputError(
      { ...createScenario(registry), timeline: [{ at: "1s", do: "crash", who: "server-1" }] },
      /: timeline\.0\b.*server/,
    ),
    assertInputError(createScenario({ connect: ["zk.invalid:2181"] }), /--allow-host zk\.invalid/),
  ]);

  // This fleet fits the limit, but other connections from the same address count too.
  await Promise.all(range(4).map(() => cluster.openAnonymousSession()));
  await using command = startRun({
    ...createScenario({ ...registry, abort: { answerTime: "2s", for: "30s" } }, 7),
    // A burst of connections may exceed the limit, but a reconnect after it is refused.
    timeline: [{ at: "0s", do: "reset", who: "app", count: 1 }],
  });
  const { causes } = await command.waitForExit(3);
  assertCause(causes[0], "cluster-refused", "maxClientCnxns");
  assert.deepEqual(await listChildren(cluster.owner, "/"), ["zookeeper"]);

  const { servers: [{ probe }] } = await zookeeper.existing.createTopology(
    {},
    createClusterContext(zookeeper, registry),
  );
  assert.equal((await probe.getStatus()).role, "standalone");
  await Promise.all(range(5).map(() => cluster.openAnonymousSession()));
  assert.match((await probe.getStatus()).role, /maxClientCnxns/);
  await assert.rejects(inspectCluster(zookeeper, registry), {
    code: "cluster-unreachable",
    message: /maxClientCnxns/,
  });
});

Deno.test("cleanup and evict retry the requests that ZooKeeper throttles", async () => {
  // One request at a time, and any that waits for over 1 ms is answered with THROTTLEDOP.
  await using cluster = await startExistingZookeeper({
    config: {
      "4lw.commands.whitelist": "mntr",
      request_throttle_max_requests: 1,
      throttled_op_wait_time: 1,
      maxClientCnxns: 0,
    },
  });
  const context = createClusterContext(zookeeper, {
    connect: [`127.0.0.1:${cluster.ports.plain}`],
  });
  await zookeeper.existing.createTopology({}, context);
  {
    await using controlClient = await ControlClient.open(context, context.endpoints[0]);
    for (const index of range(250)) {
      const path = new NodePath(`/node-${index}`);
      const request = (to, reply) => createNode(to, path, new Uint8Array(), "persistent", reply);
      await controlClient.sendRequest(request, [], () => {});
    }
  }
  const getThrottledCount = async () =>
    Number(/zk_throttled_ops\s+(\d+)/.exec(await sendCommand(context.endpoints[0], "mntr"))[1]);
  {
    using direct = createDirectHost(context.endpoints[0]);
    const adminClient = new AdminClient(direct.host, [0], getNamespaceConfig(context));
    const countBefore = await getThrottledCount();
    // In batches, so that a slow host completes each one before the retries time out.
    for (const batch of range(4)) {
      const paths = range(25).map((index) => new NodePath(`/node-${25 * batch + index}`));
      await Promise.all(paths.map((path) => adminClient.deleteNode(path, 30_000)));
    }
    assert.ok(await getThrottledCount() > countBefore);
  }
  const countBefore = await getThrottledCount();
  assert.match(await zookeeper.existing.deleteNamespace(context), /\b151 z?nodes/);
  assert.ok(await getThrottledCount() > countBefore);
  assert.doesNotMatch(await zookeeper.existing.deleteNamespace(context), /\d z?nodes?/);
});
