import { sum } from "../../common/collections.ts";
import type { HistoryRecord, RecordOf } from "../../history/records.ts";
import { getOverlapMs, type Window } from "../window.ts";

/** Each is a share of `cpuCount`, from 0 to 1. */
export interface CpuShares {
  generatorShare: number;
  /** Null if no server's process is visible: in a container, or on an existing cluster. */
  serverShare: number | null;
  /** All other processes, real clients included. */
  otherShare: number;
  stealShare: number;
}

/** The shares are averages over the `host` records that contain the saturated time. */
export interface HostSaturation extends CpuShares {
  saturatedSeconds: number;
}

/** Null where unknown: the history has no `host` records, or the operating system has no counter. */
export interface HostMetrics {
  /** The CPUs in the affinity mask, or the cgroup quota if that is lower. */
  cpuCount: number | null;
  saturatedSeconds: number | null;
  /** Summed over all threads of all servers, so it can exceed the run's duration. */
  serverRunQueueWaitSeconds: number | null;
  /** Null if the host was never saturated. */
  sharesWhileSaturated: CpuShares | null;
}

type HostRecord = RecordOf<"host">;

/** The CPU time in `record` that was not idle, stolen, or used by the generator or servers. */
export function getOtherCpuMs(record: HostRecord): number | undefined {
  const { cpuCount, intervalMs, idleCpuMs, stealCpuMs = 0, serverCpuMs = 0 } = record;
  if (idleCpuMs === undefined) return undefined;
  // Under a quota, idleCpuMs can exceed the capacity.
  const capacityMs = cpuCount * intervalMs;
  return Math.max(0, capacityMs - idleCpuMs - stealCpuMs - serverCpuMs - record.generatorCpuMs);
}

export function roundToThousandths(value: number): number {
  return Math.round(value * 1000) / 1000;
}

function getRecordOverlapMs({ t, intervalMs }: HostRecord, window: Window): number {
  return getOverlapMs({ from: t - intervalMs, to: t }, window);
}

/** The CPU load of the machine that ran the main process. */
export class HostLoad {
  readonly #records: HostRecord[] = [];

  addRecord(record: HistoryRecord): void {
    if (record.type === "host") this.#records.push(record);
  }

  getMetrics(window: Window): HostMetrics {
    const records = this.#records.filter((record) => getRecordOverlapMs(record, window) > 0);
    const waits = records.flatMap((record) =>
      record.serverRunQueueWaitMs === undefined
        ? []
        : record.serverRunQueueWaitMs * getRecordOverlapMs(record, window) / record.intervalMs
    );
    const { saturatedSeconds = 0, ...shares } = this.getSaturation([window]) ?? {};
    const isKnown = records.some(({ saturatedMs }) => saturatedMs !== undefined);
    return {
      cpuCount: this.#records.at(-1)?.cpuCount ?? null,
      saturatedSeconds: isKnown ? saturatedSeconds : null,
      serverRunQueueWaitSeconds: waits.length > 0 ? Math.round(sum(waits)) / 1000 : null,
      sharesWhileSaturated: saturatedSeconds > 0 ? shares as CpuShares : null,
    };
  }

  /**
   * The saturation within `windows`, which must be disjoint and ascending. Undefined if there was
   * none. A record does not say when its `saturatedMs` occurred, so as much as fits a window counts.
   */
  getSaturation(windows: Window[]): HostSaturation | undefined {
    let firstIndex = 0;
    const parts = this.#records.flatMap((record) => {
      while (windows[firstIndex]?.to <= record.t - record.intervalMs) firstIndex++;
      let overlapMs = 0;
      for (let index = firstIndex; windows[index]?.from < record.t; index++) {
        overlapMs += getRecordOverlapMs(record, windows[index]);
      }
      const weightMs = Math.min(overlapMs, record.saturatedMs ?? 0);
      return weightMs > 0 ? { record, weightMs } : [];
    });
    const saturatedMs = sum(parts.map(({ weightMs }) => weightMs));
    if (saturatedMs < 1) return undefined;
    const getShare = (getCpuMs: (record: HostRecord) => number | undefined) => {
      const weighted = parts.map(({ record, weightMs }) =>
        weightMs * (getCpuMs(record) ?? 0) / (record.intervalMs * record.cpuCount)
      );
      return roundToThousandths(Math.min(1, sum(weighted) / saturatedMs));
    };
    const hasServers = parts.some(({ record }) => record.serverCpuMs !== undefined);
    return {
      saturatedSeconds: roundToThousandths(saturatedMs / 1000),
      generatorShare: getShare(({ generatorCpuMs }) => generatorCpuMs),
      serverShare: hasServers ? getShare(({ serverCpuMs }) => serverCpuMs) : null,
      otherShare: getShare(getOtherCpuMs),
      stealShare: getShare(({ stealCpuMs }) => stealCpuMs),
    };
  }
}
