import type { ConnectSyntax } from "./connect_string.ts";
import type {
  ClusterTopology,
  ExistingClusterContext,
  TopologyContext,
} from "./registry_driver.ts";

/** Longer than a probe's timeout: a server's first TLS handshake takes seconds on a busy host. */
export const INSPECT_TIMEOUT_MS = 15_000;

export interface InspectOptions {
  /** The maximum number of concurrent clients of one shard. */
  clientCount: number;
  /** The user accepts that the run affects entries that it did not create. */
  acceptForeign: boolean;
}

/** Support for a cluster that may be in production. No error message may contain a secret. */
export interface ExistingClusterPart<Server> {
  /** An entry of `connect` for a local server with default settings. */
  exampleAddress: string;
  connectSyntax: ConnectSyntax;
  /** The choices for `credentials.mechanism`, if there are any. */
  mechanisms?: string[];
  /**
   * Read-only, and without retries. Throws a `RunError` if a server is unreachable or rejects the
   * connection, and an `InputError` if the run must not start. Returns `settings` with the timers
   * that the cluster reports, from which the horizon is computed.
   */
  inspect(
    settings: Server,
    cluster: ExistingClusterContext,
    options: InspectOptions,
  ): Promise<Server>;
  /** Creates the namespace. Returns probes for the servers, and commands for any local ones. */
  createTopology(
    server: Server,
    cluster: ExistingClusterContext,
    context: TopologyContext,
  ): Promise<ClusterTopology>;
  /** Deletes only the namespace, if it exists. Returns a description of what was deleted. */
  deleteNamespace(cluster: ExistingClusterContext): Promise<string>;
}
