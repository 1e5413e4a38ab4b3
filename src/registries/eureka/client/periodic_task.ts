import type { Host } from "../../../client/host.ts";
import type { Timer } from "../../../client/timers.ts";

/** Runs `task` at a fixed rate, never concurrently. Overruns back off up to `maxBackoff`. */
export class PeriodicTask {
  #timer?: Timer;
  #running = false;
  #rerunRequested = false;
  #stopped = false;
  #delayMs: number;
  #dueAt: number;

  constructor(
    readonly host: Host,
    readonly interval: number,
    readonly maxBackoff: number,
    readonly task: (done: () => void) => void,
  ) {
    this.#delayMs = interval;
    // A random phase, because the clients of a real fleet start at different times.
    this.#dueAt = host.now() + interval * host.random();
  }

  /** Runs the task now, or when its current run ends. The first call starts the schedule. */
  runNow(): void {
    if (this.#running) this.#rerunRequested = true;
    else this.#run();
  }

  stop(): void {
    this.#stopped = true;
    this.#timer?.cancel();
  }

  #run(): void {
    const startedAt = this.host.now();
    this.#timer?.cancel();
    this.#running = true;
    this.#rerunRequested = false;
    this.task(() => {
      this.#running = false;
      if (this.#stopped) return;
      if (this.#rerunRequested) this.#run();
      else this.#schedule(startedAt);
    });
  }

  #schedule(startedAt: number): void {
    const { host, interval } = this;
    const now = host.now();
    const overran = now - startedAt > interval;
    this.#delayMs = overran
      ? Math.max(interval, Math.min(2 * this.#delayMs, this.maxBackoff))
      : interval;
    if (overran) this.#dueAt = now + this.#delayMs;
    // Runs that were missed, for example during a pause, are skipped.
    if (this.#dueAt < now) this.#dueAt += Math.ceil((now - this.#dueAt) / interval) * interval;
    this.#timer = host.schedule(this.#dueAt - now, () => {
      this.#dueAt += interval;
      this.#run();
    });
  }
}
