import type { TimedMeasure } from "../model/check.ts";
import type { LostUpdate, Overlap } from "./locks/violations.ts";
import type { DifferenceKind } from "./tracking/model.ts";

// Durations are in milliseconds, and instants in timeline time, which is negative in warm-up.

export interface ClientCount {
  count: number;
  /** Empty if any of the clients has no group. */
  groups: string[];
}

export interface ObservationContext {
  at?: number;
  until?: number;
  /** Step indexes. */
  steps: number[];
  /**
   * `attributed`: every case belongs to `steps`. `partial`: some belong to no step. `preceding`:
   * `steps` is only the latest step to have started. `first`: of several cases, only the first is
   * known to follow `steps`.
   */
  stepRelation: "attributed" | "partial" | "preceding" | "first";
  /** The other server and network faults that were active at `at`, by step index. */
  activeFaults: number[];
}

export interface ViewObservation {
  code:
    | "provider-lost"
    | "provider-undiscovered"
    | "view-empty"
    | `${DifferenceKind}-at-end`
    | "config-undelivered"
    | "dropout"
    | "resurrection"
    | `slow-${"discovery" | "removal" | "update" | "bootstrap" | "config"}`;
  providers: ClientCount;
  consumers: ClientCount;
  maxMs: number;
  /** For dropouts and resurrections: the steps of the longest, if they are only some of `steps`. */
  longestSteps?: number[];
  /** For ghosts and resurrections: every provider was down, and none was merely unreachable. */
  allDead?: boolean;
}

type ObservationData =
  | ViewObservation
  | { code: "calls-no-endpoint"; count: number; consumers: ClientCount }
  | { code: "calls-dead-endpoint"; count: number; consumers: ClientCount; allDead: boolean }
  | { code: "outage"; count: number; durationMs: number; reasons: string[] }
  | { code: "connection-limit"; setting: string; servers: string[] }
  | { code: "sessions-lost"; count: number; clients: ClientCount }
  | { code: "election"; count: number; leader: string }
  | { code: "server-crashed"; crashes: { server: string; exit: string }[] }
  | { code: "lock-lost-update"; count: number; first: LostUpdate }
  | { code: "lock-overlap"; count: number; first: Overlap }
  | { code: "run-invalid"; reason: string }
  | { code: "generator-lag"; maxMs: number }
  | { code: "connect-retries"; count: number };

/** One kind of event in a run, as data. */
export type Observation = ObservationData & ObservationContext & Pick<Finding, "weight">;

/** The observations that share a cause. `weight`, `at` and `step` are those of the first. */
export interface Finding {
  /** A `problem` is a stale view, a failed call or a crashed server; a `note` is context. */
  weight: "problem" | "note";
  text: string;
  at?: number;
  /** A step index. Absent unless all cases follow exactly one step. */
  step?: number;
  /** Ordered by severity. */
  observations: Observation[];
}

/** One value for each bucket of the series; null where nothing was sampled. */
export type Column = (number | null)[];

export interface ServerSeries {
  /** The last reading in each bucket. */
  role: (string | null)[];
  /** In cores. */
  cpu: Column;
  memoryBytes: Column;
  outstanding: Column;
}

/** The `Cpu` columns are in cores. */
export type HostSeries = {
  cpuCount: Column;
  /** The share of the bucket's time, from 0 to 1. */
  saturatedShare: Column;
  generatorCpu: Column;
  serverCpu: Column;
  otherCpu: Column;
  stealCpu: Column;
  /** In seconds per second: the mean number of server threads that waited for a CPU. */
  serverRunQueueWait: Column;
};

/** Time series from `begin` to `end`, in at most 240 equal buckets. */
export interface Series {
  bucketMs: number;
  /** The start of each bucket. */
  at: number[];
  /** Live providers of the subscribed services, at the end of each bucket. */
  providersUp: Column;
  /** The mean view size of each subscribed service, summed. */
  providersListed: Column;
  /** The peak number of stale entries in each bucket, so that a short burst is visible. */
  wrong: Record<DifferenceKind, Column>;
  oldestMs: Column;
  calls: Column;
  failedCalls: Column;
  /** The maximum generator lag in each bucket. */
  lagMs: Column;
  servers: Record<string, ServerSeries>;
  host: HostSeries;
}

/** From a step's first action to its last action or heal, or to the end if it never heals. */
export interface Band {
  step: number;
  from: number;
  to: number;
}

export type CurveMeasure = TimedMeasure | "lock.wait";

export interface CurvePoint {
  /** From 0 to 1. */
  share: number;
  ms: number;
}

/** Staleness by consumer. In a large fleet, a row shows the maximum of several consumers. */
export interface HeatMap {
  bucketMs: number;
  rows: { label: string; group?: string; consumers: number; oldestMs: number[] }[];
}

/** One of the longest differences, with the recorded events of its provider and consumer. */
export interface DifferenceTrace {
  kind: DifferenceKind;
  service: string;
  provider: { id: number; group?: string };
  consumer: { id: number; group?: string };
  from: number;
  lengthMs: number;
  /** It was still open at the end. */
  never: boolean;
  /** The indexes of the steps that it is attributed to. */
  steps: readonly number[];
  /** The number of other differences of the same class. None is longer. */
  alike: number;
  /** In time order. */
  events: { at: number; text: string }[];
}

/** The data behind a report's charts and traces. Its size is bounded. */
export interface Explanation {
  series: Series;
  bands: Band[];
  /** Only the measures that have samples. */
  curves: Partial<Record<CurveMeasure, CurvePoint[]>>;
  heat: HeatMap;
  worst: DifferenceTrace[];
}
