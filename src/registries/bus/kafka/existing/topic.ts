import { RunError } from "../../../../common/errors.ts";
import type { ExistingClusterContext } from "../../../../driver/registry_driver.ts";
import { TOPIC_CONFIG_NAMES } from "../server/config.ts";
import { getMessageMaxBytes, getMinInSyncReplicas, type ServerSettings } from "../settings.ts";
import type { Metadata } from "../wire/metadata.ts";
import { type ControlClient, withControlClient } from "./control_client.ts";

const MAX_REPLICAS = 3;

/** The run's topic on a cluster of `brokerCount` brokers. It relies on none of their defaults. */
export function createTopicSpec(settings: ServerSettings, topic: string, brokerCount: number) {
  const replicationFactor = Math.min(brokerCount, MAX_REPLICAS);
  const minInSyncReplicas = getMinInSyncReplicas({ ...settings, servers: replicationFactor });
  const config: Record<string, unknown> = {
    ...settings.config,
    "min.insync.replicas": minInSyncReplicas,
    "message.max.bytes": getMessageMaxBytes(settings),
  };
  const configEntries = [
    ["cleanup.policy", "compact"],
    ["min.compaction.lag.ms", 0],
    ["unclean.leader.election.enable", false],
    // Brokers may otherwise compress records in a way that kafkajs cannot read.
    ["compression.type", "producer"],
    ...Object.entries(TOPIC_CONFIG_NAMES).filter(([key]) => key in config)
      .map(([key, name]) => [name, config[key]]),
  ].map(([name, value]) => ({ name: String(name), value: String(value) }));
  return { topic, numPartitions: 1, replicationFactor, configEntries, minInSyncReplicas };
}

/** Returns once the topic has a leader. */
export async function createRunTopic(settings: ServerSettings, client: ControlClient) {
  const { brokers } = await client.fetchMetadata();
  const topic = createTopicSpec(settings, client.context.namespace, brokers.length);
  // An abort waits for this response, or the topic could appear after the cleanup.
  const error = await client.createTopic(topic);
  if (error) {
    throw new RunError("cluster-refused", `The cluster did not create the topic: ${error.message}`);
  }
  const hasLeader = ({ partition }: Metadata) => partition !== undefined && partition.leader >= 0;
  const metadata = await client.waitForTopic("led by a broker", hasLeader);
  return { minInSyncReplicas: topic.minInSyncReplicas, metadata };
}

/** Tries the brokers of `connect` in order. */
export async function deleteRunTopic(context: ExistingClusterContext): Promise<string> {
  const failures = [];
  for (const endpoint of context.endpoints) {
    try {
      return await withControlClient(context, endpoint, deleteTopicAndWait);
    } catch (error) {
      failures.push(error);
    }
  }
  throw failures[0];
}

async function deleteTopicAndWait(client: ControlClient): Promise<string> {
  const topic = client.context.namespace;
  const error = await client.deleteTopic();
  if (error?.type === "UNKNOWN_TOPIC_OR_PARTITION") return `the topic ${topic} did not exist`;
  if (error) {
    throw new RunError("cluster-refused", `The cluster did not delete the topic: ${error.message}`);
  }
  await client.waitForTopic("deleted", ({ partition }) => !partition);
  return `removed the topic ${topic}`;
}
