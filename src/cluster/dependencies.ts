import { RunError } from "../common/errors.ts";
import type { AdapterContext, RegistryDriver } from "../driver/registry_driver.ts";
import { type FetchContext, NotCachedError } from "../process/cache.ts";
import { createTempDirectory } from "../process/supervised_process.ts";

/** The programs and libraries that a registry's servers, or an adapter, require. */
export interface Dependency {
  name: string;
  /** Fetches and builds the dependency as a run would, and may return a more exact status. */
  prepare(context: AdapterContext & FetchContext): Promise<DependencyStatus | void>;
}

export interface DependencyStatus {
  state: "ready" | "not cached" | "missing";
  detail?: string;
  /** For `not cached`: the cache category of the missing entry. */
  category?: string;
}

export function listAdapterDependencies({ realClients }: RegistryDriver) {
  return Object.entries(realClients?.adapters ?? {}).map(([adapter, { prepare }]) => ({
    name: `adapter ${adapter}`,
    adapter,
    prepare: async (context: AdapterContext) => void await prepare(context),
  }));
}

export async function checkDependency(
  dependency: Dependency,
  context: FetchContext,
): Promise<DependencyStatus> {
  await using tempDirectory = createTempDirectory();
  try {
    const status = await dependency.prepare({ ...context, directory: tempDirectory.path });
    return status ?? { state: "ready" };
  } catch (error) {
    if (error instanceof NotCachedError) return { state: "not cached", category: error.category };
    if (error instanceof RunError) return { state: "missing", detail: error.message };
    throw error;
  }
}
