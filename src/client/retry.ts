import type { Host } from "./host.ts";
import type { Timer } from "./timers.ts";

/** Calls `retry` after an exponential back-off for `failureCount`, with up to 50% jitter. */
export function scheduleRetry(
  host: Host,
  { backoff, maxBackoff }: { backoff: number; maxBackoff: number },
  failureCount: number,
  retry: () => void,
): Timer {
  const maxDelayMs = Math.min(maxBackoff, backoff * 2 ** failureCount);
  return host.schedule(maxDelayMs * (0.5 + host.random() / 2), retry);
}

/** Yields each server once, always the first untried one of `servers`, which may change meanwhile. */
export function* iterateUntried(servers: readonly number[]): Generator<number> {
  const tried = new Set<number>();
  while (true) {
    const server = servers.find((candidate) => !tried.has(candidate));
    if (server === undefined) return;
    tried.add(server);
    yield server;
  }
}

/** One attempt of `tryServersInOrder`. */
export interface RemovalAttempt {
  server: number;
  /** An earlier attempt sent the request and got no reply. */
  isRetry: boolean;
  /** Call it once the server may have received the request. */
  markSent(): void;
}

/** `failed`: no reply, so the next server is tried. */
export type RemovalOutcome = "removed" | "absent" | "failed";

/**
 * Removes a registration or session through the first of `servers` that replies. `absent` rejects
 * with `absentMessage`, unless an earlier attempt may have removed it and lost only the reply.
 */
export async function tryServersInOrder(
  servers: Iterable<number>,
  remove: (attempt: RemovalAttempt) => Promise<RemovalOutcome>,
  absentMessage = "it was not registered",
): Promise<void> {
  let wasSent = false;
  for (const server of servers) {
    const isRetry = wasSent;
    const outcome = await remove({ server, isRetry, markSent: () => wasSent = true });
    if (outcome === "removed" || outcome === "absent" && isRetry) return;
    if (outcome === "absent") throw new Error(absentMessage);
  }
  throw new Error("no server would serve the request");
}
