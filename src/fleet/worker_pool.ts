import { sum } from "../common/collections.ts";
import { RunError } from "../common/errors.ts";
import { formatMs } from "../common/format.ts";
import type { Clock } from "../common/time.ts";
import type { AdapterHandshake, Assignment, ToWorker, WorkerStatus } from "./messages.ts";
import { type WorkerListener, WorkerProcess } from "./worker_process.ts";
import { spawnWorker, type WorkerTransport } from "./worker_transport.ts";

const BATCH_REQUEST_DELAY_MS = 15;
const SHUTDOWN_TIMEOUT_MS = 10_000;
const ABORTED_SHUTDOWN_TIMEOUT_MS = 500;
/** Timeout for a worker's final batch, added to `shutdownTimeoutMs`. */
const FINAL_BATCH_TIMEOUT_MS = 10_000;

/** All worker processes of a run. */
export class WorkerPool implements AsyncDisposable {
  readonly #workers: WorkerProcess[];
  #batchRequestTimer?: ReturnType<typeof setTimeout>;

  /** `remote` has the connections to the workers of each shard from the second on. */
  constructor(assignments: Assignment[], remote: WorkerTransport[][], listener: WorkerListener) {
    const unassigned = remote.map((transports) => transports.values());
    this.#workers = assignments.map((assignment) => {
      const { shard, processes, members } = assignment;
      const transport = shard === undefined
        ? spawnWorker({ realClients: processes.length > 0, clientCount: members.length })
        : unassigned[shard - 2].next().value!;
      return new WorkerProcess(assignment, transport, listener);
    });
  }

  get names(): string[] {
    return this.#workers.map(({ assignment }) => assignment.name);
  }

  /** Resolves once every adapter process has sent its handshake. */
  async start(clock: Clock, signal: AbortSignal): Promise<AdapterHandshake[]> {
    return (await Promise.all(this.#workers.map((worker) => worker.start(clock, signal)))).flat();
  }

  async checkClocks(clock: Clock, signal: AbortSignal): Promise<void> {
    for (const worker of this.#workers) await worker.checkClock(clock, signal);
  }

  warmUp(horizonMs: number): void {
    for (const worker of this.#workers) worker.warmUp(horizonMs);
  }

  /** Makes every worker send a batch after `BATCH_REQUEST_DELAY_MS`, unless that is already due. */
  requestBatches(): void {
    this.#batchRequestTimer ??= setTimeout(() => {
      this.#batchRequestTimer = undefined;
      this.broadcast({ type: "get-batch" });
    }, BATCH_REQUEST_DELAY_MS);
  }

  get notReadyReasons(): string[] {
    return this.#workers.flatMap(({ status }) => status?.notReadyReason ?? []);
  }

  broadcast(message: ToWorker): void {
    for (const worker of this.#workers) worker.send(message);
  }

  /** False while any worker has not reported yet. */
  every(predicate: (status: WorkerStatus) => boolean): boolean {
    return this.#workers.every(({ status }) => status !== undefined && predicate(status));
  }

  sumStatus(getValue: (status: WorkerStatus) => number): number {
    return sum(this.#workers.map(({ status }) => status ? getValue(status) : 0));
  }

  /** Stops the clients. Returns the workers' counters, and an error for each that sent none. */
  async finish(complete: boolean) {
    clearTimeout(this.#batchRequestTimer);
    const shutdownTimeoutMs = complete ? SHUTDOWN_TIMEOUT_MS : ABORTED_SHUTDOWN_TIMEOUT_MS;
    const timeoutMs = shutdownTimeoutMs + FINAL_BATCH_TIMEOUT_MS;
    const signal = AbortSignal.timeout(timeoutMs);
    const message = { type: "finish", shutdownTimeoutMs, complete } as const;
    const results = await Promise.allSettled(
      this.#workers.map((worker) => worker.request(message, "finished", signal)),
    );
    const problem = `sent no "finished" message within ${formatMs(timeoutMs)}.`;
    return {
      stepCounters: results.flatMap((result) => "value" in result ? result.value.stepCounters : []),
      errors: this.names.filter((_, index) => results[index].status === "rejected")
        .map((name) => new RunError("worker-failed", `${name} ${problem}`)),
    };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.#workers.map((worker) => worker.terminate()));
  }
}
