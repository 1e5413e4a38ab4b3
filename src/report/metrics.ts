import type { CurveMeasure } from "../analysis/explanation.ts";
import { formatShare } from "../analysis/gates/format.ts";
import {
  getGatePercentile,
  isCensoredCounted,
  type TimedMetrics,
} from "../analysis/metrics/waits.ts";
import type { Report } from "../analysis/report.ts";
import { formatCount, formatMs } from "../common/format.ts";
import { PERCENTILES, TIMED_MEASURES, type Unit } from "../model/check.ts";
import type { MetricRange, MetricValue } from "./batch.ts";

/** A metric that is summarized over repeats and compared between runs. Higher is worse. */
export interface Metric {
  name: string;
  unit: Unit;
  getValue(report: Report): MetricValue;
  /** The absolute run-to-run variation that is expected by chance, however small the value is. */
  getNoiseFloor(report: Report): number;
  /** Any value other than 0 is a defect. */
  mustBeZero?: true;
}

const NOISE_FLOOR_MS = { p50: 250, p99: 500, fewSamples: 1000 };
/** With fewer samples than this above it, a percentile depends on a single outlier. */
const MIN_TAIL_SAMPLES = 5;

export function getMeasureStats(measures: Report["measures"], measure: CurveMeasure) {
  return measure === "lock.wait" ? measures.lock?.wait : measures[measure];
}

function countSamples(measure: string, stats?: TimedMetrics): number {
  const { count = 0, cancelled = 0 } = stats ?? {};
  return isCensoredCounted(measure) ? count : count + cancelled;
}

function createDurationMetric(measure: CurveMeasure, key: "p50" | "p99" | "max"): Metric {
  return {
    name: `${measure}.${key}`,
    unit: "ms",
    getValue(report) {
      const stats = getMeasureStats(report.measures, measure);
      return stats ? getGatePercentile(stats, key) : null;
    },
    getNoiseFloor({ measures }) {
      const sampleCount = countSamples(measure, getMeasureStats(measures, measure));
      const hasTail = key !== "max" && sampleCount * (1 - PERCENTILES[key]) >= MIN_TAIL_SAMPLES;
      return NOISE_FLOOR_MS[hasTail ? key : "fewSamples"];
    },
  };
}

function createLatencyMetrics(measure: CurveMeasure): Metric[] {
  return [createDurationMetric(measure, "p50"), createDurationMetric(measure, "p99")];
}

/** The standard deviation of a count of random events is about its square root. */
function createCountMetric(name: string, getValue: Metric["getValue"]): Metric {
  const getNoiseFloor = (report: Report) => 3 * Math.sqrt(Number(getValue(report)) + 1);
  return { name, unit: "count", getValue, getNoiseFloor };
}

function createZeroMetric(name: string, getValue: Metric["getValue"]): Metric {
  return { ...createCountMetric(name, getValue), mustBeZero: true };
}

/** Makes `read` return null for a run without consumers, where 0 would claim a perfect result. */
function requireConsumers(read: (measures: Report["measures"]) => MetricValue): Metric["getValue"] {
  return ({ measures, consumers }) =>
    Object.keys(consumers).length + measures.calls.count + measures.staleness.count > 0
      ? read(measures)
      : null;
}

/** The latencies of scheduled changes. The other measures have samples only after an error. */
export const LATENCY_MEASURES = ["discovery", "removal", "update", "bootstrap", "config"] as const;

const METRICS: Metric[] = [
  ...LATENCY_MEASURES.flatMap(createLatencyMetrics),
  ...(["dropout", "resurrection"] as const).map((measure) =>
    createCountMetric(`${measure}.count`, requireConsumers((measures) => measures[measure].count))
  ),
  {
    ...createDurationMetric("staleness", "max"),
    getValue: requireConsumers(({ staleness }) => getGatePercentile(staleness, "max") ?? 0),
  },
  ...TIMED_MEASURES.map((measure) =>
    createZeroMetric(`${measure}.never`, ({ measures }) => measures[measure].never)
  ),
  ...(["ghost", "missing"] as const).map((kind): Metric => ({
    name: `${kind}.seconds`,
    unit: "seconds",
    getValue: requireConsumers((measures) => measures[kind].seconds),
    getNoiseFloor({ measures: { removal, resurrection, staleness } }) {
      const ghosts = countSamples("removal", removal) + resurrection.count;
      const entries = kind === "ghost" ? ghosts : staleness.count - ghosts;
      return Math.max(NOISE_FLOOR_MS.fewSamples, NOISE_FLOOR_MS.p50 * entries) / 1000;
    },
  })),
  {
    name: "calls.failed",
    unit: "count",
    getValue: ({ measures: { calls } }) => calls.count > 0 ? calls.failed : null,
    getNoiseFloor: ({ measures }) => Math.max(10, 0.001 * measures.calls.count),
  },
  ...createLatencyMetrics("lock.wait"),
  ...(["overlaps", "lostUpdates"] as const).map((key) =>
    createZeroMetric(`lock.${key}`, ({ measures }) => measures.lock?.[key] ?? null)
  ),
  createCountMetric("sessions.lost", ({ measures }) => measures.sessions.lost),
  createZeroMetric("servers.deaths", ({ measures }) => measures.servers.deaths),
  {
    name: "servers.unavailable.seconds",
    unit: "seconds",
    getValue: ({ measures }) => measures.servers.unavailable.seconds,
    // Servers are probed once a second, so each end of an outage may be off by that much.
    getNoiseFloor: () => 2,
  },
];

/** Lists the metrics that have a value other than 0 in any of `reports`. */
export function listNonZeroMetrics(reports: Report[]): Metric[] {
  return METRICS.filter(({ getValue }) => reports.some(getValue));
}

export function toNumbers(values: MetricValue[]): number[] {
  return values.flatMap((value) => value === "never" ? Infinity : value ?? []);
}

export function computeRange(values: MetricValue[]): MetricRange {
  const sorted = toNumbers(values).sort((a, b) => a - b);
  const interpolate = (index: number): MetricValue => {
    if (sorted.length === 0) return null;
    const value = (sorted[Math.floor(index)] + sorted[Math.ceil(index)]) / 2;
    return value === Infinity ? "never" : value;
  };
  const lastIndex = sorted.length - 1;
  return { min: interpolate(0), median: interpolate(lastIndex / 2), max: interpolate(lastIndex) };
}

const UNIT_FORMATTERS: Record<Unit, (value: number) => string> = {
  ms: formatMs,
  seconds: (seconds) => formatMs(seconds * 1000),
  count: formatCount,
  share: formatShare,
};

export function formatValue(value: MetricValue, unit: Unit): string {
  return typeof value === "number" ? UNIT_FORMATTERS[unit](value) : value ?? "-";
}

/** Formats as `1.2 s (1.1 s to 1.5 s)`, or as the median alone if `min` and `max` look the same. */
export function formatRange({ min, median, max }: MetricRange, unit: Unit): string {
  const [low, middle, high] = [min, median, max].map((value) => formatValue(value, unit));
  return low === high ? middle : `${middle} (${low} to ${high})`;
}
