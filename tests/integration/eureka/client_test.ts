import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { isDeepStrictEqual } from "node:util";
import { TestHosts } from "../../../src/client/host_testing.ts";
import { getProviderAddress, parseProviderId } from "../../../src/client/provider_address.ts";
import { View } from "../../../src/client/view.ts";
import { createDelay, HOLD, SERVER, waitUntil } from "../../../src/network/loopback_testing.ts";
import { sendProbeRequest } from "../../../src/network/probe_request.ts";
import driver from "../../../src/registries/eureka/client/driver.ts";
import { getLockAppName } from "../../../src/registries/eureka/client/lock.ts";
import { eureka } from "../../../src/registries/eureka/mod.ts";
import { applyPreset, presets } from "../../../src/registries/eureka/presets.ts";
import { serverSchema } from "../../../src/registries/eureka/settings.ts";
import { encodeAppName } from "../../../src/registries/eureka/wire/api.ts";
import { startCluster } from "../../support/cluster.ts";

const HOUR_MS = 3_600_000;
const TEXT = "${user.home} \\${x} ${a${b}} $${c} ${open #{1} }";
const CONFIG = {
  "eureka.server.use-read-only-response-cache": false,
  "eureka.server.response-cache-auto-expiration-in-seconds": 0,
  "eureka.server.retention-time-in-m-s-in-delta-queue": 1000,
  "eureka.server.delta-retention-timer-interval-in-ms": 100,
  "server.server-header": TEXT,
};
/** The timeouts are long enough that no lease expires unexpectedly on a loaded machine. */
const LONG_TIMEOUT_SETTINGS = {
  ...presets.resilient,
  lease: 60_000,
  timeout: 60_000,
  fetchEvery: 50,
  fullFetchEvery: "never",
  lockPoll: 20,
};

const createState = (revision: number) => (
  { revision, weight: 7, metadata: { "zone & 区": 'a=b "c"', canary: true } }
);

function createFleet(hosts: TestHosts) {
  const startClient = driver.createClientFactory({
    namespace: "",
    adminHost: hosts.add().host,
    servers: [0],
    findProviderId: (_, address) => parseProviderId(address),
  });

  function launch(id: number, { provides, watches, servers = [0], revision = 0, ...rest } = {}) {
    const { skew = 0, payloadBytes = 0, ...settings } = rest;
    const { host, node } = hosts.add();
    hosts.skews.set(node, skew);
    const listed = {};
    const view = new View(watches, {
      recordAddition: (_, id, revision) => listed[id] = revision,
      recordRemoval: (_, id) => delete listed[id],
    });
    view.sub = 0;
    const state = { ready: 0, lost: 0, failed: 0, connected: 0 };
    const client = startClient({
      ...{ id, host, servers, payloadBytes },
      settings: { ...LONG_TIMEOUT_SETTINGS, ...settings },
      service: provides,
      state: createState(revision),
      views: watches ? [view] : [],
      configs: [],
      observer: {
        onConnected: () => state.connected++,
        onDisconnected: () => state.connected--,
        onConnectFailed: () => state.failed++,
        onSessionLost: () => state.lost++,
        onReady: () => state.ready++,
      },
    });
    return {
      ...{ client, host, node, state, listed },
      isolate: () => hosts.network.injectFault(HOLD, "both", node),
      update: (revision) => new Promise((done) => client.update(createState(revision), done)),
      stop: () => new Promise((done) => client.stop(done)),
      async waitForView(expected) {
        await waitUntil(() => isDeepStrictEqual(listed, expected)).catch(() => {});
        assert.deepEqual(listed, expected);
      },
    };
  }

  async function start(id: number, options?: object) {
    const started = launch(id, options);
    await waitUntil(() => started.state.ready > 0);
    return started;
  }
  return { launch, start };
}

Deno.test("the Eureka client on a real server", async (t) => {
  const settings = applyPreset(serverSchema.parse({ servers: 1, config: CONFIG }), "resilient");
  await using cluster = await startCluster(eureka, settings);
  const [endpoint] = cluster.endpoints;
  const get = async (path) => {
    const request = `GET ${path} HTTP/1.0\r\nAccept: application/json\r\n\r\n`;
    const options = { timeoutMs: LONG_TIMEOUT_SETTINGS.timeout };
    const response = await sendProbeRequest(endpoint, Buffer.from(request), undefined, options);
    const [head, body] = String(response).split("\r\n\r\n");
    return { head, json: JSON.parse(body) };
  };
  const read = async (path) => {
    const { head, json } = await get(`/eureka/apps${path}`);
    return head.includes(" 404 ") ? undefined : json;
  };
  const readInstance = async (app, id) =>
    (await read(`/${app}/${getProviderAddress(id)}`))?.instance;
  const step = (name, run) =>
    t.step(name, async () => {
      // Both server indexes refer to one server, but a fault can target either index.
      await using hosts = new TestHosts([endpoint, endpoint]);
      await run(createFleet(hosts), hosts);
    });

  await t.step("a property value reaches the server without placeholder expansion", async () => {
    assert.equal(
      /^Server: (.*)$/m.exec((await get("/status")).head)[1],
      TEXT,
    );
  });

  await t.step("an error response has the same body as on a standard server", async () => {
    const { timestamp, ...rest } = (await get("/eureka/apps/NONE/none")).json;
    assert.deepEqual(rest, { status: 404, error: "Not Found", path: "/eureka/apps/NONE/none" });
    assert.ok(Date.parse(timestamp) > 0);
  });

  for (const update of ["register", "next-heartbeat", "metadata"]) {
    await step(`a consumer tracks a provider that updates by ${update}`, async ({ start }) => {
      const consumer = await start(1, { watches: update });
      const provider = await start(2, { provides: update, update });
      await consumer.waitForView({ 2: 0 });
      const before = await readInstance(encodeAppName(update), 2);
      await Promise.all([provider.update(1), provider.update(2)]);
      const after = await readInstance(encodeAppName(update), 2);
      assert.deepEqual(
        after.metadata,
        { "zone & 区": 'a=b "c"', canary: "true", weight: "7", revision: "2" },
      );
      assert.equal(after.lastDirtyTimestamp === before.lastDirtyTimestamp, update === "metadata");
      await consumer.waitForView({ 2: 2 });
      assert.equal(await provider.stop(), true);
      await consumer.waitForView({});
      assert.deepEqual(provider.state, { ready: 1, lost: 0, failed: 0, connected: 1 });
    });
  }

  await step(
    "service names that Eureka would case-fold or misparse stay distinct",
    async ({ start }) => {
      const names = ["订单", "a.b:c", "orders", "Orders", "delta", "x.json", "订".repeat(200)];
      const clients = await Promise.all(
        names.map((name, i) => start(i + 1, { provides: name, watches: name })),
      );
      for (const [i, client] of clients.entries()) await client.waitForView({ [i + 1]: 0 });
    },
  );

  await step("a padded registration is stored and read back completely", async ({ start }) => {
    const provider = await start(1, { provides: "padded", payloadBytes: 500_000 });
    for (const revision of [1, 2, 3]) await provider.update(revision);
    const { metadata } = await readInstance("PADDED", 1);
    assert.ok(Math.abs(JSON.stringify(metadata).length - 500_000) < 20);
    assert.equal(provider.state.failed, 0);
    await provider.stop();
  });

  await step(
    "an evicted provider detects it at its heartbeat, and re-registers",
    async ({ start }) => {
      const provider = await start(1, { provides: "evicted" });
      const partition = provider.isolate();
      await provider.client.evict();
      await assert.rejects(provider.client.evict(), /it was not registered/);
      partition.heal();
      await waitUntil(() => readInstance("EVICTED", 1));
      assert.equal(provider.state.lost, 1);
    },
  );

  await step("a stop is ordered after an in-flight registration", async ({ launch }) => {
    assert.equal(await launch(1, { provides: "brief" }).stop(), true);
    assert.equal(await readInstance("BRIEF", 1), undefined);
  });

  await step("a client fails over from an unresponsive server", async ({ start }, { network }) => {
    const client = await start(1, { provides: "moves", servers: [0, 1], timeout: 1000 });
    network.injectFault(HOLD, "both", SERVER);
    await client.update(1);
    assert.equal((await readInstance("MOVES", 1)).metadata.revision, "1");
    assert.ok(client.state.failed > 0);
    assert.equal(client.state.connected, 1);
  });

  await step(
    "a registration from a slow clock is discarded, unless stamp is verified",
    async ({ start }) => {
      for (const [id, stamp, kept] of [[1, "clock", "0"], [2, "verified", "1"]]) {
        (await start(id, { provides: "skewed", stamp })).host.kill(() => {});
        await start(id, { provides: "skewed", stamp, revision: 1, skew: -HOUR_MS });
        assert.equal((await readInstance("SKEWED", id)).metadata.revision, kept);
      }
    },
  );

  await step(
    "after a missed delta, the hash detects an addition but not a replacement",
    async ({ start }) => {
      const old = await start(1, { provides: "swap" });
      const deltaOnly = await start(2, { watches: "swap" });
      const fullFetching = await start(3, { watches: "swap", fullFetchEvery: 500 });
      const dropDelta = async (change) => {
        const partitions = [deltaOnly, fullFetching].map((consumer) => consumer.isolate());
        await change();
        await waitUntil(async () => (await read("/delta")).applications.application.length === 0);
        for (const partition of partitions) partition.heal();
      };
      await dropDelta(() => Promise.all([old.stop(), start(4, { provides: "swap" })]));
      await fullFetching.waitForView({ 4: 0 });
      // This provider arrives in a delta, which proves that the consumer is fetching.
      await start(5, { provides: "swap" });
      await deltaOnly.waitForView({ 1: 0, 5: 0 });
      await dropDelta(() => start(6, { provides: "swap" }));
      await deltaOnly.waitForView({ 4: 0, 5: 0, 6: 0 });
    },
  );

  const startContender = async (start, id, name) => {
    const started = await start(id);
    const lock = started.client.lock(name);
    return {
      ...started,
      acquire: () => new Promise((acquired) => lock.acquire(acquired)),
      release: () => new Promise((released) => lock.release(released)),
      isRegistered: async () => await readInstance(getLockAppName(name), id) !== undefined,
    };
  };

  await step(
    "the lock excludes a contender that polls while it is held",
    async ({ start }, hosts) => {
      const [first, second] = [
        await startContender(start, 1, "a"),
        await startContender(start, 2, "a"),
      ];
      const token = await first.acquire();
      const traffic = hosts.network.getTrafficCounters(SERVER);
      const [waiting, bytes] = [second.acquire(), traffic.bytes];
      await waitUntil(() => traffic.bytes > bytes + 10_000);
      assert.equal(await second.isRegistered(), false);
      await first.release();
      assert.ok(await waiting > token);
      assert.deepEqual([await first.isRegistered(), await second.isRegistered()], [false, true]);
      await second.stop();
      assert.equal(await second.isRegistered(), false);
    },
  );

  await step(
    "the lock is granted to all contenders that poll before the first registers",
    async ({ start }, hosts) => {
      const both = [await startContender(start, 1, "b"), await startContender(start, 2, "b")];
      const slow = both.map(({ node }) =>
        hosts.network.injectFault(createDelay(200), "inbound", node)
      );
      await Promise.all(both.map(({ acquire }) => acquire()));
      for (const rule of slow) rule.heal();
      assert.deepEqual(await Promise.all(both.map(({ isRegistered }) => isRegistered())), [
        true,
        true,
      ]);
    },
  );

  await step("a contender can withdraw and retry", async ({ start }) => {
    const { acquire, release, isRegistered } = await startContender(start, 1, "c");
    let withdrawnWon = false;
    acquire().then(() => withdrawnWon = true);
    await release();
    await acquire();
    await release();
    assert.deepEqual([withdrawnWon, await isRegistered()], [false, false]);
  });
});
