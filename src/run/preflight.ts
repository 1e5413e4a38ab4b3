import { totalmem } from "node:os";
import process from "node:process";
import { range, sum } from "../common/collections.ts";
import { InputError } from "../common/errors.ts";
import { formatBytes, formatCount, formatCountWithNoun, formatRunTitle } from "../common/format.ts";
import { countEphemeralPorts, getOpenFileLimit } from "../common/system.ts";
import { findServerIndexes, type ServerDescriptor } from "../driver/server_descriptors.ts";
import { getServerSelections, type ServerSelection } from "../model/actions.ts";
import type { Group } from "../model/group.ts";
import type { Plan } from "../scenario/load.ts";
import type { Placement } from "./run_context.ts";

/** Returns the maximum number of concurrent clients in the groups that `includes` accepts. */
export function computePeakClients(plan: Plan, includes = (_group: Group) => true): number {
  const { scenario: { groups }, schedule: { members, warmup, timeline } } = plan;
  const included = groups.map(includes);
  let [running, peak] = [0, 0];
  for (const action of [...warmup, ...timeline]) {
    if (action.on !== "client" || !included[members[action.slot].group]) continue;
    if (action.op === "start") peak = Math.max(peak, ++running);
    if (action.op === "stop" || action.op === "crash") running--;
  }
  return peak;
}

/** Returns the maximum connection count of any server, including clients that fail over to it. */
export function computePeakConnections(plan: Plan): number {
  const { groups, serverDescriptors } = plan.scenario;
  const unavailableCount = computeMaxUnavailableServers(plan);
  const loads = serverDescriptors.map(() => 0);
  for (const similarGroups of Map.groupBy(groups, ({ servers }) => servers.join()).values()) {
    const { servers } = similarGroups[0];
    const clients = computePeakClients(plan, (group) => similarGroups.includes(group));
    const clientsPerServer = clients / Math.max(1, servers.length - unavailableCount);
    for (const server of new Set(servers)) loads[server] += clientsPerServer;
  }
  return Math.ceil(Math.max(...loads));
}

/** Returns the maximum number of servers that are unreachable while the others can still serve. */
function computeMaxUnavailableServers({ scenario, schedule }: Plan): number {
  const { driver: { availability }, registry, serverDescriptors: servers } = scenario;
  const acceptsClients = ({ names }: ServerSelection) =>
    names.map((name) => findServerIndexes(servers, name))
      .some((indexes) => indexes.length === 0 || indexes.some((i) => servers[i].acceptsClients));
  const partitionedByRule = new Map<number, number>();
  let [downCount, maxCount] = [0, 0];
  for (const action of schedule.timeline) {
    const selections = getServerSelections(action).filter(acceptsClients);
    if (action.on === "server" && selections.length > 0) {
      downCount = Math.max(0, downCount + (["start", "resume"].includes(action.op) ? -1 : 1));
    } else if (action.op === "impose" && action.effect.kind === "hold" && selections.length > 0) {
      partitionedByRule.set(action.rule, Math.min(...selections.map(({ size }) => size)));
    } else if (action.op === "lift") partitionedByRule.delete(action.rule);
    maxCount = Math.max(maxCount, downCount + sum(partitionedByRule.values()));
  }
  // Servers that cannot serve keep no connections. Those that accept clients are last in `servers`.
  const listRemaining = () => range(Math.max(0, servers.length - maxCount));
  while (maxCount > 0 && !availability.canServe(registry, listRemaining())) maxCount--;
  return maxCount;
}

/** A limit that the operating system does not report is infinite. */
export interface MachineLimits {
  /** Per process. */
  openFiles: number;
  /** Ephemeral ports per destination address. */
  ports: number;
  memoryBytes: number;
}

// Lower bounds, well below the measured values, so that no run that would succeed is rejected.
const BASELINE_FILES = 30;
const HARNESS_BYTES = 100 * 1024 ** 2;
const BYTES_PER_CLIENT = 5 * 1024;
const SERVER_BYTES = 50 * 1024 ** 2;

/** The scenario is valid, but exceeds a resource limit of this machine. */
export class InsufficientResourcesError extends InputError {}

/** The part of a run that this machine executes, and the machine's limits. */
interface LocalLoad extends MachineLimits {
  plan: Plan;
  clientShare: number;
  /** The servers that inherit this process's limits. A container has those of its engine. */
  servers: ServerDescriptor[];
  /** The clients connect to servers of an existing cluster. */
  usesExternalServers: boolean;
}

export function requireResources(plan: Plan, placement: Placement): void {
  const problems = findResourceProblems(plan, {
    openFiles: getOpenFileLimit(),
    ports: countEphemeralPorts(),
    memoryBytes: Math.min(totalmem(), process.constrainedMemory() || Infinity),
  }, placement);
  if (problems.length === 0) return;
  const title = formatRunTitle(plan.name, plan.variant);
  const lines = problems.map((problem) => `${title}: ${problem}`);
  throw new InsufficientResourcesError(lines.join("\n"));
}

/** Returns a message, with a remedy, for each of `limits` that `plan` exceeds. */
export function findResourceProblems(plan: Plan, limits: MachineLimits, placement: Placement = {}) {
  const { registry, serverDescriptors } = plan.scenario;
  // An existing cluster replaces only the first tier.
  const started = serverDescriptors.filter(({ tier }) =>
    !registry.connect || tier !== serverDescriptors[0].tier
  );
  const load = {
    ...limits,
    plan,
    clientShare: 1 / (placement.sharding?.count ?? 1),
    servers: placement.runner === "docker" ? [] : started,
    usesExternalServers: !started.some(({ acceptsClients }) => acceptsClients),
  };
  return [...checkOpenFiles(load), ...checkPorts(load), ...checkMemory(load)];
}

function* checkOpenFiles({ plan, clientShare, servers, openFiles }: LocalLoad): Generator<string> {
  const { groups, workers } = plan.scenario;
  const hasClientFacingServer = servers.some(({ acceptsClients }) => acceptsClients);
  const simulatedCount = clientShare * computePeakClients(plan, ({ real }) => !real);
  const processes = [{
    label: "the busiest server",
    sockets: hasClientFacingServer ? computePeakConnections(plan) : 0,
    alternative: "add servers",
  }, {
    // Without "workers", the worker count is derived from the limit.
    label: "each worker",
    sockets: workers ? Math.ceil(simulatedCount / workers) : 0,
    alternative: 'raise or remove "workers"',
  }, {
    // A listener for each server, and both sides of a connection.
    label: "the proxy of the real clients",
    sockets: sum(groups.map(({ real, count, servers }) => real ? count * (servers.length + 2) : 0)),
    alternative: "use fewer real clients",
  }];
  for (const { label, sockets, alternative } of processes) {
    const required = sockets + BASELINE_FILES;
    if (required <= openFiles) continue;
    const recommended = 2 ** Math.ceil(Math.log2(2 * required));
    yield `${label} needs at least ${formatCount(required)} open files, but the limit per ` +
      `process is ${formatCount(openFiles)}. Run "ulimit -n ${recommended}" (if that is not ` +
      `permitted, on Linux "sudo prlimit --pid $$ --nofile=${recommended}"), or ${alternative}.`;
  }
}

/** Clients connect to local servers from many loopback addresses, but to others from only one. */
function* checkPorts({ plan, clientShare, usesExternalServers, ports }: LocalLoad) {
  const required = usesExternalServers ? Math.floor(clientShare * computePeakConnections(plan)) : 0;
  if (required <= ports) return;
  yield `${formatCountWithNoun(required, "connection")} to one server need a local port each, ` +
    `but there are ${formatCount(ports)}. ` +
    `Run "sudo sysctl -w net.ipv4.ip_local_port_range='1024 65535'", ` +
    'or list more servers in "registry.connect".';
}

function* checkMemory({ plan, clientShare, servers, memoryBytes }: LocalLoad): Generator<string> {
  const { driver, groups, registry } = plan.scenario;
  const clients = Math.round(clientShare * computePeakClients(plan));
  const payloads = groups.filter(({ kind, payloadBytes }) => kind === "providers" && payloadBytes)
    .map((group) => group.payloadBytes * computePeakClients(plan, (other) => other === group));
  // A heap uses memory only as it fills. Each client-facing server stores every registration.
  const stored = Math.min(sum(payloads), driver.servers.getHeapBytes?.(registry) ?? Infinity);
  const required = HARNESS_BYTES + clients * BYTES_PER_CLIENT +
    sum(servers.map(({ acceptsClients }) => SERVER_BYTES + (acceptsClients ? stored : 0)));
  if (required <= memoryBytes) return;
  const recommended = Math.ceil(2 * required / 1024 ** 3);
  const serverCount = formatCountWithNoun(servers.length, "server");
  yield `${formatCountWithNoun(clients, "client")} and ${serverCount} need at least ` +
    `${formatBytes(required)} of memory, but there are ${formatBytes(memoryBytes)}. Give the ` +
    `container more ("docker run --memory ${recommended}g"), or use a larger machine or ` +
    "fewer clients.";
}
