import { InputError, RunError } from "../../../../common/errors.ts";
import { formatCountWithNoun } from "../../../../common/format.ts";
import type { ExistingClusterContext } from "../../../../driver/registry_driver.ts";
import type { ServerSettings } from "../settings.ts";
import type { Metadata } from "../wire/metadata.ts";
import { type ControlClient, getAllowedEndpoint, withControlClient } from "./control_client.ts";
import { createTopicSpec } from "./topic.ts";

/** Bit indexes in `authorizedOperations`. Create may be granted on the cluster, so it is tried. */
const OPERATION_BITS = { Read: 3, Write: 4, Delete: 6 };
const TOPIC_AUTHORIZATION_FAILED = 29;

/** Returns `settings` unchanged, since the horizon depends on no broker setting. */
export async function inspectCluster(settings: ServerSettings, context: ExistingClusterContext) {
  for (const [index, endpoint] of context.endpoints.entries()) {
    await withControlClient(context, endpoint, async (client) => {
      const metadata = await client.fetchMetadata({ includeOperations: true });
      for (const broker of metadata.brokers) getAllowedEndpoint(context, broker);
      if (index === 0) await requireTopicAccess(settings, client, metadata);
      await client.requireConnectionCapacity(settings.centres);
    });
  }
  return settings;
}

/** Throws unless the run's topic could be created, read, written and deleted. */
async function requireTopicAccess(
  settings: ServerSettings,
  client: ControlClient,
  { brokers, topic: { error, authorizedOperations } }: Metadata,
): Promise<void> {
  const topic = createTopicSpec(settings, client.context.namespace, brokers.length);
  if (topic.minInSyncReplicas > topic.replicationFactor) {
    const replicas = formatCountWithNoun(topic.replicationFactor, "replica");
    throw new InputError(
      `registry.config has a min.insync.replicas of ${topic.minInSyncReplicas}, but the topic ` +
        `will have ${replicas}, so no write could succeed. Lower it.`,
    );
  }
  const createError = await client.createTopic(topic, { validateOnly: true });
  const granted = error === TOPIC_AUTHORIZATION_FAILED ? 0 : authorizedOperations;
  const missing = Object.entries(OPERATION_BITS).filter(([, bit]) => !(granted & 1 << bit))
    .map(([name]) => name);
  if (createError?.type === "TOPIC_AUTHORIZATION_FAILED") missing.unshift("Create");
  if (missing.length > 0) {
    throw new RunError(
      "cluster-unsupported",
      `The user lacks rights on the run's topic: ${missing.join(", ")}. ` +
        'Grant them on topics with the prefix "rollcall-".',
    );
  }
  if (createError) {
    const message = `The cluster would not create the topic: ${createError.message}`;
    throw new RunError("cluster-refused", message);
  }
  // The dry run has shown that the topic does not exist, so this deletes nothing.
  const deleteError = await client.deleteTopic();
  if (deleteError && deleteError.type !== "UNKNOWN_TOPIC_OR_PARTITION") {
    throw new RunError(
      "cluster-refused",
      `The cluster would not delete the topic afterwards (${deleteError.type}). ` +
        "It must have delete.topic.enable=true.",
    );
  }
}
