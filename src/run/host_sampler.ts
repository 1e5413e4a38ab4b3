import { availableParallelism } from "node:os";
import { sum } from "../common/collections.ts";
import type { RecordOf, Untimed } from "../history/records.ts";
import { CpuCounters, type CpuTicks, type ThreadTimes } from "./cpu_counters.ts";

const RECORD_INTERVAL_MS = 1000;
/**
 * Saturation is checked more often than it is recorded, so that a sub-second burst is detected.
 * With 10 ms clock ticks, this resolves one CPU's idle share to 5%.
 */
const CHECK_INTERVAL_MS = 200;
/** The host is saturated if its CPUs are idle for at most this share of a check interval. */
const MAX_IDLE_SHARE = 0.1;
/** It is also saturated if a cgroup quota is exhausted in at least this share of its periods. */
const MIN_THROTTLED_SHARE = 0.5;

export interface RunProcesses {
  /** Cumulative, of the main process and its local workers. */
  getGeneratorCpuMs(): number;
  getServerPids(): number[];
}

interface HostSnapshot {
  t: number;
  ticks: CpuTicks;
  /** By index in `CpuCounters.quotas`. */
  throttledMs: number[];
}

/** Produces the `host` records of a run. */
export class HostSampler {
  readonly #cpuCount: number;
  #lastCheck: HostSnapshot;
  #lastRecord: HostSnapshot;
  #saturatedMs = 0;
  #generatorCpuMs: number;
  #threadTimes = new Map<string, ThreadTimes>();

  constructor(t: number, readonly processes: RunProcesses, readonly counters = new CpuCounters()) {
    this.#cpuCount = Math.min(
      counters.allowedCpus.size || availableParallelism(),
      ...counters.quotas.map(({ cpuCount }) => cpuCount),
    );
    this.#lastCheck = this.#lastRecord = this.#readSnapshot(t);
    this.#generatorCpuMs = processes.getGeneratorCpuMs();
  }

  /** Call it several times a second. Returns a record once a second. */
  takeSample(t: number): Untimed<RecordOf<"host">> | undefined {
    if (t - this.#lastCheck.t < CHECK_INTERVAL_MS) return undefined;
    const snapshot = this.#readSnapshot(t);
    if (isSaturated(this.#lastCheck, snapshot)) this.#saturatedMs += t - this.#lastCheck.t;
    this.#lastCheck = snapshot;
    const getSecond = (ms: number) => Math.floor(ms / RECORD_INTERVAL_MS);
    if (getSecond(t) === getSecond(this.#lastRecord.t)) return undefined;
    const record = this.#createRecord(this.#lastRecord, snapshot);
    this.#lastRecord = snapshot;
    this.#saturatedMs = 0;
    return record;
  }

  #readSnapshot(t: number): HostSnapshot {
    const { counters } = this;
    const throttledMs = counters.quotas.map((quota) => counters.readThrottledMs(quota));
    return { t, ticks: counters.readTicks(), throttledMs };
  }

  #createRecord(start: HostSnapshot, end: HostSnapshot): Untimed<RecordOf<"host">> {
    const intervalMs = end.t - start.t;
    const toCpuMs = (key: keyof CpuTicks) =>
      Math.round(getTickShare(start, end, key) * intervalMs * this.counters.allowedCpus.size);
    const previousGeneratorCpuMs = this.#generatorCpuMs;
    this.#generatorCpuMs = this.processes.getGeneratorCpuMs();
    return {
      type: "host",
      intervalMs: Math.round(intervalMs),
      cpuCount: this.#cpuCount,
      ...end.ticks.total > start.ticks.total && {
        saturatedMs: Math.round(this.#saturatedMs),
        idleCpuMs: toCpuMs("idle"),
        stealCpuMs: toCpuMs("steal"),
      },
      generatorCpuMs: Math.round(this.#generatorCpuMs - previousGeneratorCpuMs),
      ...this.#measureServers(),
    };
  }

  /** Deltas are taken per thread, since a thread's counters disappear when it exits. */
  #measureServers() {
    const previous = this.#threadTimes;
    this.#threadTimes = new Map(
      this.processes.getServerPids().flatMap((pid) => this.counters.readThreadTimes(pid)),
    );
    if (this.#threadTimes.size === 0) return {};
    const sumDeltas = (key: keyof ThreadTimes) => {
      const deltas = this.#threadTimes.entries()
        .map(([id, times]) => Math.max(0, times[key] - (previous.get(id)?.[key] ?? 0)));
      return Math.round(sum(deltas));
    };
    return { serverCpuMs: sumDeltas("cpuMs"), serverRunQueueWaitMs: sumDeltas("runQueueWaitMs") };
  }
}

/** NaN if the tick counters did not advance. The kernel's iowait counter can decrease. */
function getTickShare(start: HostSnapshot, end: HostSnapshot, key: keyof CpuTicks): number {
  return Math.max(0, end.ticks[key] - start.ticks[key]) / (end.ticks.total - start.ticks.total);
}

function isSaturated(start: HostSnapshot, end: HostSnapshot): boolean {
  return getTickShare(start, end, "idle") <= MAX_IDLE_SHARE ||
    end.throttledMs.some((ms, index) =>
      ms - start.throttledMs[index] >= MIN_THROTTLED_SHARE * (end.t - start.t)
    );
}
