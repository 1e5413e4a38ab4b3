import type { ViewTracker } from "../analysis/tracking/tracker.ts";
import { formatCountWithNoun, formatMs } from "../common/format.ts";
import type { Scenario } from "../scenario/scenario.ts";

type SettleLimits = Pick<Scenario, "horizonMs" | "settle">;

/**
 * Returns true once the run has been converged for `horizonMs` after the last action, false once
 * `settle` has expired, and `undefined` before either.
 */
export function checkSettled(
  { horizonMs, settle }: SettleLimits,
  lastActionAt: number,
  /** Infinite while a view is stale, or a server is unhealthy. */
  convergedSince: number,
  now: number,
): boolean | undefined {
  const convergedFrom = Math.max(lastActionAt, convergedSince);
  if (convergedFrom + horizonMs <= Math.min(now, lastActionAt + settle)) return true;
  return now >= lastActionAt + settle ? false : undefined;
}

interface UnsettledState {
  tracker: Pick<ViewTracker, "staleEntryCount" | "staleValueCount">;
  unhealthyServers: string[];
  /** How long the run had been converged when `settle` expired. Negative if it had not. */
  correctMs: number;
}

/** Describes why the run had not settled when `settle` expired. */
export function describeUnsettledState(
  { horizonMs, settle }: SettleLimits,
  { tracker: { staleEntryCount, staleValueCount }, unhealthyServers, correctMs }: UnsettledState,
): string {
  const listedCount = staleEntryCount - staleValueCount;
  const causes = [
    listedCount > 0 && `${formatCountWithNoun(listedCount, "entry is", "entries are")} stale`,
    staleValueCount > 0 &&
    `${formatCountWithNoun(staleValueCount, "watcher has", "watchers have")} a stale value`,
    ...unhealthyServers,
  ];
  return causes.filter(Boolean).join(", ") ||
    `views were correct for ${formatMs(Math.max(0, correctMs))} when settle ` +
      `(${formatMs(settle)}) expired; ${formatMs(horizonMs)} (the horizon) is required`;
}
