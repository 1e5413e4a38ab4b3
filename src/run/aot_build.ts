// Decides when an AOT cache is built: before a run that lacks it, or on request.
import { type Cluster, prepareCluster } from "../cluster/cluster.ts";
import { getProcessUsage } from "../common/system.ts";
import type { RegistryDriver, ServerSettings } from "../driver/registry_driver.ts";
import type { AotCache } from "../process/aot_cache.ts";
import type { FetchContext } from "../process/cache.ts";
import { MeasurementLock } from "./measurement_lock.ts";
import type { RunContext } from "./run_context.ts";

/** The caller must hold the `MeasurementLock` exclusively. */
async function buildAotCache(
  cache: AotCache,
  driver: RegistryDriver,
  settings: ServerSettings,
  context: FetchContext,
): Promise<void> {
  const { signal } = context;
  const onProgress = () =>
    context.reportProgress(`building the AOT cache for ${driver.type} (first use only)`);
  onProgress();
  const { runTraining } = await import("./aot_training.ts");
  try {
    await cache.build(
      (options) => runTraining(driver, settings, options, { signal, onProgress }),
      context,
    );
  } catch {
    // The cache directory is full or read-only. Servers also start without a cache.
    signal.throwIfAborted();
  }
}

/**
 * Builds the missing AOT cache of `cluster` unless another run is in progress, and prevents any
 * build until `run` has ended.
 */
export async function prepareAotCache(run: RunContext, { aotCache }: Cluster): Promise<void> {
  const lock = run.resources.use(MeasurementLock.open());
  if (!lock) return;
  if (aotCache?.state === "missing" && lock.tryAcquireExclusive() && aotCache.state === "missing") {
    const { driver, registry } = run.plan.scenario;
    const cpuSecondsBefore = getProcessUsage().cpuSeconds;
    await buildAotCache(aotCache, driver, registry, run);
    run.options.cpuSecondsBefore += getProcessUsage().cpuSeconds - cpuSecondsBefore;
  }
  await lock.acquire("shared", run);
}

/**
 * Fetches the servers that `settings` select, and returns their AOT cache if they can use one.
 * Unless `context.cachedOnly`, builds one that is missing or has failed, once no run is in progress.
 */
export async function ensureAotCache(
  driver: RegistryDriver,
  settings: ServerSettings,
  context: FetchContext,
): Promise<AotCache | undefined> {
  // No server is started, so none writes a log.
  const options = { ...context, isProxied: false, logDirectory: "", onCrash() {} };
  await using cluster = await prepareCluster(driver, settings, options);
  const { aotCache } = cluster;
  const needsBuild = () => aotCache?.state !== "built";
  if (!aotCache || !needsBuild() || context.cachedOnly) return aotCache;
  using lock = MeasurementLock.open();
  await lock?.acquire("exclusive", context);
  if (lock && needsBuild()) await buildAotCache(aotCache, driver, settings, context);
  return aotCache;
}
