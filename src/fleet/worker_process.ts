import { EventEmitter, once } from "node:events";
import { RunError } from "../common/errors.ts";
import { formatMs } from "../common/format.ts";
import { type Clock, roundTimestamp } from "../common/time.ts";
import type { RecordOf, Untimed } from "../history/records.ts";
import { type ClockOffset, measureClockOffset } from "./clock_offset.ts";
import type { Assignment, Batch, FromWorker, ToWorker, WorkerStatus } from "./messages.ts";
import type { WorkerTransport } from "./worker_transport.ts";

/** Far above `BATCH_INTERVAL_MS`. */
const IDLE_TIMEOUT_MS = 30_000;
const REMOTE_CLOCK_ROUNDS = 20;

export interface WorkerListener {
  onBatch(assignment: Assignment, batch: Batch): void;
  onFailure(error: RunError): void;
  onInvalidation(error: RunError): void;
  /** Called only for a worker on another shard. */
  onClockMeasured(record: Untimed<RecordOf<"clock">>): void;
}

/** The main process's handle on one local or remote worker. */
export class WorkerProcess {
  status?: WorkerStatus;
  readonly #replies = new EventEmitter();
  readonly #closed = new AbortController();
  readonly #exited: Promise<void>;
  #watchdog?: NodeJS.Timeout;
  #terminating = false;
  #correctedMs = 0;

  constructor(
    readonly assignment: Assignment,
    readonly transport: WorkerTransport,
    readonly listener: WorkerListener,
  ) {
    this.#exited = this.#readMessages();
  }

  /** Sends the assignment, synchronises the worker's clock, and returns the adapter handshakes. */
  async start(clock: Clock, signal: AbortSignal) {
    const wallClockAtZero = performance.timeOrigin + performance.now() - clock.now();
    const { assignment } = this;
    // A local worker may be starting adapter processes, which have their own timeout.
    if (assignment.shard !== undefined) this.#startWatchdog();
    const message = { type: "assign", assignment, wallClockAtZero } as const;
    const { handshakes } = await this.request(message, "assigned", signal);
    const { offsetMs, uncertaintyMs } = await this.#measureOffset(clock, signal);
    // On one machine the wall clock is more precise, unless it was set between the two starts.
    if (assignment.shard !== undefined || Math.abs(offsetMs) > uncertaintyMs) {
      this.#correctedMs = offsetMs;
      this.send({ type: "adjust-clock", byMs: -offsetMs });
    }
    this.#reportClock({ offsetMs: 0, uncertaintyMs });
    clearTimeout(this.#watchdog);
    this.#watchdog = undefined;
    return handshakes;
  }

  /** Measures how far a remote worker's clock has drifted since `start`. */
  async checkClock(clock: Clock, signal: AbortSignal): Promise<void> {
    if (this.assignment.shard === undefined) return;
    this.#reportClock(await this.#measureOffset(clock, signal));
  }

  warmUp(horizonMs: number): void {
    this.#startWatchdog();
    this.send({ type: "warm-up", horizonMs });
  }

  send(message: ToWorker): void {
    this.transport.send(JSON.stringify(message));
  }

  async request<T extends FromWorker["type"]>(message: ToWorker, reply: T, signal: AbortSignal) {
    this.send(message);
    const combinedSignal = AbortSignal.any([signal, this.#closed.signal]);
    const [response] = await once(this.#replies, reply, { signal: combinedSignal });
    return response as Extract<FromWorker, { type: T }>;
  }

  async terminate(): Promise<void> {
    this.#terminating = true;
    this.transport.end();
    await this.#exited;
  }

  #fail(problem: string): void {
    this.listener.onFailure(new RunError("worker-failed", `${this.assignment.name} ${problem}`));
  }

  #startWatchdog(): void {
    const problem = `sent no message for ${formatMs(IDLE_TIMEOUT_MS)}: it hangs, or gets no CPU.`;
    this.#watchdog = setTimeout(() => this.#fail(problem), IDLE_TIMEOUT_MS);
  }

  #measureOffset(clock: Clock, signal: AbortSignal): Promise<ClockOffset> {
    const requestTime = async () => (await this.request({ type: "get-time" }, "time", signal)).t;
    const roundCount = this.assignment.shard === undefined ? 1 : REMOTE_CLOCK_ROUNDS;
    return measureClockOffset(clock, requestTime, roundCount);
  }

  /** The offset that remains after the correction is added to the uncertainty. */
  #reportClock(residual: ClockOffset): void {
    const { shard } = this.assignment;
    if (shard === undefined) return;
    this.listener.onClockMeasured({
      type: "clock",
      shard,
      offsetMs: roundTimestamp(this.#correctedMs + residual.offsetMs),
      uncertaintyMs: Math.ceil((Math.abs(residual.offsetMs) + residual.uncertaintyMs) * 100) / 100,
    });
  }

  async #readMessages(): Promise<void> {
    for await (const line of this.transport.lines) {
      this.#watchdog?.refresh();
      const message: FromWorker = JSON.parse(line);
      if ("records" in message) {
        this.status = message.status;
        this.listener.onBatch(this.assignment, message);
      }
      if (message.type === "invalidate") {
        this.listener.onInvalidation(new RunError(message.code, message.reason));
      }
      this.#replies.emit(message.type, message);
    }
    clearTimeout(this.#watchdog);
    const exitDescription = await this.transport.describeExit();
    if (!this.#terminating) this.#fail(exitDescription);
    this.#closed.abort();
  }
}
