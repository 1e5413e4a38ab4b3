import { addAbortListener } from "node:events";
import type { Clock } from "./time.ts";

/** Starts each action when it is due, regardless of how long earlier ones take to complete. */
export class ActionScheduler<A extends { at: number }> {
  #beginAt?: number;
  #nextIndex = 0;

  constructor(readonly actions: readonly A[], readonly clock: Clock) {}

  get isDone(): boolean {
    return this.#nextIndex === this.actions.length;
  }

  /**
   * Records carry the time at which their action was due, so none can be earlier than this.
   * Before `play` it is `Infinity`, and the caller must enforce that bound.
   */
  get nextDueAt(): number {
    if (this.#beginAt === undefined || this.isDone) return Infinity;
    return this.#beginAt + this.actions[this.#nextIndex].at;
  }

  /** Awaits `execute` only if it returns a promise. */
  async play(
    begin: number,
    signal: AbortSignal,
    execute: (action: A, due: number) => void | Promise<void>,
  ): Promise<void> {
    this.#beginAt = begin;
    // One listener for all actions: a sleep with a signal costs more than most actions do.
    let timer: ReturnType<typeof setTimeout> | undefined;
    let wake = () => {};
    using _listener = addAbortListener(signal, () => {
      clearTimeout(timer);
      wake();
    });
    for (; !this.isDone; this.#nextIndex++) {
      const due = this.nextDueAt;
      // A timer may fire slightly early.
      while (this.clock.now() < due) {
        signal.throwIfAborted();
        await new Promise<void>((resolve) => {
          timer = setTimeout(wake = resolve, Math.ceil(due - this.clock.now()));
        });
      }
      const execution = execute(this.actions[this.#nextIndex], due);
      if (execution) await execution;
    }
  }
}
