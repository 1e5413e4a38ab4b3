import type { Band, Column, Series } from "../../analysis/explanation.ts";
import type { StepResult } from "../../analysis/report.ts";
import { truncateText } from "../sanitize.ts";
import type { Axis, ChartBand, Line, Point } from "./chart.tsx";
import { MAX_SHADED_BANDS } from "./chart_frame.tsx";

const MAX_LABEL_LENGTH = 24;
const MAX_CALL_GAP_MS = 1000;

/** The x axis and step bands shared by the time charts of one page. */
export interface TimeAxis {
  x: Axis;
  bands: ChartBand[];
}

export function createTimeAxis(durationMs: number, bands: Band[], steps: StepResult[]): TimeAxis {
  const getStepName = (index: number) => steps[index]?.name ?? steps[index]?.do ?? "";
  return {
    x: { title: "Timeline time (s)", domain: [0, Math.max(durationMs, 1) / 1000] },
    bands: bands.map(({ step, from, to }) => ({
      from: from / 1000,
      to: to / 1000,
      label: truncateText(`${step}: ${getStepName(step)}`, MAX_LABEL_LENGTH),
      // A dense row of bare numbers would look like an axis.
      shortLabel: bands.length > MAX_SHADED_BANDS ? `step ${step}` : String(step),
    })),
  };
}

/** Creates the points of a stepped line. Each value spans its whole bucket, including the last. */
export function toSteppedPoints({ at, bucketMs }: Series, column: Column): Point[] {
  return column.flatMap((y, i) => {
    const start = { x: at[i] / 1000, y };
    const isLast = y !== null && (column[i + 1] ?? null) === null;
    return isLast ? [start, { x: (at[i] + bucketMs) / 1000, y }] : start;
  });
}

/** Skips empty buckets, since samples may be sparse. The line breaks only where `isGap` is true. */
export function toBucketEndPoints(series: Series, column: Column, isGap?: (i: number) => boolean) {
  const getEnd = (bucket: number) => (series.at[bucket] + series.bucketMs) / 1000;
  return column.flatMap((y, i): Point[] => y === null && !isGap?.(i) ? [] : [{ x: getEnd(i), y }]);
}

/** Carries the last rate over short gaps, because in a small fleet some buckets have no call. */
export function computeErrorRatePercent({ calls, failedCalls, bucketMs }: Series): Column {
  let last = { bucket: -Infinity, percent: 0 };
  return calls.map((count, bucket) => {
    if (count) last = { bucket, percent: 100 * (failedCalls[bucket] ?? 0) / count };
    return (bucket - last.bucket) * bucketMs <= MAX_CALL_GAP_MS ? last.percent : null;
  });
}

export function getMaxY(lines: Line[]): number {
  return lines.flatMap(({ points }) => points).reduce((max, { y }) => Math.max(max, y ?? 0), 0);
}

/** Creates an axis for values in milliseconds, labelled in seconds if `maxMs` is 2 s or more. */
export function createDurationAxis(quantity: string, maxMs: number): Axis {
  if (maxMs < 2000) return { title: `${quantity} (ms)` };
  return {
    title: `${quantity} (s)`,
    format: (ms) => (ms / 1000).toLocaleString("en-US", { maximumSignificantDigits: 6 }),
  };
}
