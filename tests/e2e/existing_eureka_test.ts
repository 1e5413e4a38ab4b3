import assert from "node:assert/strict";
import { once } from "node:events";
import { createConnection, createServer } from "node:net";
import { TestHosts } from "../../src/client/host_testing.ts";
import { createTempDirectory } from "../../src/process/supervised_process.ts";
import { AdminClient } from "../../src/registries/eureka/client/admin_client.ts";
import { eureka } from "../../src/registries/eureka/mod.ts";
import { ROOT_NAMESPACE } from "../../src/registries/eureka/wire/api.ts";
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
import { BASE_PATH, startExistingEureka } from "../support/existing_eureka.ts";

const ACCEPT_FOREIGN = ["--accept-foreign"];
/** No lease expires during a test. */
const LONG_LEASE = { lease: "1h" };

const formatAddress = (port, secure) =>
  `${secure ? "https" : "http"}://127.0.0.1:${port}${BASE_PATH}`;

const createScenario = (registry, client = {}) => ({
  registry: { type: "eureka", ...registry },
  services: SERVICES,
  client: { lease: "2s", fetchEvery: "250ms", fullFetchEvery: "never", ...client },
  providers: { app: { count: 6 } },
  consumers: { web: { count: 2, subscriptions: 3 } },
});

Deno.test("an existing Eureka is assumed to have the default timers unless the scenario sets them", () => {
  const computeTiming = (config) => {
    const settings = {
      ...eureka.settings.serverSchema.parse({ servers: 1, config }),
      connect: ["any"],
    };
    return eureka.clients.getTiming(
      eureka.settings.applyPreset(settings, "resilient"),
      eureka.settings.presets.resilient,
    );
  };
  assert.equal(computeTiming({}).horizonMs, 180_000 + 500 + 30_000 + 1000);
  assert.match(computeTiming({}).notes[0], /\b60 s\b.*\b30 s\b/);
  const uncached = computeTiming({ "eureka.server.use-read-only-response-cache": false });
  assert.equal(uncached.horizonMs, 180_000 + 500 + 1000);
});

Deno.test("two secured Eureka servers with foreign instances", async (t) => {
  await using directory = createTempDirectory();
  await using cluster = await startExistingEureka(directory.path);
  const { connect, tls, config, ports, gatewayState, dumpInstances } = cluster;
  const abort = { answerTime: "2s", for: "30s" };
  const registry = { connect, tls, config, abort, credentials: CREDENTIALS };
  const validRegistry = { ...registry, credentials: createPasswordFile(directory.path, PASSWORD) };
  const listInstanceKeys = async (namespace: string) =>
    (await dumpInstances()).flatMap(Object.keys).filter((key) =>
      key.startsWith(namespace.toUpperCase())
    );

  await t.step("an empty cluster does not require --accept-foreign", async () => {
    await inspectCluster(eureka, validRegistry, { acceptForeign: false });
  });

  await t.step("an evict whose reply was lost succeeds, and a second one does not", async () => {
    let shouldDropReply = true;
    const proxy = createServer((client) => {
      const upstream = createConnection(ports.plain, "127.0.0.1");
      let isCancellation = false;
      client.on("data", (bytes) => isCancellation ||= bytes.includes("DELETE ")).pipe(upstream);
      upstream.on("data", (bytes) => {
        if (!isCancellation) return client.write(bytes);
        if (shouldDropReply) client.destroy();
        else client.write(bytes);
        shouldDropReply = false;
      });
      client.on("error", () => {}).on("close", () => upstream.destroy());
    }).listen(0, "127.0.0.1");
    await once(proxy, "listening");
    await using _proxy = proxy;
    await using hosts = new TestHosts(
      [proxy.address().port, ports.plain].map((port) => ({ host: "127.0.0.1", port })),
    );
    for (const servers of [[0, 1], [0]]) {
      const adminClient = new AdminClient(hosts.add().host, servers, ROOT_NAMESPACE);
      await cluster.registerInstance(0, "EVICTED", "instance");
      shouldDropReply = true;
      await adminClient.cancel("EVICTED/instance");
      assert.deepEqual([shouldDropReply, await listInstanceKeys("evicted")], [false, []]);
      await assert.rejects(adminClient.cancel("EVICTED/instance"), /not registered/);
    }
  });

  for (const server of [0, 1]) {
    await cluster.registerInstance(server, "ORDERS", "127.1.1.2:20880");
    await cluster.registerInstance(server, "ORDERS", "shop:orders:8080", "DOWN");
    await cluster.registerInstance(server, "COORDINATOR-STOCK", "holder", "STARTING");
  }
  const before = await dumpInstances();

  await t.step("each connection error names its cause", async () => {
    await assertConnectionErrors({
      driver: eureka,
      validRegistry,
      directory: directory.path,
      ports,
      formatAddress,
    });
    const inspectAddress = (address) =>
      inspectCluster(eureka, { ...validRegistry, connect: [address] });
    await assert.rejects(
      inspectAddress(`https://127.0.0.1:${ports.secure}`),
      / \/eureka\b/,
    );
    await assert.rejects(inspectAddress(formatAddress(ports.plain, false)), /https/);
    gatewayState.readOnly = true;
    await assert.rejects(inspectCluster(eureka, validRegistry), /\bwrit/);
    gatewayState.readOnly = false;
  });

  await t.step(
    "foreign instances, a server fault and an unlisted host are input errors",
    async () => {
      const isRejected = () =>
        inspectCluster(eureka, validRegistry, { acceptForeign: false }).then(
          () => false,
          () => true,
        );
      await waitUntil("the response cache lists the foreign instances", isRejected);
      const timeline = [{ at: "1s", do: "pause", who: "server-2", for: "1s" }];
      await Promise.all([
        assertInputError(createScenario(registry), /--accept-foreign/),
        assertInputError({ ...createScenario(registry), timeline }, /: timeline\.0\b.*server/),
        assertInputError(
          createScenario({ connect: ["https://eureka.invalid/eureka"] }),
          /--allow-host eureka\.invalid/,
        ),
      ]);
    },
  );

  await t.step(
    "a run passes beside the foreign instances, and leaves the cluster unchanged",
    async () => {
      gatewayState.requests.length = 0;
      await using command = startRun({
        ...createScenario(registry, { lease: "4s" }),
        // A provider that stops while it is evicted is already unlisted, and gives no removal sample.
        providers: { evicted: { count: 3 }, stopped: { count: 3 } },
        contenders: { workers: { count: 1, lock: "stock", hold: "200ms" } },
        timeline: [
          { at: "0s", do: "evict", who: "evicted", count: 1 },
          // The contender competes until the last step.
          { at: "5s", do: "stop", who: "stopped" },
        ],
        gates: ["removal.count == 6", "lock.holds > 0"],
      }, ACCEPT_FOREIGN);
      await command.waitForExit(0);
      assertNoSecretInOutput(command);
      assert.deepEqual(await command.readHistory("foreign"), []);
      assert.deepEqual(await dumpInstances(), before);
      const writes = gatewayState.requests.filter((line) => !line.startsWith("GET"));
      assert.deepEqual(writes.filter((line) => !line.includes(" /apps/ROLLCALL-")), []);
      // A hash that omitted the foreign instances would cause a full fetch after every delta.
      const countRequests = (line) =>
        gatewayState.requests.filter((request) => request === line).length;
      assert.ok(countRequests("GET /apps") < countRequests("GET /apps/delta") * 0.75);
    },
  );

  await t.step(
    "clean deletes a killed run's instances, and SIGINT deletes an interrupted run's",
    async () => {
      await using killed = startEndlessRun(createScenario(registry, LONG_LEASE), ACCEPT_FOREIGN);
      await using interrupted = startRun({
        ...createScenario(validRegistry, LONG_LEASE),
        timeline: [{ at: "0s", do: "crash", who: "app" }],
      }, ACCEPT_FOREIGN);
      await Promise.all([killed.waitForPhase("playing"), interrupted.waitForPhase("settling")]);
      assertNoSecretInProcesses();
      const [killedNamespace, liveNamespace] = [killed, interrupted].map(readNamespace);
      await killRun(killed);
      await cluster.registerInstance(1, `${killedNamespace.toUpperCase()}-ORDERS`, "on-one-peer");
      assert.match(await runClean(killed), /\b7 instances/);
      assert.deepEqual(await listInstanceKeys(killedNamespace), []);
      assert.equal((await listInstanceKeys(liveNamespace)).length, 2 * 6);
      await interruptRun(interrupted);
      assert.deepEqual(await dumpInstances(), before);
    },
  );

  await t.step(
    "deleteNamespace finds an instance that the response cache does not list yet",
    async () => {
      const context = createClusterContext(eureka, validRegistry);
      await cluster.registerInstance(1, `${context.namespace.toUpperCase()}-ORDERS`, "new");
      assert.match(await eureka.existing.deleteNamespace(context), /\b1 instance\b/);
      assert.deepEqual(await dumpInstances(), before);
    },
  );

  await t.step("deleteNamespace finds an instance that a delayed heartbeat restores", async () => {
    const context = createClusterContext(eureka, validRegistry);
    const failedCount = cluster.countFailedBatches();
    cluster.servers[1].setPaused(true);
    await cluster.queueHeartbeat(`${context.namespace.toUpperCase()}-ORDERS`)
      .then(() =>
        waitUntil("the batch times out", () => cluster.countFailedBatches() > failedCount)
      )
      .finally(() => cluster.servers[1].setPaused(false));
    assert.match(await eureka.existing.deleteNamespace(context), /\b1 instance\b/);
    assert.deepEqual(await dumpInstances(), before);
  });

  await t.step("the run aborts when a server is paused", async () => {
    const fastAbortRegistry = { ...registry, abort: { ...abort, for: "1s" } };
    await using command = startEndlessRun(
      createScenario(fastAbortRegistry, LONG_LEASE),
      ACCEPT_FOREIGN,
    );
    await command.waitForPhase("playing");
    cluster.servers[1].setPaused(true);
    await waitUntil("the workers have exited", () => command.workers.length === 0)
      .finally(() => cluster.servers[1].setPaused(false));
    const { causes } = await command.waitForExit(3);
    assertCause(causes[0], "cluster-overloaded", "server-2");
    assert.deepEqual(await dumpInstances(), before);
  });
});
