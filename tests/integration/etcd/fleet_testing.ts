import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { parseProviderId } from "../../../src/client/provider_address.ts";
import { View } from "../../../src/client/view.ts";
import { HOLD, waitUntil } from "../../../src/network/loopback_testing.ts";
import driver from "../../../src/registries/etcd/client/driver.ts";
import { presets } from "../../../src/registries/etcd/settings.ts";

/** No lease expires and no request times out, unless a test overrides these. */
const LONG_TIMEOUT_SETTINGS = {
  lease: 600_000,
  renewEvery: 50,
  timeout: 60_000,
  backoff: 5,
  maxBackoff: 50,
};

/** Returns a function that starts a client of server 0 on a new host of `hosts`. */
export function createFleet(hosts) {
  const startClient = driver.createClientFactory({
    namespace: "",
    adminHost: hosts.add().host,
    servers: [0],
    findProviderId: (_, address) => parseProviderId(address),
  });
  const createState = (revision) => ({ revision, weight: 100, metadata: {} });

  return async function start(
    { provides, watches, preset = "resilient", bytes = 0, ...overrides },
  ) {
    const { host, node: id } = hosts.add();
    const listed = {};
    const view = new View(watches, {
      recordAddition: (_, id, revision) => listed[id] = revision,
      recordRemoval: (_, id) => delete listed[id],
    });
    view.sub = 0;
    const eventCounts = {
      onReady: 0,
      onConnected: 0,
      onDisconnected: 0,
      onConnectFailed: 0,
      onSessionLost: 0,
    };
    const client = startClient({
      id,
      host,
      servers: [0],
      settings: { ...presets[preset], ...LONG_TIMEOUT_SETTINGS, ...overrides },
      service: provides,
      state: createState(0),
      payloadBytes: bytes,
      views: watches ? [view] : [],
      configs: [],
      observer: Object.fromEntries(
        Object.keys(eventCounts).map((event) => [event, () => eventCounts[event]++]),
      ),
    });
    await waitUntil(() => eventCounts.onReady > 0);
    return {
      ...{ id, client, host, eventCounts, listed },
      isolate: () => hosts.network.injectFault(HOLD, "both", id),
      update: (revision) => new Promise((done) => client.update(createState(revision), done)),
      stop: () => new Promise((done) => client.stop(done)),
      async waitForView(expected) {
        await waitUntil(() => isDeepStrictEqual(listed, expected)).catch(() => {});
        assert.deepEqual(listed, expected);
      },
    };
  };
}
