import type { ClientSettings, ServerSettings } from "./settings.ts";

/** The timeout of the health checker's queries and updates. */
export const CHECKER_TIMEOUT_MS = 2000;

/** How long a cache with `setting` keeps an answer. */
export function getCacheLifetimeMs(setting: ClientSettings["cache"], ttlMs: number): number {
  return setting === "ttl" ? ttlMs : setting === "forever" ? Infinity : setting;
}

export function computeTiming({ negativeTtl }: ServerSettings, client: ClientSettings) {
  const { checkEvery, checkFailures, timeout, attempts, maxBackoff } = client;
  // An attempt can wait once for UDP, and once for TCP.
  const retryMs = 2 * attempts * timeout + maxBackoff;
  // Counted even without `healthCheck`, since this group may subscribe to a group that has it.
  const checkMs = checkEvery + Math.max(checkFailures * checkEvery, CHECKER_TIMEOUT_MS);
  const lifetimes = [
    getCacheLifetimeMs(client.cache, client.ttl),
    getCacheLifetimeMs(client.negativeCache, negativeTtl),
  ];
  return {
    // The zone changes, and then a cache expires. A cache that never expires adds no delay.
    horizonMs: Math.max(retryMs, checkMs) + Math.max(0, ...lifetimes.filter(Number.isFinite)),
    sessionMs: client.healthCheck ? (checkFailures + 1) * checkEvery : undefined,
    notes: [],
  };
}
