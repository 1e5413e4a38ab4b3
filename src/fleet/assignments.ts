import { availableParallelism } from "node:os";
import { range } from "../common/collections.ts";
import { countEphemeralPorts, getOpenFileLimit } from "../common/system.ts";
import type { ClusterTopology } from "../driver/registry_driver.ts";
import { getEndTime } from "../model/actions.ts";
import type { ClusterAccess } from "../model/cluster_access.ts";
import type { ProcessPlan } from "../model/process_plan.ts";
import type { Endpoint } from "../network/socket.ts";
import type { Plan } from "../scenario/load.ts";
import { type Assignment, toGroupSetup } from "./messages.ts";

/** A socket that a client or its predecessor has not closed yet, and one of the admin client. */
const MAX_EXTRA_FILES_PER_CLIENT = 2;
const OPS_WITH_EXTRA_FILES = new Set(["stop", "crash", "expire", "evict"]);
/** The share of the open file limit that is not planned for clients. */
const RESERVED_FILE_SHARE = 0.1;
const MIN_RESERVED_FILES = 100;
const CLIENTS_PER_CORE = 2500;
/** The other ports are reserved for probes, and for the sockets of crashed clients. */
const MAX_PORT_SHARE = 0.8;
const REAL_CLIENT_WORKER = "real-clients";

/** Returns the number of files that each client must be allowed, on average. */
export function computeFilesPerClient({ scenario, schedule: { members, timeline } }: Plan): number {
  // A network fault may delay the close of any client's socket.
  const extraCount = timeline.some(({ on }) => on === "network")
    ? Infinity
    : timeline.filter(({ on, op }) => on === "client" && OPS_WITH_EXTRA_FILES.has(op)).length;
  const extraShare = Math.min(MAX_EXTRA_FILES_PER_CLIENT, 2 * extraCount / (members.length || 1));
  return Math.max(scenario.driver.clients.socketsPerClient ?? 1, 1 + extraShare);
}

/** Returns the number of workers that this machine requires for its share of the clients. */
export function computeWorkerCount(plan: Plan, shardCount = 1): number {
  const { scenario, schedule } = plan;
  if (scenario.workers !== undefined) return scenario.workers;
  const clients = schedule.members.length / shardCount;
  const limit = getOpenFileLimit();
  const usableFiles = Math.min(limit * (1 - RESERVED_FILE_SHARE), limit - MIN_RESERVED_FILES);
  const neededForFiles = clients * computeFilesPerClient(plan) / Math.max(1, usableFiles);
  // Half of the cores are reserved for the servers.
  const neededForCpu = Math.min(clients / CLIENTS_PER_CORE, Math.floor(availableParallelism() / 2));
  return Math.ceil(Math.max(1, neededForFiles, neededForCpu));
}

export function getClusterAccess(plan: Plan, namespace: string): ClusterAccess {
  const { credentials, connect: addresses = [] } = plan.scenario.registry;
  return { namespace, credentials, addresses };
}

/**
 * Enables multiple source addresses if `clients` could exhaust `ports`, as when all fail over to
 * one server. An existing cluster is always reached from a single address.
 */
export function getClientEndpoints(
  { servers }: ClusterTopology,
  { clients, namespace, ports }: { clients: number; namespace: string; ports: number },
): Endpoint[] {
  const useManySourceAddresses = namespace === "" && clients > MAX_PORT_SHARE * ports;
  return servers.map(({ endpoint }) =>
    useManySourceAddresses ? { ...endpoint, useManySourceAddresses } : endpoint
  );
}

interface AssignmentOptions {
  processes: ProcessPlan[];
  namespace: string;
  /** The worker count of each shard from the second on. */
  remoteWorkerCounts: number[];
}

/**
 * Distributes the clients over workers. The server proxies and the real clients each get a separate
 * worker, so that simulated clients cannot delay them.
 */
export function createAssignments(
  plan: Plan,
  topology: ClusterTopology,
  { processes, namespace, remoteWorkerCounts }: AssignmentOptions,
): Assignment[] {
  const { scenario, schedule } = plan;
  const shardCount = remoteWorkerCounts.length + 1;
  const workerCounts = [computeWorkerCount(plan, shardCount), ...remoteWorkerCounts];
  const formatWorkerName = (shard: number, worker: number) =>
    `${shardCount > 1 ? `shard-${shard + 1}/` : ""}worker-${worker + 1}`;
  // The contenders of a lock share its counter, so they must share a process.
  const locks = [...new Set(scenario.groups.flatMap(({ contention }) => contention?.lock ?? []))];
  const workerNamesBySlot = schedule.members.map(({ group }, slot) => {
    const { contention, real } = scenario.groups[group];
    if (real) return REAL_CLIENT_WORKER;
    const index = contention ? locks.indexOf(contention.lock) : slot;
    const shard = index % shardCount;
    return formatWorkerName(shard, Math.floor(index / shardCount) % workerCounts[shard]);
  });
  const load = { clients: schedule.members.length, namespace, ports: countEphemeralPorts() };
  const common = {
    seed: scenario.seed,
    clientModule: scenario.driver.clients.moduleUrl,
    endpoints: getClientEndpoints(topology, load),
    clientFacingServers: scenario.serverDescriptors
      .flatMap(({ acceptsClients }, index) => acceptsClients ? index : []),
    quorum: scenario.driver.availability.getQuorum?.(scenario.registry),
    access: getClusterAccess(plan, namespace),
    routes: [],
    processes: [],
    groups: scenario.groups.map(toGroupSetup),
    lastId: schedule.lastId,
  };
  const createAssignment = (name: string, overrides: Partial<Assignment>): Assignment => {
    const isOwned = ({ slot }: { slot: number }) => workerNamesBySlot[slot] === name;
    const timeline: Assignment["timeline"] = [
      { on: "locks", op: "open", at: 0 },
      ...schedule.timeline.flatMap((action): Assignment["timeline"] => {
        if (action.on === "network") return [{ on: "network", at: action.at, step: action.step! }];
        return action.on === "client" && isOwned(action) ? [action] : [];
      }),
      { on: "locks", op: "close", at: getEndTime(schedule) },
    ];
    const [members, warmup] = [schedule.members.filter(isOwned), schedule.warmup.filter(isOwned)];
    return { ...common, name, members, warmup, timeline, ...overrides };
  };
  const assignments = workerCounts.flatMap((count, shard) =>
    range(count).map((worker) =>
      createAssignment(formatWorkerName(shard, worker), shard > 0 ? { shard: shard + 1 } : {})
    )
  );
  const { routes } = topology;
  if (processes.length > 0) assignments.push(createAssignment(REAL_CLIENT_WORKER, { processes }));
  if (routes.length > 0) assignments.push(createAssignment("proxy", { routes }));
  return assignments;
}
