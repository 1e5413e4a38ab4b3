import { sum } from "../../src/common/collections.ts";
import { formatCount } from "../../src/common/format.ts";
import type { Plan } from "../../src/scenario/load.ts";
import { reportTarget } from "../metrics.ts";
import { getSessionMs } from "./script.ts";

/** Covers Rollcall's probes, and the parent nodes that only its clients create on demand. */
const REQUEST_TOLERANCE_SHARE = 0.03;

/** The measurements of one client in one round. The servers' counters precede the final closes. */
export interface Round {
  cpuSeconds: number;
  memoryBytes: number;
  deliveries: number;
  /** From the first provider's start until every consumer has read the last. */
  convergedMs: number;
  /** Keep-alives included. */
  requests: number;
  /**
   * The listings among `requests` that follow a child-watch notification. A one-shot watch reports
   * all changes until it is set again as one, so a slower client makes fewer.
   */
  relistings: number;
  watches: number;
}

/** `counters` has one element per server. */
export function sumServerCounters(counters: Record<string, number>[]) {
  return {
    requests: sum(counters.map(({ requests }) => requests)),
    relistings: sum(counters.map(({ childNotifications = 0 }) => childNotifications)),
    watches: sum(counters.map(({ watches }) => watches)),
  };
}

/**
 * Reports whether a peer had the same watches as Rollcall in every round, and made the same requests
 * apart from relistings. The tolerance is `REQUEST_TOLERANCE_SHARE`, plus the keep-alives of the time
 * by which one of them converged later, plus one keep-alive per client for the timers' phase.
 */
export function reportEqualWork(
  plan: Plan,
  title: string,
  rollcallRounds: Round[],
  peerRounds: Round[],
): boolean {
  const keepAliveIntervalMs = getSessionMs(plan) / 3;
  const comparisons = rollcallRounds.map((rollcall, index) => {
    const peer = peerRounds[index];
    const [rollcallCount, peerCount] = [rollcall, peer].map((r) => r.requests - r.relistings);
    const keepAliveCount = 1 +
      Math.abs(peer.convergedMs - rollcall.convergedMs) / keepAliveIntervalMs;
    return {
      hasSameWatches: rollcall.watches === peer.watches,
      difference: Math.abs(peerCount - rollcallCount),
      tolerance: REQUEST_TOLERANCE_SHARE * rollcallCount +
        keepAliveCount * plan.schedule.members.length,
    };
  });
  const [worst] = comparisons.toSorted((a, b) =>
    b.difference / b.tolerance - a.difference / a.tolerance
  );
  return [
    reportTarget(
      `${title}: the same number of watches in every round`,
      comparisons.every(({ hasSameWatches }) => hasSameWatches),
    ),
    reportTarget(
      `${title}: the requests other than relistings differ by ${formatCount(worst.difference)}; ` +
        `at most ${formatCount(Math.round(worst.tolerance))} is allowed`,
      comparisons.every(({ difference, tolerance }) => difference <= tolerance),
    ),
  ].every(Boolean);
}
