import type { ExistingClusterPart } from "./existing_cluster.ts";

/** The members of `ExistingClusterPart` that connect to the cluster. */
export type ClusterOperations<Server> = Pick<
  ExistingClusterPart<Server>,
  "inspect" | "createTopology" | "deleteNamespace"
>;

/**
 * Calls `importModule` at the first operation, so that planning loads no protocol code. They share
 * one module, so the clean-up of a run never has to load anything.
 */
export function importOperationsLazily<Server>(
  importModule: () => Promise<{ default: ClusterOperations<Server> }>,
): ClusterOperations<Server> {
  return {
    inspect: async (...args) => (await importModule()).default.inspect(...args),
    createTopology: async (...args) => (await importModule()).default.createTopology(...args),
    deleteNamespace: async (...args) => (await importModule()).default.deleteNamespace(...args),
  };
}
