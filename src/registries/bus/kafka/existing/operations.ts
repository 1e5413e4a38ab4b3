import type { ClusterOperations } from "../../../../driver/cluster_operations.ts";
import type { ServerSettings } from "../settings.ts";
import { inspectCluster } from "./inspect.ts";
import { deleteRunTopic } from "./topic.ts";
import { createTopology } from "./topology.ts";

const operations: ClusterOperations<ServerSettings> = {
  inspect: inspectCluster,
  createTopology,
  deleteNamespace: deleteRunTopic,
};

export default operations;
