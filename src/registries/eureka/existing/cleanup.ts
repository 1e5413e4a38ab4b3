import { setTimeout as sleep } from "node:timers/promises";
import { getProviderAddress } from "../../../client/provider_address.ts";
import { range } from "../../../common/collections.ts";
import { formatCountWithNoun } from "../../../common/format.ts";
import { pollUntil } from "../../../common/time.ts";
import type { ExistingClusterContext } from "../../../driver/registry_driver.ts";
import { REPLICATION_DELAY_MS } from "../timing.ts";
import { createCancelRequest, InstanceRequests } from "../wire/api.ts";
import { getAppPrefix } from "./access.ts";
import { ControlClient, formatInstancePath } from "./control_client.ts";

const MARKER_PREFIX = "CLEARING_";
/** The lease must exceed the longest wait for replication and for the response cache. */
const MARKER_TIMERS = { heartbeat: 30_000, lease: 180_000 };
const MARKER_ID = 1;
const MARKER_POLL_INTERVAL_MS = 100;
const LISTING_POLL_INTERVAL_MS = 1000;
const CONNECTIONS_PER_SERVER = 8;
/**
 * A peer that lacks an instance rejects its heartbeat, and receives the instance in the next batch,
 * even if it was cancelled meanwhile. The third batch allows for one retransmission.
 */
const REPLICATION_BATCH_COUNT = 3;
/** A server drops changes that it cannot replicate in one heartbeat interval: 30 s by default. */
const REPLICATION_TIMEOUT_MS = 30_000;

type ForEachServer = (task: (client: ControlClient) => Promise<void>) => Promise<void>;

/** Cancels the run's instances on every reachable server, then throws the first failure, if any. */
export async function deleteNamespace(context: ExistingClusterContext): Promise<string> {
  const prefix = getAppPrefix(context);
  const failures = new Map<number, unknown>();
  const forEachServer: ForEachServer = async (task) => {
    const servers = [...context.addresses.keys()].filter((server) => !failures.has(server));
    await Promise.all(servers.map(async (server) => {
      using client = new ControlClient(context, server);
      await task(client).catch((error) => failures.set(server, error));
    }));
  };
  // One address may be a load balancer for several servers, whose replication is not observable.
  if (context.addresses.length === 1) await sleep(REPLICATION_BATCH_COUNT * REPLICATION_DELAY_MS);
  const markers = await waitForReplication(forEachServer);
  const paths = new Set<string>();
  await forEachServer((client) => collectInstancePaths(client, markers[client.server], paths));
  const cancelled: string[] = [];
  while (true) {
    const previousCount = cancelled.length;
    await forEachServer(({ server }) => cancelInstances(context, server, [...paths], cancelled));
    if (cancelled.length === previousCount) break;
    // An unlisted server or a delayed replication batch may restore an instance.
    await sleep(2 * REPLICATION_DELAY_MS);
  }
  if (failures.size > 0) throw failures.values().next().value;
  const { size } = new Set(cancelled.filter((path) => !path.startsWith(prefix + MARKER_PREFIX)));
  return `Removed ${formatCountWithNoun(size, "instance")} of the applications ${prefix}*.`;
}

/** Waits for pending replication. Returns, by server, the markers received in the last batch. */
async function waitForReplication(forEachServer: ForEachServer): Promise<string[][]> {
  const deadline = performance.now() + REPLICATION_TIMEOUT_MS;
  const received: string[][] = [];
  for (let batch = 0; batch < REPLICATION_BATCH_COUNT; batch++) {
    const markers: string[] = [];
    await forEachServer(async (client) => {
      markers[client.server] = await registerMarker(client);
    });
    await forEachServer(async (client) => {
      const { server } = client;
      received[server] = [markers[server]];
      for (const marker of markers.filter((_, peer) => peer !== server)) {
        const timeoutMs = deadline - performance.now();
        const options = { intervalMs: MARKER_POLL_INTERVAL_MS, timeoutMs };
        if (await pollUntil(() => client.hasInstance(marker), options)) {
          received[server].push(marker);
        }
      }
    });
  }
  return received;
}

/** Registers a marker instance. A peer that has it has also received the server's earlier changes. */
async function registerMarker(client: ControlClient): Promise<string> {
  const app = getAppPrefix(client.context) + MARKER_PREFIX + crypto.randomUUID().toUpperCase();
  const state = { revision: 0, weight: 0, metadata: {} };
  const requests = new InstanceRequests(app, MARKER_ID);
  await client.call(requests.register(state, Date.now(), MARKER_TIMERS));
  return formatInstancePath(app, getProviderAddress(MARKER_ID));
}

/**
 * Adds the run's instances on one server to `paths`. A cached listing may lack the newest ones, so
 * this polls until the listing has `markers`, which were registered after them.
 */
async function collectInstancePaths(client: ControlClient, markers: string[], paths: Set<string>) {
  const prefix = getAppPrefix(client.context);
  const isFresh = async () => {
    const ownPaths = (await client.listInstancePaths()).filter((path) => path.startsWith(prefix));
    for (const path of ownPaths) paths.add(path);
    return markers.every((marker) => ownPaths.includes(marker));
  };
  // `client.context.signal` aborts the wait.
  await pollUntil(isFresh, { intervalMs: LISTING_POLL_INTERVAL_MS, timeoutMs: Infinity });
}

/** Consumes `paths`, and appends to `cancelled` those that `server` had. */
async function cancelInstances(
  context: ExistingClusterContext,
  server: number,
  paths: string[],
  cancelled: string[],
) {
  const cancelRemaining = async () => {
    using client = new ControlClient(context, server);
    for (let path; (path = paths.pop());) {
      // A server logs a warning for each cancellation of an unknown instance.
      if (!await client.hasInstance(path)) continue;
      await client.call(createCancelRequest(path));
      cancelled.push(path);
    }
  };
  await Promise.all(range(CONNECTIONS_PER_SERVER).map(cancelRemaining));
}
