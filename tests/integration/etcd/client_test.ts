import assert from "node:assert/strict";
import { TestHosts } from "../../../src/client/host_testing.ts";
import { range } from "../../../src/common/collections.ts";
import { waitUntil } from "../../../src/network/loopback_testing.ts";
import { etcd } from "../../../src/registries/etcd/mod.ts";
import { formatUrl } from "../../../src/registries/etcd/server/config.ts";
import { startCluster, waitUntilServing } from "../../support/cluster.ts";
import { createFleet } from "./fleet_testing.ts";

const FAST_ELECTION_SETTINGS = {
  servers: 1,
  config: { "heartbeat-interval": 20, "election-timeout": 200 },
};

Deno.test("etcd's client", async (t) => {
  await using cluster = await startCluster(etcd, FAST_ELECTION_SETTINGS);
  await using hosts = new TestHosts(cluster.endpoints);
  const [[server], start] = [cluster.servers, createFleet(hosts)];
  const readCounter = async (name) => (await server.probe.getCounters())[name];
  /** Through the JSON gateway, which shares no code with the client. */
  const callGateway = async (path, request) => {
    const body = JSON.stringify(request);
    const reply = await fetch(`${formatUrl(cluster.endpoints[0])}/v3/${path}`, {
      method: "POST",
      body,
    });
    assert.ok(reply.ok);
    return reply.json();
  };
  const listKeys = async (prefix) =>
    (await callGateway("kv/range", { key: btoa(`${prefix}/`), range_end: btoa(`${prefix}0`) })).kvs;

  await t.step("separates services whose names share a prefix", async () => {
    const names = ["a", "a.b:c", "a0", "订单"];
    const consumers = await Promise.all(names.map((watches) => start({ watches })));
    const providers = await Promise.all(names.map((provides) => start({ provides })));
    for (const [index, { id }] of providers.entries()) {
      await consumers[index].waitForView({ [id]: 0 });
      await (await start({ watches: names[index] })).waitForView({ [id]: 0 });
    }
    assert.deepEqual([await readCounter("leases"), await readCounter("registrations")], [4, 4]);
    for (const provider of providers) assert.equal(await provider.stop(), true);
    assert.deepEqual([await readCounter("leases"), await readCounter("registrations")], [0, 0]);
  });

  await t.step("transfers values that are larger than HTTP/2's windows", async () => {
    const consumer = await start({ watches: "large" });
    const provider = await start({ provides: "large", bytes: 1_000_000 });
    await provider.update(1);
    await consumer.waitForView({ [provider.id]: 1 });
    assert.equal(atob((await listKeys("/services/large"))[0].value).length, 1_000_000);
    await provider.stop();
  });

  await t.step(
    "only a resilient provider re-registers after an eviction or an expiry",
    async () => {
      const consumer = await start({ watches: "lost" });
      for (const fault of ["evict", "expire"]) {
        const naive = await start({ provides: "lost", preset: "naive" });
        const resilient = await start({ provides: "lost" });
        await naive.client[fault]();
        await resilient.client[fault]();
        await waitUntil(async () => (await listKeys("/services/lost"))?.length === 1);
        await consumer.waitForView({ [resilient.id]: 0 });
        const lost = fault === "expire" ? 1 : 0;
        await waitUntil(() =>
          naive.eventCounts.onSessionLost === lost && resilient.eventCounts.onSessionLost === lost
        );
        await assert.rejects(naive.client[fault](), /it was not registered|it had no lease/);
        await Promise.all([naive.stop(), resilient.stop()]);
      }
    },
  );

  await t.step("fails over after a timeout, and does not rewrite a correct key", async () => {
    const waiting = await start({ watches: "silent", preset: "naive", timeout: 200 });
    const moving = [
      await start({ watches: "silent", timeout: 200 }),
      await start({ provides: "silent", timeout: 200 }),
    ];
    const partitions = [waiting, ...moving].map((client) => client.isolate());
    await waitUntil(() =>
      moving.every(({ eventCounts }) =>
        eventCounts.onDisconnected > 0 && eventCounts.onConnectFailed > 0
      )
    );
    assert.equal(waiting.eventCounts.onDisconnected, 0);
    for (const partition of partitions) partition.heal();
    await waitUntil(() =>
      moving.every(({ eventCounts }) => eventCounts.onConnected > eventCounts.onDisconnected)
    );
    await moving[1].update(1);
    assert.equal((await listKeys("/services/silent"))[0].version, "2");
    for (const client of moving) await client.stop();
  });

  await t.step("a watch resumed after a compaction needs a new listing", async () => {
    const [old, resuming] = [await start({ provides: "gap" }), { onReconnect: "watch" }];
    const reading = await start({ watches: "gap", ...resuming });
    const ignoring = await start({ watches: "gap", ...resuming, onGap: "ignore" });
    const partitions = [reading.isolate(), ignoring.isolate()];
    await old.stop();
    const fresh = await start({ provides: "gap" });
    await fresh.update(1);
    await callGateway("kv/compaction", { revision: await readCounter("revision") });
    for (const partition of partitions) partition.heal({ reset: true });
    await reading.waitForView({ [fresh.id]: 1 });
    await fresh.update(2);
    await reading.waitForView({ [fresh.id]: 2 });
    await waitUntil(() => ignoring.eventCounts.onConnected === 2);
    assert.deepEqual(ignoring.listed, { [old.id]: 0 });
  });

  await t.step("the lock is granted in FIFO order, with the key's revision as token", async () => {
    const contenders = [];
    for (const _ of range(3)) {
      const { client } = await start({});
      contenders.push({ client, lock: client.lock("stock") });
    }
    const tokens = [];
    for (const [index, { lock }] of contenders.entries()) {
      lock.acquire((token) => tokens.push([index, token]));
      await waitUntil(async () => (await listKeys("/locks/stock"))?.length === index + 1);
    }
    const created = (await listKeys("/locks/stock")).map((key) => Number(key.create_revision))
      .sort((a, b) => a - b);
    await new Promise((done) => contenders[1].lock.release(done));
    await waitUntil(() => tokens.length > 0);
    assert.deepEqual(tokens, [[0, created[0]]]);
    await contenders[0].client.expire();
    await waitUntil(() => tokens.length > 1);
    assert.deepEqual(tokens, [[0, created[0]], [2, created[2]]]);
  });

  await t.step("after a wipe, a resumed watch waits for its old revision", async () => {
    const [crashed, staying] = [
      await start({ provides: "wipe" }),
      await start({ provides: "wipe" }),
    ];
    for (const revision of range(50)) await crashed.update(revision + 1);
    const naive = await start({ watches: "wipe", preset: "naive" });
    const resilient = await start({ watches: "wipe" });
    await server.terminate("crash");
    crashed.host.kill(() => {});
    await server.start(new AbortController().signal, { wipe: true });
    await waitUntilServing(server);
    await staying.update(1);
    await resilient.waitForView({ [staying.id]: 1 });
    await waitUntil(() => naive.eventCounts.onConnected > naive.eventCounts.onDisconnected);
    assert.deepEqual(naive.listed, { [crashed.id]: 50, [staying.id]: 0 });
  });
});
