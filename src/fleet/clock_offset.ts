import type { Clock } from "../common/time.ts";

export interface ClockOffset {
  /** How far the remote clock is ahead. */
  offsetMs: number;
  /** The maximum error of `offsetMs`, however asymmetric the network delays are. */
  uncertaintyMs: number;
}

/** Requests the remote time `roundCount` times, and uses the shortest round trip. */
export async function measureClockOffset(
  clock: Pick<Clock, "now">,
  requestTime: () => Promise<number>,
  roundCount: number,
): Promise<ClockOffset> {
  let best = { offsetMs: 0, uncertaintyMs: Infinity };
  for (let round = 0; round < roundCount; round++) {
    const sentAt = clock.now();
    const remoteTime = await requestTime();
    const uncertaintyMs = (clock.now() - sentAt) / 2;
    if (uncertaintyMs >= best.uncertaintyMs) continue;
    best = { offsetMs: remoteTime - (sentAt + uncertaintyMs), uncertaintyMs };
  }
  return best;
}
