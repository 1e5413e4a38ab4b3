import { deepEqual, equal, ok } from "node:assert/strict";
import { TestHosts } from "../../../src/client/host_testing.ts";
import { range } from "../../../src/common/collections.ts";
import { HOLD, waitUntil } from "../../../src/network/loopback_testing.ts";
import driver from "../../../src/registries/zookeeper/client/driver.ts";
import { getLockPath } from "../../../src/registries/zookeeper/client/znodes.ts";
import { getChildren } from "../../../src/registries/zookeeper/wire/requests.ts";
import { LONG_TIMEOUT_SETTINGS, startEnsemble, TestSession } from "./ensemble_testing.ts";

/** Starts contenders for the lock `name`, which no other test step may use. */
async function createLockFixture(hosts, name) {
  const { network } = hosts;
  const zk = await TestSession.open(hosts);
  const startClient = driver.createClientFactory({
    adminHost: hosts.add().host,
    servers: [0],
    namespace: "",
  });
  const listQueue = () =>
    new Promise((resolve) =>
      getChildren(zk.session, getLockPath(name), false, (code, reply) => {
        resolve(code === 0 ? range(reply.readInt()).map(() => reply.readString()) : []);
      })
    );
  const waitForQueueLength = (length) =>
    waitUntil(async () => (await listQueue()).length === length);

  async function startContender(settings = {}) {
    const { host, node } = hosts.add();
    const state = { connections: 0, lost: 0, token: undefined };
    const client = startClient({
      ...{ id: node, host, servers: [0], views: [], configs: [] },
      settings: { ...LONG_TIMEOUT_SETTINGS, ...settings },
      observer: {
        onConnected: () => state.connections++,
        onSessionLost: () => state.lost++,
        onDisconnected() {},
        onConnectFailed() {},
        onReady() {},
      },
    });
    const lock = client.lock(name);
    await waitUntil(() => state.connections > 0);
    return Object.assign(state, {
      acquire: () => lock.acquire((token) => state.token = token),
      release: () => new Promise((done) => lock.release(done)),
      waitUntilHeld: () => waitUntil(() => state.token !== undefined),
      isolate: (direction) => network.injectFault(HOLD, direction, node),
      async expire() {
        const partition = network.injectFault(HOLD, "both", node);
        await client.expire();
        partition.heal();
        await waitUntil(() => state.connections > 1);
      },
    });
  }

  /** Returns `length` contenders: the first holds the lock, and the others wait in order. */
  async function createQueue(length, settings) {
    const contenders = await Promise.all(range(length).map(() => startContender(settings)));
    for (const [i, contender] of contenders.entries()) {
      contender.acquire();
      await waitForQueueLength(i + 1);
    }
    await contenders[0].waitUntilHeld();
    return contenders;
  }
  return { startContender, createQueue, listQueue, waitForQueueLength };
}

const CASES = {
  async "grants the lock in queue order, with increasing tokens"({ createQueue, listQueue }) {
    const contenders = await createQueue(4);
    for (const [i, contender] of contenders.entries()) {
      await contender.waitUntilHeld();
      ok(i === 0 || contender.token > contenders[i - 1].token);
      ok(contenders.slice(i + 1).every(({ token }) => token === undefined));
      await contender.release();
    }
    deepEqual(await listQueue(), []);
  },

  async "keeps waiting when its predecessor withdraws"({ createQueue }) {
    const [holder, withdrawn, last] = await createQueue(3);
    await withdrawn.release();
    await holder.expire();
    await last.waitUntilHeld();
    equal(withdrawn.token, undefined);
    await holder.release();
  },

  async "does not take the lock from a holder because a waiter left"(
    { createQueue, waitForQueueLength },
  ) {
    const [, withdrawn, last] = await createQueue(3);
    await withdrawn.release();
    withdrawn.acquire();
    await waitForQueueLength(3);
    await withdrawn.release();
    await last.release();
    equal(last.token, undefined);
  },

  async "finds its node when the reply to its create is lost"(
    { createQueue, startContender, listQueue, waitForQueueLength },
  ) {
    const [[holder], waiter] = [await createQueue(1), await startContender()];
    const partition = waiter.isolate("inbound");
    waiter.acquire();
    await waitForQueueLength(2);
    const before = await listQueue();
    partition.heal({ reset: true });
    await holder.release();
    await waiter.waitUntilHeld();
    const [only, ...others] = await listQueue();
    ok(before.includes(only) && others.length === 0);
  },

  async "leaves no node when it withdraws after a lost reply"(
    { startContender, createQueue, listQueue, waitForQueueLength },
  ) {
    const [, waiter] = [await createQueue(1), await startContender()];
    const partition = waiter.isolate("inbound");
    waiter.acquire();
    await waitForQueueLength(2);
    const released = waiter.release();
    partition.heal({ reset: true });
    await released;
    equal((await listQueue()).length, 1);
  },

  async "releases when its delete is lost"({ createQueue }) {
    const [holder, waiter] = await createQueue(2);
    const partition = holder.isolate("both");
    const released = holder.release();
    partition.heal({ reset: true });
    await Promise.all([released, waiter.waitUntilHeld()]);
  },

  async "re-enqueues at the tail when its session is lost"({ createQueue, waitForQueueLength }) {
    const [holder, expired, last] = await createQueue(3);
    await expired.expire();
    await waitForQueueLength(3);
    await holder.release();
    await last.waitUntilHeld();
    equal(expired.token, undefined);
    await last.release();
    await expired.waitUntilHeld();
  },

  async "re-enqueues after a wipe"({ createQueue }, [server]) {
    const [, waiter] = await createQueue(2, { sessionTimeout: 2000 });
    await server.terminate("crash");
    await server.start(new AbortController().signal, { wipe: true });
    await waiter.waitUntilHeld();
    deepEqual([waiter.lost, waiter.token], [1, 0]);
  },
};

Deno.test("the lock recipe", async (t) => {
  await using ensemble = await startEnsemble(1);
  for (const [index, [name, run]] of Object.entries(CASES).entries()) {
    await t.step(name, async () => {
      await using hosts = new TestHosts(ensemble.endpoints);
      await run(await createLockFixture(hosts, `lock-${index}`), ensemble.servers);
    });
  }
});
