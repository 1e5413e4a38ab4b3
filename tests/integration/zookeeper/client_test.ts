import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { TestHosts } from "../../../src/client/host_testing.ts";
import { getProviderAddress } from "../../../src/client/provider_address.ts";
import { range } from "../../../src/common/collections.ts";
import { createRandom } from "../../../src/common/random.ts";
import { createDelay, waitUntil } from "../../../src/network/loopback_testing.ts";
import { startEnsemble, TestSession } from "./ensemble_testing.ts";
import { createFleet } from "./fleet_testing.ts";

const CASES = {
  async "tracks additions, updates and removals, starting before the parent node exists"(
    fleet,
    zk,
  ) {
    const consumer = await fleet.startConsumer();
    assert.ok((await zk.read(consumer.path)).owner);
    const [first, second] = await Promise.all([fleet.startProvider(1), fleet.startProvider(2)]);
    await consumer.waitForView({ 1: 0, 2: 0 });
    for (const revision of [1, 2]) {
      await first.update(revision);
      await consumer.waitForView({ 1: revision, 2: 0 });
    }
    assert.equal(await second.stop(), true);
    await consumer.waitForView({ 1: 2 });
    assert.deepEqual([consumer.removed, consumer.state.ready], [[2], 1]);
  },

  async "has the complete list when it is ready"(fleet) {
    await Promise.all([fleet.startProvider(1), fleet.startProvider(2, 5)]);
    assert.deepEqual((await fleet.startConsumer()).listed, { 1: 0, 2: 5 });
  },

  ...Object.fromEntries(["release", "reset", "expiry"].map((ending) => [
    `catches up after a partition that ends in ${ending}, and tracks later changes`,
    async (fleet) => {
      const [updated, stopped, steady] = await Promise.all(
        [1, 2, 3].map((id) => fleet.startProvider(id)),
      );
      const consumer = await fleet.startConsumer();
      const change = async () => {
        await Promise.all([updated.update(1), stopped.stop(), fleet.startProvider(4)]);
        assert.deepEqual(consumer.listed, { 1: 0, 2: 0, 3: 0 });
      };
      if (ending === "expiry") await consumer.expire(change);
      else {
        const partition = consumer.isolate();
        await change();
        partition.heal({ reset: ending === "reset" });
      }
      await consumer.waitForView({ 1: 1, 3: 0, 4: 0 });
      await Promise.all([updated.update(2), steady.update(1), fleet.startProvider(5)]);
      await consumer.waitForView({ 1: 2, 3: 1, 4: 0, 5: 0 });
      assert.deepEqual(consumer.removed, [2]);
    },
  ])),

  async "registers again after an expiry, with an update made meanwhile"(fleet, zk) {
    const both = await fleet.start(1, { provides: true, consumes: true });
    const { owner } = await zk.read(both.path);
    let stored;
    await both.expire(async () => {
      stored = both.update(1);
      assert.equal(await zk.read(both.path), undefined);
    });
    await stored;
    assert.notEqual((await zk.read(both.path)).owner, owner);
    await both.waitForView({ 1: 1 });
  },

  async "replaces a node left by its old session, and no watcher sees a gap"(fleet, zk) {
    const old = await fleet.startProvider(1);
    const consumer = await fleet.startConsumer();
    const { owner } = await zk.read(old.path);
    old.host.kill(() => {});
    const successor = await fleet.startProvider(1, 1);
    await consumer.waitForView({ 1: 1 });
    assert.notEqual((await zk.read(old.path)).owner, owner);
    await old.client.expire();
    await successor.update(2);
    await consumer.waitForView({ 1: 2 });
    assert.deepEqual(consumer.removed, []);
  },

  async "restores a node that another client deleted or overwrote"(fleet, zk) {
    const provider = await fleet.startProvider(1, 3);
    const consumer = await fleet.startConsumer();
    const before = await zk.read(provider.path);
    for (const corrupt of [() => provider.client.evict(), () => zk.set(provider.path, "junk")]) {
      await corrupt();
      await waitUntil(async () => isDeepStrictEqual(await zk.read(provider.path), before));
      await consumer.waitForView({ 1: 3 });
    }
  },

  async "recovers when the parent node is deleted"(fleet, zk) {
    const provider = await fleet.startProvider(1);
    const consumer = await fleet.startConsumer();
    const partition = provider.isolate();
    await zk.remove(provider.path);
    await zk.remove(fleet.parentPath);
    await consumer.waitForView({});
    partition.heal({ reset: true });
    await consumer.waitForView({ 1: 0 });
  },

  async "lists no entry that the run did not write"(fleet, zk) {
    await fleet.startProvider(1);
    const consumer = await fleet.startConsumer();
    await zk.create(`${fleet.parentPath}/foreign`, '{"revision":0}');
    await zk.create(`${fleet.parentPath}/foreign/${getProviderAddress(8)}`, '{"revision":0}');
    await zk.create(`${fleet.parentPath}/${getProviderAddress(9)}`, "not JSON");
    await fleet.startProvider(2);
    await consumer.waitForView({ 1: 0, 2: 0 });
    assert.deepEqual([fleet.foreign, consumer.removed], [["foreign"], []]);
  },

  async "converges when resets interrupt reads and writes"(fleet) {
    const random = createRandom(1);
    const pick = (items) => items[Math.floor(random() * items.length)];
    const clients = await Promise.all(
      range(6).map((i) => fleet.start(i + 1, { provides: true, consumes: true })),
    );
    for (const { node } of clients) fleet.network.injectFault(createDelay(2, 2), "both", node);
    const expected = Object.fromEntries(clients.map(({ id }) => [id, 0]));
    for (const _ of range(60)) {
      const [updated, other] = [pick(clients), pick(clients)];
      const stored = updated.update(++expected[updated.id]);
      if (random() < 0.3) fleet.network.reset(updated.node);
      if (random() < 0.1) await other.expire();
      if (random() < 0.5) await stored;
      fleet.network.reset(pick(clients).node);
    }
    for (const client of clients) await client.waitForView(expected);
  },
};

Deno.test("the resilient client", async (t) => {
  await using ensemble = await startEnsemble(1);
  let services = 0;
  for (const watch of ["children", "persistent", "recursive"]) {
    for (const [name, run] of Object.entries(CASES)) {
      await t.step(`${name} (${watch})`, async () => {
        await using hosts = new TestHosts(ensemble.endpoints);
        await run(
          createFleet(hosts, `s${++services}`, { watch }),
          await TestSession.open(hosts),
        );
      });
    }
  }
});
