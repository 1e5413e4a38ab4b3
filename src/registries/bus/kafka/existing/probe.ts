import type { ExistingClusterContext, ServerProbe } from "../../../../driver/registry_driver.ts";
import { type Endpoint, formatEndpoint } from "../../../../network/socket.ts";
import { BrokerConnection } from "../wire/broker_connection.ts";
import { getBrokerStatus, type Metadata } from "../wire/metadata.ts";
import { getAllowedEndpoint, isSameAddress } from "./control_client.ts";

const RECONNECT_DELAY_MS = 1000;

/** Fetches the topic's metadata over one persistent connection, and one login, per broker. */
function createMetadataFetcher(context: ExistingClusterContext, signal: AbortSignal) {
  type CacheEntry = { connection: BrokerConnection; opened: Promise<void>; failedAt?: number };
  const connections = new Map<string, CacheEntry>();
  const closeAll = () => connections.forEach(({ connection }) => connection[Symbol.dispose]());
  signal.addEventListener("abort", closeAll);
  return async (broker: Endpoint): Promise<Metadata> => {
    signal.throwIfAborted();
    const address = formatEndpoint(broker);
    const { failedAt = Infinity } = connections.get(address) ?? {};
    if (performance.now() - failedAt > RECONNECT_DELAY_MS) connections.delete(address);
    const cached = connections.getOrInsertComputed(address, () => {
      const connection = new BrokerConnection(broker, context.credentials);
      return { connection, opened: connection.open() };
    });
    try {
      await cached.opened;
      return await cached.connection.fetchMetadata(context.namespace);
    } catch (error) {
      cached.failedAt ??= performance.now();
      cached.connection[Symbol.dispose]();
      throw error;
    }
  };
}

/** Returns a probe for each broker of `connect`. `signal` closes their connections. */
export function createProbes(context: ExistingClusterContext, signal: AbortSignal): ServerProbe[] {
  const fetchMetadata = createMetadataFetcher(context, signal);
  const isListed = (broker: Endpoint) =>
    context.endpoints.some((candidate) => isSameAddress(candidate, broker));
  return context.endpoints.map((endpoint, index) => {
    let inSync = 0;
    return {
      async getStatus() {
        const metadata = await fetchMetadata(endpoint);
        const { brokers, partition } = metadata;
        inSync = partition?.inSync.length ?? 0;
        const probed = brokers.find((broker) => isSameAddress(broker, endpoint));
        const brokerStatus = getBrokerStatus(metadata, probed?.nodeId);
        const leader = brokers.find(({ nodeId }) => nodeId === partition?.leader);
        if (index > 0 || !brokerStatus.serving || !leader || isListed(leader)) return brokerStatus;
        // The leader takes the load, so if `connect` omits it, the first probe reports it instead.
        const leaderMetadata = await fetchMetadata(getAllowedEndpoint(context, leader));
        return getBrokerStatus(leaderMetadata, leader.nodeId);
      },
      getCounters: () => Promise.resolve({ inSync }),
    };
  });
}
