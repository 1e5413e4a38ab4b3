import { findLeaders } from "../driver/availability.ts";
import type { ConnectivityPredicate, ServerStatus } from "../driver/registry_driver.ts";

/** A request to a server in one of these roles blocks until its timeout. */
const UNRESPONSIVE_ROLES = ["paused", "silent"];
const NOT_RUNNING_ROLES = ["down", "stopping", "paused"];

/** The indexes of the servers that are up and not paused. */
export function listRunningServers(statuses: ServerStatus[]): number[] {
  return [...statuses.keys()].filter((index) => !NOT_RUNNING_ROLES.includes(statuses[index].role));
}

export interface ClusterState {
  statuses: ServerStatus[];
  available: boolean;
  connected: ConnectivityPredicate;
  canServe(running: number[]): boolean;
}

/**
 * Sorts `indexes` so that the servers most likely to commit a write come first. Omits paused
 * servers while another one can commit.
 */
export function orderServers(indexes: number[], cluster: ClusterState): number[] {
  const { statuses, available, connected } = cluster;
  const running = listRunningServers(statuses);
  const leaders = findLeaders(statuses);
  const getRank = (index: number) => {
    if (UNRESPONSIVE_ROLES.includes(statuses[index].role)) return 4;
    if (!cluster.canServe(running.filter((peer) => connected(index, peer)))) return 3;
    if (!statuses[index].serving) return 2;
    return leaders.every((leader) => connected(index, leader)) ? 0 : 1;
  };
  const sorted = indexes.toSorted((a, b) => getRank(a) - getRank(b));
  if (!available || getRank(sorted[0]) > 0) return sorted;
  return sorted.filter((index) => statuses[index].role !== "paused");
}
