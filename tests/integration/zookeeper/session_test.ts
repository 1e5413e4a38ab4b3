import assert from "node:assert/strict";
import { TestHosts } from "../../../src/client/host_testing.ts";
import { range } from "../../../src/common/collections.ts";
import { HOLD, waitUntil } from "../../../src/network/loopback_testing.ts";
import { AdminClient } from "../../../src/registries/zookeeper/client/admin_client.ts";
import { ROOT_NAMESPACE } from "../../../src/registries/zookeeper/wire/path.ts";
import { Code, WatchEvent } from "../../../src/registries/zookeeper/wire/protocol.ts";
import { SHORT_TIMEOUT_MS, startEnsemble, TestSession } from "./ensemble_testing.ts";

const { created, deleted, dataChanged, childrenChanged } = WatchEvent;

Deno.test("a session on one server", async (t) => {
  await using ensemble = await startEnsemble(1);
  const step = (name: string, run, settings = {}) =>
    t.step(name, async () => {
      await using hosts = new TestHosts(ensemble.endpoints);
      const zk = await TestSession.open(hosts, settings);
      const other = await TestSession.open(hosts);
      const whileDisconnected = async (change: () => Promise<unknown>) => {
        const partition = hosts.network.injectFault(HOLD, "both", zk.node);
        await change();
        partition.heal({ reset: true });
      };
      await run({ zk, other, hosts, whileDisconnected });
    });

  await step(
    "is kept alive by pings, while an isolated session expires",
    async ({ zk, other, hosts }) => {
      const isolated = await TestSession.open(hosts, { sessionTimeout: SHORT_TIMEOUT_MS });
      await zk.create("/pinging", "", "ephemeral");
      const lastSentAt = performance.now();
      await isolated.create("/silent", "", "ephemeral");
      const { id } = isolated.session.credentials;
      await other.sendRequest("watchExistence", "/silent");
      const partition = hosts.network.injectFault(HOLD, "both", isolated.node);
      await waitUntil(() => other.events.length === 1);
      assert.ok(performance.now() - lastSentAt >= SHORT_TIMEOUT_MS - 5);
      await waitUntil(() => isolated.transitions.includes("lost"));
      partition.heal();
      await waitUntil(() => isolated.session.connected);
      assert.deepEqual(isolated.transitions, ["opened", "disconnected", "lost", "opened"]);
      assert.notEqual(isolated.session.credentials.id, id);
      assert.deepEqual(zk.transitions, ["opened"]);
      assert.equal((await other.read("/pinging")).owner, zk.session.credentials.id);
    },
    { sessionTimeout: SHORT_TIMEOUT_MS },
  );

  await step(
    "receives each kind of one-shot event once, and not again after a reset",
    async (fixture) => {
      const { zk, other, hosts } = fixture;
      assert.equal(await zk.sendRequest("watchExistence", "/once"), Code.noNode);
      await other.create("/once");
      await other.set("/once");
      assert.deepEqual(await zk.takeEvents(), [[created, "/once"]]);
      await zk.sendRequest("getData", "/once", true);
      await zk.sendRequest("getChildren", "/once", true);
      for (const child of ["/once/a", "/once/b"]) {
        await other.set("/once");
        await other.create(child);
      }
      assert.deepEqual(await zk.takeEvents(), [[dataChanged, "/once"], [childrenChanged, "/once"]]);
      assert.equal(await zk.sendRequest("watchExistence", "/once/a"), Code.ok);
      await zk.sendRequest("getChildren", "/once/a", true);
      await other.remove("/once/a");
      assert.deepEqual(await zk.takeEvents(), [[deleted, "/once/a"]]);
      hosts.network.reset(zk.node);
      assert.deepEqual(await zk.takeEvents(), []);
      await other.create("/once/a");
      await other.set("/once");
      assert.deepEqual(await zk.takeEvents(), []);
    },
  );

  for (const mode of ["persistent", "recursive"]) {
    await step(`keeps a ${mode} watch through events and a reset`, async (fixture) => {
      const { zk, other, hosts } = fixture;
      const [parent, child] = [`/${mode}`, `/${mode}/a`];
      await other.create(parent);
      assert.equal(await zk.sendRequest("addWatch", parent, mode), Code.ok);
      const expected = mode === "persistent"
        ? [[childrenChanged, parent], [childrenChanged, parent]]
        : [[created, child], [dataChanged, child], [deleted, child]];
      for (const _ of range(2)) {
        await other.create(child);
        await other.set(child);
        await other.remove(child);
        await other.set(parent);
        assert.deepEqual(await zk.takeEvents(), [...expected, [dataChanged, parent]]);
        hosts.network.reset(zk.node);
        assert.deepEqual(await zk.takeEvents(), []);
      }
    });
  }

  await step(
    "receives events for exactly the changes made while it was disconnected",
    async (fixture) => {
      const { zk, other, whileDisconnected } = fixture;
      for (const path of ["/changed", "/gone", "/parent", "/same"]) await other.create(path);
      for (const path of ["/changed", "/gone", "/same"]) {
        await zk.sendRequest("getData", path, true);
      }
      await zk.sendRequest("watchExistence", "/new");
      await zk.sendRequest("getChildren", "/parent", true);
      await whileDisconnected(async () => {
        await other.set("/changed");
        await other.remove("/gone");
        await other.create("/new");
        await other.create("/parent/child");
      });
      assert.deepEqual(await zk.takeEvents(), [
        [dataChanged, "/changed"],
        [deleted, "/gone"],
        [created, "/new"],
        [childrenChanged, "/parent"],
      ]);
      await other.set("/same");
      assert.deepEqual(await zk.takeEvents(), [[dataChanged, "/same"]]);
      assert.deepEqual(zk.transitions, ["opened", "disconnected", "resumed"]);
    },
  );

  await step(
    "restores more watches than fit in one packet",
    async ({ zk, other, whileDisconnected }) => {
      const paths = range(600).map((i) => `/${i}`.padEnd(2000, "x"));
      const createAll = (some: string[]) => Promise.all(some.map((path) => other.create(path)));
      await Promise.all(paths.map((path) => zk.sendRequest("watchExistence", path)));
      await whileDisconnected(() => createAll(paths.filter((_, i) => i % 2 === 0)));
      const caughtUp = await zk.takeEvents();
      await createAll(paths.filter((_, i) => i % 2 === 1));
      const seen = [...caughtUp, ...await zk.takeEvents()].map(([, path]) => path);
      assert.equal(caughtUp.length, 300);
      assert.deepEqual(seen.toSorted(), paths.toSorted());
    },
  );

  await step("detects an expiry by the admin client, and opens a new session", async (fixture) => {
    const { zk, other, hosts } = fixture;
    await zk.create("/expiring", "", "ephemeral");
    await zk.sendRequest("watchExistence", "/unwatched");
    const { credentials, timeout } = zk.session;
    const adminClient = new AdminClient(hosts.add().host, [0], ROOT_NAMESPACE);
    const partition = hosts.network.injectFault(HOLD, "both", zk.node);
    await adminClient.closeSession(credentials, timeout, 0);
    assert.equal(await other.read("/expiring"), undefined);
    partition.heal();
    await waitUntil(() => zk.transitions.length === 4);
    assert.deepEqual(zk.transitions, ["opened", "disconnected", "lost", "opened"]);
    await other.create("/unwatched");
    assert.deepEqual(await zk.takeEvents(), []);
    await assert.rejects(adminClient.closeSession(credentials, timeout, 0), /expired already/);
  });

  await step("drops the connection on a reply over the packet limit", async ({ zk, other }) => {
    // A reply has 88 bytes besides the data: a header, a length and a stat.
    await other.create("/fits", "x".repeat(1000 - 88));
    await other.create("/too-big", "x".repeat(1001 - 88));
    const paths = ["/fits", "/too-big", "/fits"];
    const codes = await Promise.all(paths.map((path) => zk.sendRequest("getData", path, false)));
    assert.deepEqual(codes, [Code.ok, Code.connectionLoss, Code.connectionLoss]);
    await waitUntil(() => zk.session.connected);
    assert.deepEqual(zk.transitions, ["opened", "disconnected", "resumed"]);
  }, { packetLimit: 1000 });

  await step("has its ephemeral nodes deleted when it closes", async ({ zk, other }) => {
    await zk.create("/closing", "", "ephemeral");
    assert.equal(await new Promise((done) => zk.session.close(done)), true);
    assert.equal(await other.read("/closing"), undefined);
  });

  await step("presumes expiry when the server has lost its data", async ({ zk }) => {
    await zk.create("/wiped");
    await ensemble.servers[0].terminate("crash");
    await ensemble.servers[0].start(new AbortController().signal, { wipe: true });
    await waitUntil(() => zk.transitions.includes("lost") && zk.session.connected);
    assert.equal(await zk.read("/wiped"), undefined);
  }, { sessionTimeout: SHORT_TIMEOUT_MS });
});

Deno.test("a session moves between servers with its nodes and watches", async () => {
  await using ensemble = await startEnsemble(3);
  await using hosts = new TestHosts(ensemble.endpoints);
  const zk = await TestSession.open(hosts, {}, [0, 1, 2]);
  const { credentials, timeout } = zk.session;
  await zk.create("/moving", "", "ephemeral");
  for (const _ of range(3)) {
    const left = zk.session.server;
    await zk.sendRequest("getData", "/moving", true);
    // A lagging server would reject the session. Opening a new session makes it catch up.
    await TestSession.open(hosts, {}, [(left + 1) % 3]);
    hosts.network.reset(zk.node);
    await waitUntil(() => zk.session.connected);
    assert.notEqual(zk.session.server, left);
    await zk.set("/moving");
    assert.deepEqual(await zk.takeEvents(), [[dataChanged, "/moving"]]);
    assert.equal((await zk.read("/moving")).owner, credentials.id);
  }
  assert.ok(!zk.transitions.includes("lost"));

  const adminClient = new AdminClient(hosts.add().host, [0, 1, 2], ROOT_NAMESPACE);
  await adminClient.closeSession(credentials, timeout, zk.session.server);
  await waitUntil(() => zk.transitions.includes("lost") && zk.session.connected);
  assert.equal(await zk.read("/moving"), undefined);
});
