import { setTimeout as sleep } from "node:timers/promises";
import type { Server } from "../cluster/server.ts";
import { formatMs } from "../common/format.ts";
import type { ServerOperation, ServerState } from "../model/actions.ts";

/** The time for SIGSTOP to stop every thread. */
const PAUSE_GRACE_MS = 50;

/** Performs the operations on one server sequentially, and verifies the effect of each. */
export class ServerOperator {
  /** Incremented by each start and exit, so that a heal can detect that it is obsolete. */
  epoch = 0;
  #up = true;
  #pauseCount = 0;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(readonly server: Server, readonly signal: AbortSignal) {}

  /** The state after all queued operations have completed. */
  get state(): ServerState {
    return !this.#up ? "down" : this.#pauseCount > 0 ? "paused" : "running";
  }

  noteCrash(): void {
    this.epoch++;
    this.#up = false;
    this.#pauseCount = 0;
  }

  canPerform(op: ServerOperation["op"]): boolean {
    if (op === "start") return !this.#up;
    if (op === "resume") return this.state === "paused";
    return op === "stop" ? this.state === "running" : this.#up;
  }

  /** Resolves with a description of the observed effect, or rejects with the failure. */
  perform({ op, wipe }: ServerOperation): Promise<string> {
    const { server, signal } = this;
    if (op === "pause" || op === "resume") {
      this.#pauseCount += op === "pause" ? 1 : -1;
      const paused = this.#pauseCount > 0;
      return this.#enqueue(() => server.setPaused(paused))
        .then(() => this.#verifyPaused(op, paused));
    }
    this.epoch++;
    this.#up = op === "start";
    this.#pauseCount = 0;
    return this.#enqueue(async () => {
      const startedAt = performance.now();
      await (op === "start" ? server.start(signal, { wipe }) : server.terminate(op));
      const duration = formatMs(performance.now() - startedAt);
      if (op === "start") {
        return `started${wipe ? " without data" : ""} and responded in ${duration}`;
      }
      return `was ${op === "stop" ? "stopped" : "killed"} and exited in ${duration}`;
    });
  }

  #enqueue<T>(task: () => T | Promise<T>): Promise<T> {
    const result = this.#queue.then(task);
    this.#queue = result.catch(() => {});
    return result;
  }

  async #verifyPaused(op: "pause" | "resume", paused: boolean): Promise<string> {
    if (op === "resume") return paused ? "stayed paused because of another step" : "resumed";
    const { server } = this;
    const resumeCount = server.resumeCount;
    await sleep(PAUSE_GRACE_MS);
    const responded = await server.probe.getStatus().then(() => true, () => false);
    if (responded && server.paused && server.resumeCount === resumeCount) {
      throw new Error("it still responded to a probe");
    }
    return "was paused and did not respond to probes";
  }
}
