import assert from "node:assert/strict";
import { TestHosts } from "../../../src/client/host_testing.ts";
import { range } from "../../../src/common/collections.ts";
import { createRandom } from "../../../src/common/random.ts";
import { createDelay, HOLD, waitUntil } from "../../../src/network/loopback_testing.ts";
import { ZNODE_SCHEMAS } from "../../../src/registries/zookeeper/client/znode_schemas.ts";
import { presets } from "../../../src/registries/zookeeper/presets.ts";
import { getChildren } from "../../../src/registries/zookeeper/wire/requests.ts";
import { LONG_TIMEOUT_SETTINGS, startEnsemble, TestSession } from "./ensemble_testing.ts";
import { createFleet } from "./fleet_testing.ts";

const { sessionTimeout, backoff, maxBackoff } = LONG_TIMEOUT_SETTINGS;
const createSettings = (preset, more = {}) => (
  { ...presets[preset], sessionTimeout, backoff, maxBackoff, spacing: 0, recoveryDelay: 0, ...more }
);
const WAIT_MS = 600;

function listChildren(zk, parentPath) {
  return new Promise((done) =>
    getChildren(zk.session, parentPath, false, (code, reply) => {
      done(code === 0 ? range(reply.readInt()).map(() => reply.readString()) : undefined);
    })
  );
}

async function assertTracksProviders(fleet) {
  const first = await fleet.startProvider(1, 4);
  const consumer = await fleet.startConsumer();
  assert.deepEqual(consumer.listed, { 1: 4 });
  const second = await fleet.startProvider(2);
  await consumer.waitForView({ 1: 4, 2: 0 });
  await first.client.evict();
  await second.stop();
  await fleet.startProvider(3);
  await consumer.waitForView({ 3: 0 });
}

async function assertListedWhileAnyNodeExists(fleet) {
  const old = await fleet.startProvider(1);
  const consumer = await fleet.startConsumer();
  old.host.kill(() => {});
  // Node names contain the start time, so the successor's must differ.
  const killedAt = Date.now();
  await waitUntil(() => Date.now() > killedAt);
  const successor = await fleet.startProvider(1, 1);
  await consumer.waitForView({ 1: 1 });
  await old.client.expire();
  await fleet.startProvider(2);
  await consumer.waitForView({ 1: 1, 2: 0 });
  assert.deepEqual(consumer.removed, []);
  await successor.stop();
  await consumer.waitForView({ 2: 0 });
}

async function assertConvergesAfterResets(fleet) {
  const random = createRandom(2);
  const pick = (items) => items[Math.floor(random() * items.length)];
  const clients = await Promise.all(
    range(4).map((i) => fleet.start(i + 1, { provides: true, consumes: true })),
  );
  for (const { node } of clients) fleet.network.injectFault(createDelay(2, 2), "both", node);
  const expected = Object.fromEntries(clients.map(({ id }) => [id, 0]));
  for (const _ of range(12)) {
    const updated = pick(clients);
    const stored = updated.update(++expected[updated.id]);
    if (random() < 0.3) fleet.network.reset(updated.node);
    if (random() < 0.15) await pick(clients).expire();
    if (random() < 0.5) await stored;
    fleet.network.reset(pick(clients).node);
  }
  for (const client of clients) await client.waitForView(expected);
}

const CASES = [
  ...["naive", "one-shot", "curator", "dubbo"].map((preset) => [
    `${preset} tracks starts and stops, and does not re-register after an eviction`,
    createSettings(preset),
    assertTracksProviders,
  ]),
  ...["naive", "curator", "dubbo"].map((preset) => [
    `${preset} lists an address while any of its nodes exists`,
    createSettings(preset),
    assertListedWhileAnyNodeExists,
  ]),
  ...[
    ["one-shot"],
    ["curator"],
    ["dubbo", { spacing: 30, recoveryDelay: 30 }],
    ["resilient", { layout: "dubbo", watch: "recursive" }],
    ["resilient", { layout: "shared", watch: "persistent", debounce: 10, spacing: 20 }],
    ["resilient", { layout: "curator", debounce: 10, emptyProtection: 50 }],
  ].map(([preset, more = {}]) => [
    `${preset} with ${JSON.stringify(more)} converges after resets and expiries`,
    createSettings(preset, more),
    assertConvergesAfterResets,
  ]),

  [
    "naive misses updates, and all changes while it is disconnected",
    createSettings("naive"),
    async (fleet) => {
      const [updated, stopped] = await Promise.all([
        fleet.startProvider(1),
        fleet.startProvider(2),
      ]);
      const consumer = await fleet.startConsumer();
      await updated.update(1);
      await consumer.reconnect(() => Promise.all([stopped.stop(), fleet.startProvider(3)]));
      await fleet.startProvider(4);
      await consumer.waitForView({ 1: 0, 2: 0, 4: 0 });
    },
  ],

  ["naive never reconnects after an expiry", createSettings("naive"), async (fleet) => {
    const [gone, renewed] = await Promise.all([
      fleet.startProvider(1),
      fleet.start(2, { provides: true, overrides: { onExpiry: "renew" } }),
    ]);
    const partition = gone.isolate();
    await gone.client.expire();
    partition.heal();
    await waitUntil(() => gone.state.lost > 0);
    await renewed.expire();
    await (await fleet.startConsumer()).waitForView({ 2: 0 });
    assert.equal(gone.state.connections, 1);
  }],

  ...[["curator", [1]], ["dubbo", []], ["one-shot", []]].map(([preset, removed]) => [
    `${preset} ${removed.length > 0 ? "flaps" : "stays listed"} when its session resumes`,
    createSettings(preset),
    async (fleet) => {
      const provider = await fleet.startProvider(1);
      const consumer = await fleet.startConsumer();
      await provider.reconnect();
      await provider.update(1);
      await consumer.waitForView({ 1: 1 });
      assert.deepEqual(consumer.removed, removed);
    },
  ]),

  [
    "one-shot replaces an old session's node, and re-registers on a reconnect",
    createSettings("one-shot"),
    async (fleet, zk) => {
      const old = await fleet.startProvider(1);
      const { owner } = await zk.read(old.path);
      old.host.kill(() => {});
      const successor = await fleet.startProvider(1);
      assert.notEqual((await zk.read(old.path)).owner, owner);
      await successor.reconnect(() => successor.client.evict());
      await waitUntil(() => zk.read(old.path));
    },
  ],

  [
    "dubbo updates by creating a new URL node and deleting the old one",
    createSettings("dubbo"),
    async (fleet, zk, parentPath) => {
      const provider = await fleet.startProvider(1);
      await Promise.all([provider.update(1), provider.update(2)]);
      const names = await listChildren(zk, parentPath);
      assert.deepEqual(names.map((name) => ZNODE_SCHEMAS.dubbo.parseName(name).revision), [2]);
    },
  ],

  [
    "dubbo does not recreate a deleted parent node",
    createSettings("dubbo"),
    async (fleet, zk, parentPath) => {
      const provider = await fleet.startProvider(1);
      const consumer = await fleet.startConsumer();
      await consumer.expire(() => provider.expire(() => zk.remove(parentPath.text)));
      await consumer.reconnect();
      assert.equal(await listChildren(zk, parentPath), undefined);
      await fleet.startProvider(2);
      await (await fleet.startConsumer()).waitForView({ 1: 0, 2: 0 });
      assert.equal(consumer.listed[2], undefined);
    },
  ],

  [
    "spacing delivers a stale list late, and merges nothing",
    createSettings("dubbo"),
    async (fleet) => {
      const immediate = await fleet.startConsumer();
      const spaced = await fleet.startConsumer({ spacing: WAIT_MS });
      await fleet.startProvider(1);
      await spaced.waitForView({ 1: 0 });
      const shortLived = await fleet.startProvider(2);
      await immediate.waitForView({ 1: 0, 2: 0 });
      await fleet.startProvider(3);
      await shortLived.stop();
      await spaced.waitForView({ 1: 0, 3: 0 });
      const [first, second, third] = spaced.added;
      assert.deepEqual([second.id, spaced.removed], [2, [2]]);
      assert.ok(Math.min(second.at - first.at, third.at - second.at) > WAIT_MS - 50);
    },
  ],

  [
    "debounce coalesces a burst of events into one listing",
    createSettings("resilient"),
    async (fleet) => {
      await fleet.startProvider(1);
      const consumer = await fleet.startConsumer({ debounce: 2 * WAIT_MS });
      const before = consumer.host.now();
      await (await fleet.startProvider(2)).stop();
      await fleet.startProvider(3);
      await consumer.waitForView({ 1: 0, 3: 0 });
      assert.deepEqual(consumer.added.map(({ id }) => id), [1, 3]);
      assert.ok(consumer.added[1].at - before > 2 * WAIT_MS - 50);
    },
  ],

  ["recoveryDelay delays re-registration", createSettings("dubbo"), async (fleet) => {
    const provider = await fleet.start(1, {
      provides: true,
      overrides: { recoveryDelay: WAIT_MS },
    });
    const consumer = await fleet.startConsumer();
    const before = consumer.host.now();
    await provider.expire();
    await waitUntil(() => consumer.added.length === 2);
    assert.ok(consumer.added[1].at - before > WAIT_MS - 50);
  }],

  [
    "emptyProtection keeps the last list until it elapses",
    createSettings("resilient"),
    async (fleet) => {
      const provider = await fleet.startProvider(1);
      const forever = await fleet.startConsumer({ emptyProtection: "forever" });
      const bounded = await fleet.startConsumer({ emptyProtection: WAIT_MS });
      const before = bounded.host.now();
      await provider.stop();
      await bounded.waitForView({});
      assert.ok(bounded.host.now() - before > WAIT_MS - 50);
      assert.deepEqual(forever.listed, { 1: 0 });
      await fleet.startProvider(2);
      await forever.waitForView({ 2: 0 });
    },
  ],

  [
    "giveUp: never keeps a session that giveUp: disconnected discards",
    createSettings("resilient"),
    async (fleet) => {
      const [neverExpiring, selfExpiring] = await Promise.all(
        [["never", 1500], ["disconnected", 2000]].map(([giveUp, sessionTimeout]) =>
          fleet.startConsumer({ giveUp, sessionTimeout })
        ),
      );
      for (const client of [neverExpiring, selfExpiring]) client.isolate();
      await waitUntil(() => selfExpiring.state.lost > 0);
      assert.equal(neverExpiring.state.lost, 0);
    },
  ],

  [
    "curator stops registering if its node is deleted before its own delete",
    createSettings("curator"),
    async (fleet) => {
      const quitting = await fleet.startProvider(1);
      const retrying = await fleet.start(2, {
        provides: true,
        overrides: { onExisting: "recreate" },
      });
      const consumer = await fleet.startConsumer();
      for (const provider of [quitting, retrying]) {
        const slow = fleet.network.injectFault(createDelay(WAIT_MS / 2), "outbound", provider.node);
        await provider.reconnect();
        const heldReplies = fleet.network.injectFault(HOLD, "inbound", provider.node);
        await waitUntil(() => heldReplies.counters.bytes > 0);
        await provider.client.evict();
        await waitUntil(() => consumer.removed.includes(provider.id));
        slow.heal();
        heldReplies.heal();
      }
      await consumer.waitForView({ 2: 0 });
      await quitting.reconnect();
      await consumer.waitForView({ 1: 0, 2: 0 });
    },
  ],

  [
    "an unparseable node is foreign, and another service's node is not",
    createSettings("naive"),
    async (fleet, zk) => {
      const consumer = await fleet.startConsumer();
      const server = (ip, serviceName) => JSON.stringify({ ip, port: 20880, serviceName });
      await zk.create("/config/servers/other", server("127.1.1.9", "other"), "ephemeral");
      await zk.create("/config/servers/junk", "not JSON", "ephemeral");
      await fleet.startProvider(1);
      await consumer.waitForView({ 1: 0 });
      assert.deepEqual(fleet.foreign, ["junk"]);
    },
  ],
];

Deno.test("client presets and settings", async (t) => {
  await using ensemble = await startEnsemble(1);
  for (const [index, [name, settings, run]] of CASES.entries()) {
    await t.step(name, async () => {
      await using hosts = new TestHosts(ensemble.endpoints);
      const service = `s${index}`;
      const parentPath = ZNODE_SCHEMAS[settings.layout].getParentPath(service);
      await run(
        createFleet(hosts, service, settings),
        await TestSession.open(hosts),
        parentPath,
      );
    });
  }
});
