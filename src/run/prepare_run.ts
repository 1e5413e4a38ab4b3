import { type Cluster, prepareCluster, usesAotCache } from "../cluster/cluster.ts";
import type { Launcher } from "../cluster/server.ts";
import { sum } from "../common/collections.ts";
import { getProcessUsage } from "../common/system.ts";
import type { ExistingClusterContext } from "../driver/registry_driver.ts";
import { createAssignments } from "../fleet/assignments.ts";
import { WorkerPool } from "../fleet/worker_pool.ts";
import type { WorkerListener } from "../fleet/worker_process.ts";
import { getServerSelections } from "../model/actions.ts";
import { hasGateOn } from "../model/rules.ts";
import { applyObservedSettings } from "../scenario/scenario.ts";
import { ShardCoordinator } from "../shards/shard_coordinator.ts";
import { ClusterCircuitBreaker } from "./circuit_breaker.ts";
import { ClusterMonitor, FREQUENT_PROBE_INTERVAL_MS } from "./cluster_monitor.ts";
import { FaultInjector } from "./fault_injector.ts";
import { createRunHeader, type HeaderInputs } from "./header.ts";
import { HostSampler } from "./host_sampler.ts";
import { NamespaceLockFile } from "./namespace_lock_file.ts";
import { applyHandshakes, planProcesses, validateSettleTimeout } from "./real_clients.ts";
import type { RunContext } from "./run_context.ts";
import { SAMPLE_INTERVAL_MS } from "./server_prober.ts";

export type PreparedRun = Awaited<ReturnType<typeof monitorCluster>>;

/** What differs between a measured run and the training run for an AOT cache. */
export interface ClusterHooks {
  launch?: Launcher;
  /** Called before any worker or server is started. */
  onPrepared?(run: RunContext, cluster: Cluster): Promise<void>;
}

/**
 * Starts the workers and the servers, and waits until the servers serve. Records the history's
 * header, even if it fails. Disposing of `run.resources` releases, in this order: the workers, the
 * shard connections, the cluster and the namespace.
 */
export async function prepareRun(run: RunContext, hooks: ClusterHooks): Promise<PreparedRun> {
  const header: HeaderInputs = { startedAt: new Date(), handshakes: [] };
  try {
    run.enterPhase("preparing");
    const existing = await run.options.inspection;
    if (existing) {
      const scenario = applyObservedSettings(run.plan.scenario, existing.observed);
      run.plan = { ...run.plan, scenario };
      header.namespace = existing.cluster.namespace;
      lockNamespace(run, existing.cluster);
    }
    const cluster = run.resources.use(await createCluster(run, hooks, existing?.cluster));
    header.versions = cluster.versions;
    await hooks.onPrepared?.(run, cluster);
    const workers = await spawnWorkers(run, cluster, header.namespace);
    const startWorkers = async () => {
      header.handshakes = await workers.start(run.clock, run.signal);
      run.plan = { ...run.plan, scenario: applyHandshakes(run.plan.scenario, header.handshakes) };
      validateSettleTimeout(run.plan.scenario);
    };
    const startServers = async () => {
      await Promise.all(cluster.servers.map((server) => server.start(run.signal)));
      header.aotCache = usesAotCache(cluster);
    };
    const workersStarted = startWorkers();
    // A worker hosts the proxies through which the servers reach each other.
    if (cluster.topology.routes.length > 0) await workersStarted;
    await Promise.all([workersStarted, startServers()]);
    return await monitorCluster(run, cluster, workers);
  } finally {
    run.recorder.record(createRunHeader(run.plan, header), 0);
  }
}

/** The namespace is deleted last, when no client is left that could write to it again. */
function lockNamespace(run: RunContext, cluster: ExistingClusterContext): void {
  const { plan: { scenario }, options, resources } = run;
  const lockFile = resources.use(NamespaceLockFile.create(options.runDirectory, cluster.namespace));
  resources.defer(async () => {
    const detail = `removing ${cluster.namespace} from the cluster`;
    options.onProgress({ phase: "cleaning up", detail, clients: 0, connected: 0, wrongEntries: 0 });
    await lockFile.deleteNamespace(scenario.driver, cluster).catch(run.recordFailure);
  });
}

function createCluster(
  run: RunContext,
  { launch }: ClusterHooks,
  existingCluster?: ExistingClusterContext,
) {
  const { options, recorder, signal, started, reportProgress } = run;
  const { scenario: { driver, registry }, schedule: { timeline } } = run.plan;
  return prepareCluster(driver, registry, {
    existingCluster,
    runner: options.runner,
    launch,
    // The proxy adds latency and uses CPU, so by default servers use it only if a fault needs it.
    isProxied: registry.proxy === "always" ||
      timeline.some((action) => action.on === "network" && getServerSelections(action).length > 0),
    logDirectory: options.runDirectory,
    signal,
    reportProgress,
    onCrash(server, crash) {
      recorder.record({ type: "server-died", server: server.name, ...crash });
      started.injector?.noteServerCrash(server);
      started.monitor?.updateState();
    },
  });
}

/** Builds the adapters, waits for the other shards, and spawns the local workers. */
async function spawnWorkers(run: RunContext, cluster: Cluster, namespace = "") {
  const { plan, clock, recorder, resources, signal, reportProgress } = run;
  const { runDirectory, sharding } = run.options;
  const adapterContext = { directory: cluster.tempDirectory, signal, reportProgress };
  const processes = await planProcesses(plan, runDirectory, adapterContext);
  const coordinator = sharding && resources.use(new ShardCoordinator(plan, sharding));
  const remoteTransports = await coordinator?.waitForAgents(signal, reportProgress) ?? [];
  run.enterPhase("starting servers");
  const remoteWorkerCounts = remoteTransports.map(({ length }) => length);
  const options = { processes, namespace, remoteWorkerCounts };
  const assignments = createAssignments(plan, cluster.topology, options);
  const workers = new WorkerPool(assignments, remoteTransports, createWorkerListener(run, cluster));
  run.started.workers = resources.use(workers);
  for (const name of workers.names) recorder.merger.setWatermark(name, clock.now());
  return workers;
}

function createWorkerListener(run: RunContext, { servers }: Cluster): WorkerListener {
  const { clock, recorder } = run;
  const localCpuSeconds = new Map<string, number>();
  const hostSampler = new HostSampler(clock.now(), {
    getGeneratorCpuMs: () => 1000 * (getProcessUsage().cpuSeconds + sum(localCpuSeconds.values())),
    getServerPids: () => servers.flatMap(({ pid }) => pid ?? []),
  });
  return {
    onBatch({ name, shard }, { records, deliveries, until, status }) {
      if (shard === undefined) localCpuSeconds.set(name, status.cpuSeconds);
      recorder.merger.add(records);
      recorder.merger.addDeliveries(name, deliveries);
      recorder.merger.setWatermark(name, until);
      const hostRecord = hostSampler.takeSample(clock.now());
      if (hostRecord) recorder.record(hostRecord);
      run.started.monitor?.noteTraffic();
      run.notifyUpdate();
    },
    onClockMeasured: (record) => recorder.record(record),
    onFailure: run.abort,
    onInvalidation(error) {
      // Recorded here, because it may arrive during shutdown, when an abort has no effect.
      run.recordFailure(error);
      run.abort(error);
    },
  };
}

async function monitorCluster(run: RunContext, { servers }: Cluster, workers: WorkerPool) {
  const { plan, recorder, evidence, signal, started } = run;
  const { scenario, schedule } = plan;
  const { abort: limits } = scenario.registry;
  const breaker = limits && new ClusterCircuitBreaker(limits, run.abort);
  const monitor = new ClusterMonitor(scenario, servers, recorder, workers, breaker);
  started.monitor = monitor;
  const context = { plan, workers, monitor, recorder, evidence, signal };
  const injector = started.injector = new FaultInjector(context, servers);
  await monitor.waitUntilServing(signal);
  // Only a gate on the servers, or a step that selects servers, depends on roles and queue lengths.
  const probeFrequently = hasGateOn(scenario.gates, "servers") ||
    schedule.timeline.some((action) => getServerSelections(action).length > 0);
  monitor.probeIntervalMs = probeFrequently ? FREQUENT_PROBE_INTERVAL_MS : SAMPLE_INTERVAL_MS;
  return { workers, monitor, injector };
}
