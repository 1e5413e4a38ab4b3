import { setTimeout as sleep } from "node:timers/promises";

/** Monotonic milliseconds since the start of a run, synchronized between its processes. */
export class Clock {
  #offsetMs = -performance.now();

  now(): number {
    return performance.now() + this.#offsetMs;
  }

  adjust(offsetMs: number): void {
    this.#offsetMs += offsetMs;
  }
}

/** Rounds `t` to the history's resolution of 0.01 ms. */
export function roundTimestamp(t: number): number {
  return Math.round(t * 100) / 100;
}

/** Adds without floating-point error, which could move a record across a window's bound. */
export function addMs(t: number, ms: number): number {
  return Math.round((t + ms) * 1e6) / 1e6;
}

export const MICROSECONDS_PER_MS = 1000;

export function toMicroseconds(ms: number): number {
  return Math.round(ms * MICROSECONDS_PER_MS);
}

/** Polls `condition` every `intervalMs`. Returns false if it is still false after `timeoutMs`. */
export async function pollUntil(
  condition: () => boolean | Promise<boolean>,
  { intervalMs, timeoutMs, signal }: {
    intervalMs: number;
    timeoutMs: number;
    signal?: AbortSignal;
  },
): Promise<boolean> {
  const deadline = performance.now() + timeoutMs;
  while (!(await condition())) {
    if (performance.now() >= deadline) return false;
    await sleep(intervalMs, undefined, { signal });
  }
  return true;
}
