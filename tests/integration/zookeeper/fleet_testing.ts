import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import type { TestHosts } from "../../../src/client/host_testing.ts";
import { parseProviderId } from "../../../src/client/provider_address.ts";
import { View } from "../../../src/client/view.ts";
import { HOLD, waitUntil } from "../../../src/network/loopback_testing.ts";
import driver from "../../../src/registries/zookeeper/client/driver.ts";
import {
  addressSchema,
  getAddressNodePath,
} from "../../../src/registries/zookeeper/client/znode_schemas.ts";
import { LONG_TIMEOUT_SETTINGS } from "./ensemble_testing.ts";

const createState = (revision: number) => ({ revision, weight: 100, metadata: {} });

/** Starts clients of `service`, which no other test step may use. */
export function createFleet(hosts: TestHosts, service: string, settings: object) {
  const { network } = hosts;
  const foreign: string[] = [];
  const startClient = driver.createClientFactory({
    namespace: "",
    adminHost: hosts.add().host,
    servers: [0],
    findProviderId: (_, name) => parseProviderId(name) ?? void foreign.push(name),
  });

  async function start(
    id: number,
    { provides = false, consumes = false, revision = 0, overrides = {} },
  ) {
    const { host, node } = hosts.add();
    const listed: Record<number, number> = {};
    const removed: number[] = [];
    const added: { id: number; at: number }[] = [];
    const view = new View(service, {
      recordAddition(_, id, revision) {
        listed[id] = revision;
        added.push({ id, at: host.now() });
      },
      recordRemoval: (_, id) => removed.push(id) && delete listed[id],
    });
    view.sub = 0;
    const state = { ready: 0, lost: 0, connections: 0, connected: false };
    const client = startClient({
      id,
      host,
      servers: [0],
      settings: { ...LONG_TIMEOUT_SETTINGS, ...settings, ...overrides },
      service: provides ? service : undefined,
      state: createState(revision),
      payloadBytes: 200,
      views: consumes ? [view] : [],
      configs: [],
      observer: {
        onConnected() {
          state.connected = true;
          state.connections++;
        },
        onDisconnected: () => state.connected = false,
        onConnectFailed() {},
        onSessionLost: () => state.lost++,
        onReady: () => state.ready++,
      },
    });
    await waitUntil(() => state.ready > 0);
    const isolate = () => network.injectFault(HOLD, "both", node);
    return {
      ...{ id, client, host, node, state, listed, added, removed, isolate },
      path: getAddressNodePath(service, provides ? "provider" : "consumer", id).text,
      update: (revision: number) =>
        new Promise((done) => client.update(createState(revision), done)),
      stop: () => new Promise((done) => client.stop(done)),
      /** Isolates the client first: on one server, its reconnect would race the admin client. */
      async expire(whileIsolated = async () => {}) {
        const [partition, lost] = [isolate(), state.lost];
        await client.expire();
        await whileIsolated();
        partition.heal();
        await waitUntil(() => state.lost > lost && state.connected);
      },
      async reconnect(whileIsolated = async () => {}) {
        const [partition, connections] = [isolate(), state.connections];
        await whileIsolated();
        partition.heal({ reset: true });
        await waitUntil(() => state.connections > connections);
      },
      async waitForView(expected: Record<number, number>) {
        await waitUntil(() => isDeepStrictEqual(listed, expected)).catch(() => {});
        assert.deepEqual(listed, expected);
      },
    };
  }

  return {
    network,
    foreign,
    start,
    parentPath: addressSchema.getParentPath(service).text,
    startProvider: (id: number, revision = 0) => start(id, { provides: true, revision }),
    startConsumer: (overrides = {}) => start(100, { consumes: true, overrides }),
  };
}
