import { range, sum } from "../common/collections.ts";

export function computeMajority(servers: number): number {
  return Math.floor(servers / 2) + 1;
}

/** For each group of servers, the voting weights by server index: 0 outside the group. */
export type Quorum = number[][];

export function createMajorityQuorum(serverCount: number): Quorum {
  return [range(serverCount).map(() => 1)];
}

/** Whether the servers at `indexes` have over half of the weight in over half of the groups. */
export function containsQuorum(quorum: Quorum, indexes: number[]): boolean {
  const hasMajority = (weights: number[]) =>
    sum(indexes.map((index) => weights[index] ?? 0)) >= computeMajority(sum(weights));
  return quorum.filter(hasMajority).length >= computeMajority(quorum.length);
}
