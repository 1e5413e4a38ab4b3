import type { ClusterTopology, TopologyContext } from "../../../../driver/registry_driver.ts";
import { addCentres, type Backend } from "../../centre/topology.ts";
import type { KafkaOptions } from "../kafka_bus.ts";
import { getMessageMaxBytes, getMinInSyncReplicas, type ServerSettings } from "../settings.ts";
import { createBrokerTopology } from "./brokers.ts";

/** `overrides` are for an existing cluster. */
export function createBackend(
  settings: ServerSettings,
  brokers: Backend<KafkaOptions>["brokers"],
  overrides?: Partial<KafkaOptions>,
): Backend<KafkaOptions> {
  const minInSyncReplicas = getMinInSyncReplicas(settings);
  const messageMaxBytes = getMessageMaxBytes(settings);
  const options = { minInSyncReplicas, messageMaxBytes, ...overrides };
  return { mainUrl: import.meta.resolve("../centre_main.ts"), brokers, options };
}

export async function createTopology(
  settings: ServerSettings,
  context: TopologyContext,
): Promise<ClusterTopology> {
  const topology = await createBrokerTopology(settings, context);
  const brokers = topology.servers.map(({ endpoint }, serverIndex) => ({ endpoint, serverIndex }));
  return addCentres(topology, createBackend(settings, brokers), settings, context);
}
