import { range } from "../../../common/collections.ts";
import { RunError } from "../../../common/errors.ts";
import { formatCountWithNoun } from "../../../common/format.ts";
import type { ClusterOperations } from "../../../driver/cluster_operations.ts";
import { INSPECT_TIMEOUT_MS } from "../../../driver/existing_cluster.ts";
import type { ExistingClusterContext } from "../../../driver/registry_driver.ts";
import { describeConnectionError } from "../../../network/connection_errors.ts";
import type { ProbeOptions } from "../../../network/probe_request.ts";
import { formatEndpoint } from "../../../network/socket.ts";
import { StatusCode } from "../../../protocols/grpc/connection.ts";
import type { ServerSettings } from "../settings.ts";
import { ControlClient, hasStatusCode, StatusError } from "../wire/control_client.ts";
import { KeySpace } from "../wire/keys.ts";
import { API, type LeaseId, toNumber } from "../wire/messages.ts";
import { createProbe, findMemberProblem } from "./inspect.ts";

/** Each revocation opens its own connection. */
const MAX_CONCURRENT_REVOCATIONS = 32;
/** `RangeRequest.SortTarget.VALUE`. */
const SORT_BY_VALUE = 4;

function createControlClients(context: ExistingClusterContext, options?: ProbeOptions) {
  return context.endpoints.map((endpoint) =>
    new ControlClient(endpoint, context.credentials, options)
  );
}

function describeFailure({ endpoint }: ControlClient, failure: unknown): string {
  const cause = failure instanceof StatusError
    ? `returned the error "${failure.message}".`
    : describeConnectionError(endpoint, failure);
  return `${formatEndpoint(endpoint)} ${cause}`;
}

/** After an error, starts no more revocations, and waits for those in flight. */
async function revokeLeases(client: ControlClient, ids: LeaseId[], signal: AbortSignal) {
  const queue = ids.values();
  const errors: unknown[] = [];
  const revokeQueued = async () => {
    for (const id of queue) {
      if (errors.length > 0 || signal.aborted) return;
      await client.call(API.revoke, { id }).catch((error) => {
        if (!hasStatusCode(error, StatusCode.notFound)) errors.push(error);
      });
    }
  };
  await Promise.all(range(MAX_CONCURRENT_REVOCATIONS).map(revokeQueued));
  signal.throwIfAborted();
  if (errors.length > 0) throw errors[0];
}

/** A lease without a key cannot be attributed to the run, and is left to expire. */
async function deleteNamespace(
  client: ControlClient,
  { namespace, signal }: ExistingClusterContext,
): Promise<string> {
  const { all } = new KeySpace(namespace);
  // From 3.7 on, a keysOnly range is served from the index, which has no leases, unless it is
  // sorted by value. Without keysOnly, the reply would carry every payload.
  const request = { ...all, keysOnly: true, sortTarget: SORT_BY_VALUE };
  const { entries } = await client.call(API.range, request);
  const attachedLeases = entries.map(({ lease }) => lease).filter((lease) => toNumber(lease) !== 0);
  const leases = new Map(attachedLeases.map((id) => [`${id.high} ${id.low}`, id]));
  await revokeLeases(client, [...leases.values()], signal);
  await client.call(API.delete, all);
  const keyCount = formatCountWithNoun(entries.length, "key");
  return `Removed ${all.key}: ${keyCount} and ${formatCountWithNoun(leases.size, "lease")}.`;
}

const operations: ClusterOperations<ServerSettings> = {
  async inspect(settings, context) {
    const keys = new KeySpace(context.namespace);
    const options = { timeoutMs: INSPECT_TIMEOUT_MS, signal: context.signal };
    for (const client of createControlClients(context, options)) {
      context.signal.throwIfAborted();
      const problem = await findMemberProblem(client, keys).catch((failure) => {
        context.signal.throwIfAborted();
        throw new RunError("cluster-unreachable", describeFailure(client, failure));
      });
      if (problem) {
        throw new RunError("cluster-unsupported", `${formatEndpoint(client.endpoint)} ${problem}`);
      }
    }
    return settings;
  },

  createTopology(_, context) {
    const servers = createControlClients(context).map((client) => (
      { endpoint: client.endpoint, probe: createProbe(client, new KeySpace(context.namespace)) }
    ));
    return Promise.resolve({ servers, routes: [] });
  },

  async deleteNamespace(context) {
    const failures = [];
    for (const client of createControlClients(context)) {
      try {
        return await deleteNamespace(client, context);
      } catch (error) {
        context.signal.throwIfAborted();
        failures.push(describeFailure(client, error));
      }
    }
    throw new RunError("cleanup-failed", failures.join(" "));
  },
};

export default operations;
