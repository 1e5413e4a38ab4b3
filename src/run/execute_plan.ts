import { join } from "node:path";
import { getEngineAddress, requireLocalEngine } from "../cluster/container_engine.ts";
import { createTemporaryDirectory } from "../common/directories.ts";
import { InputError, requirePart } from "../common/errors.ts";
import { getProcessUsage } from "../common/system.ts";
import { saveRerunOptions } from "../history/rerun_options.ts";
import { createRunDirectory, SCENARIO_FILE } from "../history/run_directory.ts";
import { generateNamespace } from "../model/cluster_access.ts";
import { isAotCacheEnabled } from "../process/aot_cache.ts";
import type { Plan } from "../scenario/load.ts";
import { formatScenarioYaml } from "../scenario/scenario.ts";
import { extractRerunOptions, getShardToken, requireShardable } from "../shards/sharding.ts";
import { prepareAotCache } from "./aot_build.ts";
import {
  assertClusterAccess,
  createExistingClusterContext,
  type SafetyOverrides,
} from "./existing_cluster.ts";
import { orchestrateRun } from "./orchestrator.ts";
import { requireResources } from "./preflight.ts";
import type { Placement, RunOptions } from "./run_context.ts";

/** The options of a run that are not part of its scenario. */
export type ExecutionOptions = SafetyOverrides & Placement;

export interface ExecutePlanOptions
  extends SafetyOverrides, Omit<RunOptions, "cpuSecondsBefore" | "inspection"> {
  /** This is the process's first run, so its CPU usage includes start-up and planning. */
  first?: boolean;
}

/** Throws an `InputError` if `plan` cannot run on this machine. Starts and connects to nothing. */
export function requireRunnable(plan: Plan, options: ExecutionOptions): void {
  assertClusterAccess(plan, options);
  if (options.runner === "docker") {
    if (plan.scenario.registry.connect) {
      throw new InputError("--runner docker cannot be combined with registry.connect. Remove one.");
    }
    requireLocalEngine(getEngineAddress());
  }
  Deno.removeSync(createTemporaryDirectory());
  requireResources(plan, options);
  if (!options.sharding) return;
  requireShardable(plan, options.sharding.meet.host);
  getShardToken();
}

/** Runs `plan`, and writes its history and server logs to `options.runDirectory`. */
export async function executePlan(plan: Plan, options: ExecutePlanOptions): Promise<void> {
  const { runDirectory } = options;
  const cpuSecondsBefore = options.first ? 0 : getProcessUsage().cpuSeconds;
  requireRunnable(plan, options);
  // Rejects an invalid setting before anything is written.
  isAotCacheEnabled();
  const inspection = plan.scenario.registry.connect && inspectExistingCluster(plan, options);
  // An input error prevents the run. Any other error is recorded, and makes the run invalid.
  await inspection?.catch((error) => {
    if (error instanceof InputError) throw error;
  });
  createRunDirectory(runDirectory);
  await Deno.writeTextFile(join(runDirectory, SCENARIO_FILE), formatScenarioYaml(plan.scenario));
  saveRerunOptions(runDirectory, extractRerunOptions(options));
  await orchestrateRun(
    plan,
    { ...options, cpuSecondsBefore, inspection },
    { onPrepared: prepareAotCache },
  );
}

async function inspectExistingCluster({ scenario, schedule }: Plan, options: ExecutePlanOptions) {
  const { driver, registry } = scenario;
  const namespace = generateNamespace();
  const cluster = createExistingClusterContext(scenario, namespace, options, options.signal);
  const observed = await requirePart(driver, "existing").inspect(registry, cluster, {
    clientCount: Math.ceil(schedule.members.length / (options.sharding?.count ?? 1)),
    acceptForeign: options.acceptForeign ?? false,
  });
  return { cluster, observed };
}
