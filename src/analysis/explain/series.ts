import { mapValues } from "../../common/collections.ts";
import { roundTimestamp } from "../../common/time.ts";
import type { HistoryRecord, RecordOf } from "../../history/records.ts";
import type { Column, HostSeries, Series, ServerSeries } from "../explanation.ts";
import { getOtherCpuMs } from "../health/host_load.ts";
import { CpuMeter } from "../health/server_health.ts";
import type { CallBatch } from "../metrics/calls.ts";
import type { ViewTracker } from "../tracking/tracker.ts";
import { type Buckets, LAST, SUM, type Track } from "./buckets.ts";

const KINDS = ["missing", "ghost", "outdated"] as const;

type HostReader = (record: RecordOf<"host">) => number | undefined;

/** Each returns milliseconds, which the series divides by the record's `intervalMs`. */
const HOST_READERS: Record<keyof HostSeries, HostReader> = {
  cpuCount: ({ cpuCount, intervalMs }) => cpuCount * intervalMs,
  saturatedShare: ({ saturatedMs }) => saturatedMs,
  generatorCpu: ({ generatorCpuMs }) => generatorCpuMs,
  serverCpu: ({ serverCpuMs }) => serverCpuMs,
  otherCpu: getOtherCpuMs,
  stealCpu: ({ stealCpuMs }) => stealCpuMs,
  serverRunQueueWait: ({ serverRunQueueWaitMs }) => serverRunQueueWaitMs,
};

export const NO_HOST_SERIES = mapValues(HOST_READERS, (): Column => []) as HostSeries;

/** The host's load over time. A record counts in every bucket that its interval overlaps. */
class HostTracks {
  readonly #tracks: Record<string, { valueMs: Track; measuredMs: Track }>;

  constructor(readonly buckets: Buckets) {
    this.#tracks = mapValues(HOST_READERS, () => (
      { valueMs: buckets.createTrack(SUM), measuredMs: buckets.createTrack(SUM) }
    ));
  }

  addRecord(record: RecordOf<"host">): void {
    const { buckets } = this;
    const from = Math.max(buckets.begin, record.t - record.intervalMs);
    for (let index = buckets.getIndex(from); index <= buckets.current; index++) {
      const overlapMs = Math.min(record.t, buckets.getStart(index + 1)) -
        Math.max(from, buckets.getStart(index));
      for (const [key, readMs] of Object.entries(HOST_READERS)) {
        const ms = readMs(record);
        if (ms === undefined || overlapMs <= 0) continue;
        this.#tracks[key].valueMs.addValue(index, ms * overlapMs / record.intervalMs);
        this.#tracks[key].measuredMs.addValue(index, overlapMs);
      }
    }
  }

  getSeries(): HostSeries {
    const { buckets } = this;
    return mapValues(
      this.#tracks,
      ({ valueMs, measuredMs }) => buckets.toRatioColumn(valueMs, measuredMs),
    ) as HostSeries;
  }
}

/** One server's readings over time. A reading counts in the bucket that contains its `t`. */
class ServerTracks {
  readonly #roles: string[] = [];
  readonly #cpu = new CpuMeter();
  readonly #tracks;

  constructor(readonly buckets: Buckets) {
    this.#tracks = {
      role: buckets.createTrack(LAST),
      cpuSeconds: buckets.createTrack(SUM),
      meteredSeconds: buckets.createTrack(SUM),
      memoryBytes: buckets.createTrack(Math.max),
      outstanding: buckets.createTrack(Math.max),
    };
  }

  addRecord({ t, role, counters }: RecordOf<"server">): void {
    const [tracks, { current }] = [this.#tracks, this.buckets];
    if (!this.#roles.includes(role)) this.#roles.push(role);
    tracks.role.addValue(current, this.#roles.indexOf(role));
    tracks.memoryBytes.addValue(current, counters.memoryBytes ?? NaN);
    tracks.outstanding.addValue(current, counters.outstanding ?? NaN);
    if (counters.cpuSeconds === undefined) return;
    const { from, seconds } = this.#cpu.addReading(t, counters.cpuSeconds);
    if (from === t) return;
    tracks.cpuSeconds.addValue(current, seconds);
    tracks.meteredSeconds.addValue(current, (t - from) / 1000);
  }

  get series(): ServerSeries {
    const { buckets } = this;
    const { role, cpuSeconds, meteredSeconds, memoryBytes, outstanding } = this.#tracks;
    return {
      role: buckets.toColumn(role).map((index) => index === null ? null : this.#roles[index]),
      cpu: buckets.toRatioColumn(cpuSeconds, meteredSeconds),
      memoryBytes: buckets.toColumn(memoryBytes),
      outstanding: buckets.toColumn(outstanding),
    };
  }
}

/** Records the time series of views, calls, generator lag, servers and the host. */
export class SeriesRecorder {
  readonly #tracks;
  readonly #servers = new Map<string, ServerTracks>();
  readonly #host: HostTracks;
  /** Initialized to a number, so that V8 updates it in place. */
  #now = 0;
  /** The peak number of stale entries in the current bucket. */
  #peaks = { missing: 0, ghost: 0, outdated: 0 };

  constructor(readonly buckets: Buckets, readonly tracker: ViewTracker) {
    this.#now = buckets.begin;
    buckets.onClose.push(() => this.#closeBucket());
    this.#host = new HostTracks(buckets);
    this.#tracks = {
      up: buckets.createTrack(LAST),
      listed: buckets.createTrack(LAST),
      missing: buckets.createTrack(Math.max),
      ghost: buckets.createTrack(Math.max),
      outdated: buckets.createTrack(Math.max),
      calls: buckets.createTrack(SUM),
      failedCalls: buckets.createTrack(SUM),
      lag: buckets.createTrack(Math.max),
    };
  }

  /** Records that the tracker's state lasted until `t`. A state of zero duration is not recorded. */
  advance(t: number): void {
    if (t <= this.#now) return;
    const { buckets } = this;
    this.#now = t;
    this.#updatePeaks();
    while (t >= buckets.currentEnd) {
      buckets.openNext();
      if (t > buckets.getStart(buckets.current)) this.#updatePeaks();
    }
  }

  /** Call before the tracker gets `record`. */
  addRecord(record: HistoryRecord): void {
    if (record.type === "lag") {
      for (const ms of record.ms) this.#tracks.lag.addValue(this.buckets.current, ms);
    } else if (record.type === "server") {
      this.#servers.getOrInsertComputed(record.server, () => new ServerTracks(this.buckets))
        .addRecord(record);
    } else if (record.type === "host") {
      this.#host.addRecord(record);
    } else if (record.type === "end") {
      this.#updatePeaks();
      this.#closeBucket();
    }
  }

  addCalls({ firstAt, intervalMs, count, failed }: CallBatch): void {
    const { buckets } = this;
    for (let index = buckets.getIndex(firstAt), addedCount = 0; addedCount < count; index++) {
      const dueCount = index === buckets.current
        ? count
        : Math.min(count, Math.ceil((buckets.getStart(index + 1) - firstAt) / intervalMs));
      this.#tracks.calls.addToSum(index, dueCount - addedCount);
      if (failed) this.#tracks.failedCalls.addToSum(index, dueCount - addedCount);
      addedCount = dueCount;
    }
  }

  getSeries(oldestMs: number[]): Series {
    const { buckets } = this;
    const { up, listed, calls, failedCalls, lag } = this.#tracks;
    const [missing, ghost, outdated] = KINDS.map((kind) => buckets.toColumn(this.#tracks[kind]));
    return {
      bucketMs: buckets.widthMs,
      at: buckets.map((index) => index * buckets.widthMs),
      providersUp: buckets.toColumn(up),
      providersListed: buckets.toColumn(listed),
      wrong: { missing, ghost, outdated },
      oldestMs,
      calls: buckets.toColumn(calls, 0),
      failedCalls: buckets.toColumn(failedCalls, 0),
      lagMs: buckets.toColumn(lag),
      servers: mapValues(Object.fromEntries(this.#servers), ({ series }) => series),
      host: this.#host.getSeries(),
    };
  }

  #updatePeaks(): void {
    const peaks = this.#peaks;
    const { missing, ghost, outdated } = this.tracker.staleCountByKind;
    if (missing > peaks.missing) peaks.missing = missing;
    if (ghost > peaks.ghost) peaks.ghost = ghost;
    if (outdated > peaks.outdated) peaks.outdated = outdated;
  }

  #closeBucket(): void {
    let [up, listed] = [0, 0];
    for (const { upCount, listedCount, subscriptions } of this.tracker.services) {
      if (subscriptions.length === 0) continue;
      up += upCount;
      listed += listedCount / subscriptions.length;
    }
    const { current } = this.buckets;
    this.#tracks.up.addValue(current, up);
    this.#tracks.listed.addValue(current, roundTimestamp(listed));
    for (const kind of KINDS) {
      this.#tracks[kind].addValue(current, this.#peaks[kind]);
      this.#peaks[kind] = 0;
    }
  }
}
