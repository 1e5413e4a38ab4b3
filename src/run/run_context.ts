import { EventEmitter, once } from "node:events";
import { join } from "node:path";
import type { Runner } from "../cluster/cluster.ts";
import { InputError, RunError, toCause } from "../common/errors.ts";
import { getProcessUsage } from "../common/system.ts";
import { Clock } from "../common/time.ts";
import type { ExistingClusterContext, ServerSettings } from "../driver/registry_driver.ts";
import type { WorkerPool } from "../fleet/worker_pool.ts";
import { HISTORY_FILE } from "../history/run_directory.ts";
import { HistoryWriter } from "../history/writer.ts";
import type { Plan } from "../scenario/load.ts";
import type { Sharding } from "../shards/sharding.ts";
import type { ClusterMonitor } from "./cluster_monitor.ts";
import { EvidenceCollector } from "./evidence_collector.ts";
import type { FaultInjector } from "./fault_injector.ts";
import type { Phase, Progress } from "./progress.ts";
import { Recorder } from "./recorder.ts";

export type Placement = Pick<RunOptions, "runner" | "sharding">;

export interface RunOptions {
  runDirectory: string;
  /** Aborts the run. Its reason, a `RunError`, goes into the report. */
  signal: AbortSignal;
  onProgress(progress: Progress): void;
  /** The CPU time that this process had used before the run. It is excluded from the usage. */
  cpuSecondsBefore: number;
  runner?: Runner;
  sharding?: Sharding;
  /** Present for an existing cluster. Rejects if the cluster cannot be used. */
  inspection?: Promise<{ cluster: ExistingClusterContext; observed: ServerSettings }>;
}

/** The state that all phases of one run share: its clock, history, abort signal and progress. */
export class RunContext {
  readonly clock = new Clock();
  readonly resources = new AsyncDisposableStack();
  readonly signal: AbortSignal;
  readonly recorder: Recorder;
  readonly evidence: EvidenceCollector;
  /** What has been started so far. After a failure, `finishRun` stops exactly these. */
  readonly started: {
    workers?: WorkerPool;
    monitor?: ClusterMonitor;
    injector?: FaultInjector;
    timeline?: { begin: number; finished: Promise<void> };
  } = {};
  readonly #controller = new AbortController();
  readonly #updates = new EventEmitter();
  readonly #recordedErrors = new Set<unknown>();
  #phase: Phase = "preparing";
  #usageSecond = -1;

  /** `prepareRun` adds an existing cluster's settings and the real clients' horizons to `plan`. */
  constructor(public plan: Plan, readonly options: RunOptions) {
    this.signal = AbortSignal.any([options.signal, this.#controller.signal]);
    const writer = new HistoryWriter(join(options.runDirectory, HISTORY_FILE), this.abort);
    this.recorder = new Recorder(this.clock, writer);
    this.evidence = new EvidenceCollector(plan);
  }

  readonly abort = (reason?: unknown): void => this.#controller.abort(reason);

  /** Writes one `invalid` record per distinct `error`. */
  readonly recordFailure = (error: unknown): void => {
    if (this.#recordedErrors.has(error)) return;
    this.#recordedErrors.add(error);
    if (error instanceof RunError || error instanceof InputError) {
      return this.recorder.record({ type: "invalid", ...toCause(error, "invalid-input") });
    }
    const reason = `Rollcall itself failed: ${error instanceof Error ? error.stack : error}`;
    this.recorder.record({ type: "invalid", code: "internal-error", reason });
  };

  /** Records the resource usage of this process and its workers. */
  recordUsage(): void {
    const sum: WorkerPool["sumStatus"] = (getValue) =>
      this.started.workers?.sumStatus(getValue) ?? 0;
    const usage = getProcessUsage();
    const ownCpuSeconds = usage.cpuSeconds - this.options.cpuSecondsBefore;
    this.recorder.record({
      type: "generator",
      clients: sum((status) => status.clients),
      connected: sum((status) => status.connected),
      connectRetries: sum((status) => status.connectRetries),
      processes: 1 + sum(() => 1),
      cpuSeconds: Math.round((ownCpuSeconds + sum((status) => status.cpuSeconds)) * 1000) / 1000,
      memoryBytes: usage.memoryBytes + sum((status) => status.memoryBytes),
    });
  }

  /** Processes the records that are complete. */
  advanceRecorder(): void {
    const { workers, injector, timeline } = this.started;
    // Until a worker has reported that it has begun, it may still record an action due at time 0.
    const watermark = timeline && !workers?.every(({ begun }) => begun)
      ? timeline.begin
      : Math.min(this.clock.now(), injector?.scheduler.nextDueAt ?? Infinity);
    this.recorder.advance(watermark);
  }

  /** Call after each batch from a worker. */
  notifyUpdate(): void {
    const second = Math.floor(this.clock.now() / 1000);
    if (second > this.#usageSecond) this.recordUsage();
    this.#usageSecond = second;
    this.advanceRecorder();
    this.reportProgress();
    this.#updates.emit("update");
  }

  /** Resolves at the next `notifyUpdate`. Rejects if the run is aborted. */
  async waitForUpdate(): Promise<void> {
    await once(this.#updates, "update", { signal: this.signal });
  }

  enterPhase(phase: Phase): void {
    this.#phase = phase;
    this.reportProgress();
  }

  readonly reportProgress = (detail?: string): void => {
    if (this.signal.aborted) return;
    const { workers, timeline } = this.started;
    this.options.onProgress({
      phase: this.#phase,
      detail,
      timelineMs: timeline && this.clock.now() - timeline.begin,
      clients: workers?.sumStatus((status) => status.clients) ?? 0,
      connected: workers?.sumStatus((status) => status.connected) ?? 0,
      wrongEntries: this.recorder.tracker.staleEntryCount,
    });
  };
}
