import type { ClusterOperations } from "../../../driver/cluster_operations.ts";
import type { ExistingClusterContext, ServerProbe } from "../../../driver/registry_driver.ts";
import { sendProbeRequest } from "../../../network/probe_request.ts";
import type { ServerSettings } from "../settings.ts";
import { createAppRequest, FORBIDDEN } from "../wire/api.ts";
import { createHttpTarget, getAppPrefix } from "./access.ts";
import { deleteNamespace } from "./cleanup.ts";
import { inspectCluster } from "./inspect.ts";

/** An unmodified server has no status page, so this reads an empty application, which is cheap. */
function createProbe(context: ExistingClusterContext, server: number): ServerProbe {
  const request = createAppRequest(`${getAppPrefix(context)}NOBODY`);
  const requestBytes = request.encode(createHttpTarget(context.addresses[server], context));
  return {
    async getStatus() {
      const response = await sendProbeRequest(
        context.endpoints[server],
        requestBytes,
        (bytes) => bytes.includes("\r\n"),
      );
      const status = Number(/^HTTP\/\S+ (\d+)/.exec(String(response))?.[1]);
      if (request.expectedStatuses.includes(status)) return { role: "peer", serving: true };
      if (status === FORBIDDEN) return { role: "syncing", serving: false };
      return { role: status ? `answering with status ${status}` : "silent", serving: false };
    },
    getCounters: () => Promise.resolve({}),
  };
}

const operations: ClusterOperations<ServerSettings> = {
  inspect: inspectCluster,
  // Eureka creates an application with its first instance, so there is no namespace to create.
  createTopology: (_, context) =>
    Promise.resolve({
      servers: context.endpoints.map((endpoint, server) => ({
        endpoint,
        probe: createProbe(context, server),
      })),
      routes: [],
    }),
  deleteNamespace,
};

export default operations;
