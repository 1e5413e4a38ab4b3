import type { ClusterOperations } from "../../../driver/cluster_operations.ts";
import { createProbe } from "../server/probe.ts";
import type { ServerSettings } from "../settings.ts";
import { inspectCluster } from "./inspect.ts";
import { createNamespace, deleteNamespace } from "./namespace.ts";

const operations: ClusterOperations<ServerSettings> = {
  inspect: inspectCluster,
  async createTopology(_, context) {
    await createNamespace(context);
    const servers = context.endpoints
      .map((endpoint) => ({ endpoint, probe: createProbe(endpoint) }));
    return { servers, routes: [] };
  },
  deleteNamespace,
};

export default operations;
