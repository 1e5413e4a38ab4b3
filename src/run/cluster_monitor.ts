import type { Server } from "../cluster/server.ts";
import { RunError } from "../common/errors.ts";
import { pollUntil, roundTimestamp } from "../common/time.ts";
import { findLeaders } from "../driver/availability.ts";
import type { ConnectivityPredicate, ServerStatus } from "../driver/registry_driver.ts";
import type { WorkerPool } from "../fleet/worker_pool.ts";
import type { ServerOperation, ServerState } from "../model/actions.ts";
import { PROBE_TIMEOUT_MS } from "../network/probe_request.ts";
import {
  createCrossingPredicate,
  type CrossingPredicate,
  getServerNode,
  type NetworkChange,
} from "../network/rule.ts";
import type { Scenario } from "../scenario/scenario.ts";
import type { ClusterCircuitBreaker } from "./circuit_breaker.ts";
import type { Recorder } from "./recorder.ts";
import { listRunningServers, orderServers } from "./server_order.ts";
import { SAMPLE_INTERVAL_MS, ServerProber } from "./server_prober.ts";
import { ServerStateTracker } from "./server_state_tracker.ts";

const FORMATION_TIMEOUT_MS = 60_000;
const FORMATION_PROBE_INTERVAL_MS = 50;
export const FREQUENT_PROBE_INTERVAL_MS = 100;

function separatesServers(crosses: CrossingPredicate, a: number, b: number): boolean {
  return crosses(getServerNode(a), getServerNode(b)) || crosses(getServerNode(b), getServerNode(a));
}

/** Derives the cluster's availability, elections and health from its servers' statuses. */
export class ClusterMonitor {
  /** At most `SAMPLE_INTERVAL_MS`. Probes are a large part of this process's idle CPU time. */
  probeIntervalMs = FORMATION_PROBE_INTERVAL_MS;
  /** Since when every server has served that the active faults allow to. Absent if one does not. */
  recoveredSince?: number;
  readonly #trackers: ServerStateTracker[];
  readonly #terms = new Set<string>();
  readonly #rules = new Map<number, { crosses: CrossingPredicate; cuts: boolean }>();
  readonly #stopped = new AbortController();
  readonly #proberRuns: Promise<void>[];
  readonly #connected: ConnectivityPredicate = (a, b) =>
    !this.#rules.values().some(({ crosses, cuts }) => cuts && separatesServers(crosses, a, b));
  #serverOrder: number[] = [];
  #wasAvailable = true;
  #availabilityChangedAt = 0;
  #highestTerm?: number;

  constructor(
    readonly scenario: Pick<Scenario, "driver" | "registry" | "serverDescriptors" | "horizonMs">,
    servers: Server[],
    readonly recorder: Recorder,
    readonly workers: WorkerPool,
    breaker?: ClusterCircuitBreaker,
  ) {
    // A client renews its session at least twice within the horizon.
    const maxReplyGapMs = Math.max(PROBE_TIMEOUT_MS, scenario.horizonMs / 2);
    this.#trackers = servers.map((server) => new ServerStateTracker(server, maxReplyGapMs));
    // For servers that accept no clients, commits are the only sign of activity.
    const backends = this.#trackers.filter((_, i) => !scenario.serverDescriptors[i].acceptsClients);
    this.#proberRuns = this.#trackers.map((tracker, index) =>
      new ServerProber(tracker, {
        recorder,
        breaker,
        signal: this.#stopped.signal,
        allowOverlap: !scenario.registry.connect,
        getIntervalMs: () => this.probeIntervalMs,
        getLinkBytes: () => workers.sumStatus((status) => status.linkBytes[index]),
        onCommit: (t) => backends.forEach((backend) => backend.noteActivity(t)),
        onProbe: (t, silentSince) => this.updateState(t, silentSince),
      }).run()
    );
  }

  get statuses(): ServerStatus[] {
    return this.#trackers.map(({ status }) => status);
  }

  /** A partition counts from its start: servers detect it later, but cannot commit across it. */
  get available(): boolean {
    const { statuses, scenario: { serverDescriptors, registry } } = this;
    if (statuses.some(({ writeRejection }) => writeRejection)) return false;
    if (registry.connect) {
      // The listed servers may be a subset of the cluster, and need not include the leader.
      const tiers = Map.groupBy(statuses, (_, index) => serverDescriptors[index].tier);
      return tiers.values().every((tier) => tier.some(({ serving }) => serving));
    }
    return this.scenario.driver.availability.isAvailable(registry, statuses, this.#connected);
  }

  /** Each server that should serve but does not, with its role. */
  get unhealthyServers(): string[] {
    return this.#findUnhealthy(this.statuses).map((index) => this.#describeRole(index));
  }

  /** Resolves when every server serves. Throws if one exits, or after `FORMATION_TIMEOUT_MS`. */
  async waitUntilServing(signal: AbortSignal): Promise<void> {
    const isFormed = () => this.available && this.statuses.every(({ serving }) => serving);
    const isFormedOrFailed = () => isFormed() || this.statuses.some(({ role }) => role === "down");
    await pollUntil(isFormedOrFailed, { intervalMs: 5, timeoutMs: FORMATION_TIMEOUT_MS, signal });
    if (isFormed()) return;
    const roles = this.#trackers.map((_, index) => this.#describeRole(index)).join(", ");
    throw new RunError("server-start-failed", `The servers did not start to serve: ${roles}.`);
  }

  #describeRole(index: number): string {
    const { server, status } = this.#trackers[index];
    return `${server.name} is ${status.role}`;
  }

  /** Call after each batch from a worker. */
  noteTraffic(): void {
    const t = this.recorder.clock.now();
    const connectedCount = this.workers.sumStatus((status) => status.connected);
    for (const [index, tracker] of this.#trackers.entries()) {
      const replyBytes = this.workers.sumStatus((status) => status.replyBytes[index]);
      tracker.noteTraffic({ replyBytes, connectedCount }, t);
    }
  }

  noteNetwork(change: NetworkChange, due: number): void {
    if (change.op === "reset") this.#noteReset(createCrossingPredicate(change.boundary), due);
    if (change.op === "lift" && change.reset) {
      this.#noteReset(this.#rules.get(change.rule)!.crosses, due);
    }
    if (change.op === "lift") this.#rules.delete(change.rule);
    if (change.op === "impose") {
      const cuts = change.effect.kind === "hold";
      this.#rules.set(change.rule, { crosses: createCrossingPredicate(change.boundary), cuts });
    }
    this.updateState(due);
  }

  #noteReset(crosses: CrossingPredicate, due: number): void {
    if (!this.scenario.driver.availability.resetDetachesFollowers) return;
    const { statuses } = this;
    const leaders = findLeaders(statuses);
    for (const [index, { role }] of statuses.entries()) {
      const isDetached = leaders.some((leader) => separatesServers(crosses, leader, index));
      if (role === "follower" && isDetached) this.#trackers[index].noteDetached(due);
    }
  }

  noteOperation(index: number, op: ServerOperation["op"], state: ServerState, due: number): void {
    this.#trackers[index].noteOperation(op, state, due);
    this.updateState(due);
  }

  /** Records the state changes at time `t`. A new outage is dated back to `since`. */
  updateState(t = this.recorder.clock.now(), since = t): void {
    if (this.#stopped.signal.aborted) return;
    const { available, statuses } = this;
    const wasAvailable = this.#wasAvailable;
    const elected = this.#recordElections(statuses);
    // An election that fits between two infrequent probes counts for the whole interval.
    if (elected && available && wasAvailable && this.probeIntervalMs === SAMPLE_INTERVAL_MS) {
      this.#recordAvailability(false, t, t - SAMPLE_INTERVAL_MS);
    }
    this.#recordAvailability(available, t, since);
    if (this.#findUnhealthy(statuses).length > 0) this.recoveredSince = undefined;
    else this.recoveredSince ??= this.recorder.clock.now();
    this.#updateServerOrder(statuses, available);
  }

  #updateServerOrder(statuses: ServerStatus[], available: boolean): void {
    const { driver, registry, serverDescriptors } = this.scenario;
    const indexes = serverDescriptors.flatMap(({ acceptsClients }, i) => acceptsClients ? i : []);
    const canServe = (running: number[]) => driver.availability.canServe(registry, running);
    const connected = this.#connected;
    const order = orderServers(indexes, { statuses, available, connected, canServe });
    if (order.join() === this.#serverOrder.join()) return;
    this.#serverOrder = order;
    this.workers.broadcast({ type: "server-order", servers: order });
  }

  #recordAvailability(available: boolean, t: number, since: number): void {
    if (available === this.#wasAvailable) return;
    const previousChangeAt = this.#availabilityChangedAt;
    this.#wasAvailable = available;
    // A step is recorded at its due time, which may precede the previous change.
    const changedAt = Math.max(t, previousChangeAt, this.recorder.processedUntil);
    this.#availabilityChangedAt = changedAt;
    if (available) return this.recorder.record({ type: "available" }, changedAt);
    this.recorder.record({
      type: "unavailable",
      since: since < t ? roundTimestamp(Math.max(since, previousChangeAt)) : undefined,
      reason: this.statuses.find(({ writeRejection }) => writeRejection)?.writeRejection,
    }, changedAt);
  }

  /** Returns whether it recorded an election. */
  #recordElections(statuses: ServerStatus[]): boolean {
    const { servers, connect } = this.scenario.registry;
    if (servers === 1 && !connect) return false;
    const countBefore = this.#terms.size;
    for (const [index, { role, term, leaderTerm }] of statuses.entries()) {
      const { name, incarnation } = this.#trackers[index].server;
      if (role === "standalone") continue;
      // The leader of an existing cluster need not be listed, and its terms never restart from 0.
      const seenTerm = connect ? term ?? leaderTerm : term;
      if (seenTerm === undefined || connect && seenTerm <= (this.#highestTerm ?? -1)) continue;
      const termKey = `${name} ${incarnation} ${seenTerm}`;
      if (this.#terms.has(termKey)) continue;
      this.#terms.add(termKey);
      this.#highestTerm = seenTerm;
      const server = term === undefined ? `a peer of ${name}` : name;
      this.recorder.record({ type: "election", server, term: seenTerm });
    }
    return this.#terms.size > countBefore;
  }

  async stop(): Promise<void> {
    this.#stopped.abort();
    await Promise.all(this.#proberRuns);
  }

  /** Returns the running servers that do not serve, although no fault prevents it. */
  #findUnhealthy(statuses: ServerStatus[]): number[] {
    if (statuses.every(({ serving }) => serving)) return [];
    const { driver, registry } = this.scenario;
    const running = listRunningServers(statuses);
    const nodes = running.map(getServerNode);
    const hasNetworkFault = this.#rules.values()
      .some(({ crosses }) => nodes.some((a) => nodes.some((b) => crosses(a, b))));
    if (hasNetworkFault || !driver.availability.canServe(registry, running)) return [];
    return running.filter((i) => !statuses[i].serving);
  }
}
