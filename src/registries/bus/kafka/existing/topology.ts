import type {
  ClusterTopology,
  ExistingClusterContext,
  TopologyContext,
} from "../../../../driver/registry_driver.ts";
import { addCentres } from "../../centre/topology.ts";
import { createBackend } from "../server/topology.ts";
import type { ServerSettings } from "../settings.ts";
import { getAllowedEndpoint, isSameAddress, withControlClient } from "./control_client.ts";
import { createProbes } from "./probe.ts";
import { createRunTopic } from "./topic.ts";

export async function createTopology(
  settings: ServerSettings,
  cluster: ExistingClusterContext,
  context: TopologyContext,
): Promise<ClusterTopology> {
  const { endpoints, namespace, credentials, addresses } = cluster;
  context.reportProgress(`creating the topic ${namespace}`);
  const { minInSyncReplicas, metadata } = await withControlClient(
    cluster,
    endpoints[0],
    (client) => createRunTopic(settings, client),
  );
  const brokers = [];
  for (const broker of metadata.brokers) {
    const endpoint = getAllowedEndpoint(cluster, broker);
    const serverIndex = endpoints.findIndex((listed) => isSameAddress(listed, endpoint));
    const isReplica = metadata.partition?.replicas.includes(broker.nodeId);
    if (isReplica && serverIndex < 0) {
      await withControlClient(
        cluster,
        endpoint,
        (client) => client.requireConnectionCapacity(settings.centres),
      );
    }
    // Each route takes a port, and a cluster may have hundreds of brokers.
    if (isReplica || !context.isProxied) {
      brokers.push({ endpoint, serverIndex: Math.max(0, serverIndex) });
    }
  }
  const probes = createProbes(cluster, context.signal);
  const servers = endpoints.map((endpoint, index) => ({ endpoint, probe: probes[index] }));
  const access = { namespace, credentials, addresses };
  const backend = createBackend(settings, brokers, { minInSyncReplicas, access });
  return addCentres({ servers, routes: [] }, backend, settings, context);
}
