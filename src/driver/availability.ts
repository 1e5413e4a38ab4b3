import { range } from "../common/collections.ts";
import { containsQuorum, type Quorum } from "../model/quorum.ts";
import type {
  AvailabilityRule,
  ConnectivityPredicate,
  ServerRole,
  ServerStatus,
} from "./registry_driver.ts";

/** A partitioned leader keeps reporting its role for some time, so only the highest term counts. */
export function findLeaders(statuses: ServerStatus[]): number[] {
  const newest = Math.max(...statuses.map(({ term }) => term ?? -1));
  return range(statuses.length).filter((index) => statuses[index].term === newest);
}

function findFollowers(statuses: ServerStatus[]): number[] {
  return range(statuses.length).filter((index) => statuses[index].role === "follower");
}

export const LEADERSHIP_ROLES: Record<string, ServerRole> = {
  leader: { getMaxCount: () => 1, findHolders: findLeaders },
  follower: { getMaxCount: (servers) => servers - 1, selectsOne: true, findHolders: findFollowers },
  followers: { getMaxCount: (servers) => servers - 1, findHolders: findFollowers },
};

/** The leader's index, if `canCommit` is true for it and the followers that it can reach. */
export function findWorkingLeader(
  statuses: ServerStatus[],
  isConnected: ConnectivityPredicate,
  canCommit: (indexes: number[]) => boolean,
): number | undefined {
  const followers = findFollowers(statuses);
  return findLeaders(statuses).find((leader) =>
    canCommit([leader, ...followers.filter((follower) => isConnected(leader, follower))])
  );
}

/** For servers of which a quorum must store each change. */
export function createQuorumRule<Server>(
  getQuorum: (settings: Server) => Quorum,
): AvailabilityRule<Server> {
  const canServe = (settings: Server, indexes: number[]) =>
    containsQuorum(getQuorum(settings), indexes);
  return {
    getQuorum,
    canServe,
    isAvailable: (settings, statuses, isConnected) =>
      findWorkingLeader(statuses, isConnected, (indexes) => canServe(settings, indexes)) !==
      undefined,
  };
}

/** For servers without a quorum, of which each accepts writes independently. */
export const ANY_SERVER_RULE: AvailabilityRule<unknown> = {
  canServe: (_, runningIndexes) => runningIndexes.length > 0,
  isAvailable: (_, statuses) => statuses.some(({ serving }) => serving),
};
