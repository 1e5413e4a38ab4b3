/** @jsxRuntime automatic */
/** @jsxImportSource preact */
import type { CurveMeasure, CurvePoint, Explanation } from "../../analysis/explanation.ts";
import { formatGateLabel } from "../../analysis/gates/format.ts";
import type { Report } from "../../analysis/report.ts";
import { range } from "../../common/collections.ts";
import { formatCount, formatCountWithNoun, formatMs } from "../../common/format.ts";
import { parseCheck, TIMED_MEASURES } from "../../model/check.ts";
import { getMeasureStats } from "../metrics.ts";
import { MEASURE_DESCRIPTIONS } from "../run_text.ts";
import { type Axis, Chart, type ChartProps, type Point } from "./chart.tsx";
import { Section } from "./page.tsx";
import { createDurationAxis, getMaxY } from "./time_axis.ts";

export const PERCENTILE_MEASURES: CurveMeasure[] = [...TIMED_MEASURES, "lock.wait"];
const TICK_SHARES = { p50: 0.5, p90: 0.9, p99: 0.99, p999: 0.999, max: 1 };
const MAX_POSITION = 4;
/** Lines further apart than this factor get a log scale, or the lower ones would look flat. */
const MAX_LINEAR_RATIO = 30;

/** Counts the nines in `share`, so that the tail gets most of the axis. */
function toPercentilePosition(share: number): number {
  return Math.min(MAX_POSITION, -Math.log10(1 - share));
}

const TICK_LABELS = new Map(
  Object.entries(TICK_SHARES).map(([label, share]) => [toPercentilePosition(share), label]),
);

const PERCENTILE_AXIS: Axis = {
  title: "Percentile",
  domain: [0, MAX_POSITION],
  ticks: [...TICK_LABELS.keys()],
  format: (position) => TICK_LABELS.get(position) ?? "",
};

/** Spans the powers of ten from below the lowest of `peaksMs` to above the highest. */
function createLogAxis(peaksMs: number[]): Axis {
  const top = Math.ceil(Math.log10(Math.max(...peaksMs)));
  const bottom = Math.ceil(Math.log10(Math.min(...peaksMs))) - 1;
  const ticks = range(top - bottom + 1).map((i) => 10 ** (bottom + i));
  const title = `Time (log scale, from ${formatMs(10 ** bottom)})`;
  return { title, log: true, domain: [10 ** bottom, 10 ** top], ticks, format: formatMs };
}

export function toPercentilePoints(curve: CurvePoint[] = []): Point[] {
  return curve.map(({ share, ms }) => ({ x: toPercentilePosition(share), y: ms }));
}

interface PercentileChartProps extends Pick<ChartProps, "lines" | "referenceLines"> {
  measure: CurveMeasure;
  /** Follows the description of the measure. */
  note?: string;
}

export function PercentileChart({ measure, note = "", ...props }: PercentileChartProps) {
  const { lines } = props;
  const peaks = lines.map((line) => Math.max(1, getMaxY([line])));
  const log = Math.min(...peaks) * MAX_LINEAR_RATIO < Math.max(...peaks);
  const y = log ? createLogAxis(peaks) : createDurationAxis("Time", getMaxY(lines));
  const text = `The ${MEASURE_DESCRIPTIONS[measure]}. ${note}`;
  return <Chart title={measure} note={text} x={PERCENTILE_AXIS} y={y} height={150} {...props} />;
}

export function renderPercentilesSection({ measures, gates }: Report, { curves }: Explanation) {
  const sampledMeasures = PERCENTILE_MEASURES.filter((measure) => curves[measure]?.length);
  if (sampledMeasures.length === 0) return null;
  const charts = sampledMeasures.map((measure) => {
    const { count = 0, never = 0 } = getMeasureStats(measures, measure) ?? {};
    const lines = [{ name: "", points: toPercentilePoints(curves[measure]) }];
    const neverEndedNote = never > 0
      ? `; ${formatCount(never)} never ended, and count until the end of the run`
      : "";
    // A filtered gate evaluates other samples than the curve shows.
    const unfilteredGates = gates.filter((gate) => formatGateLabel(gate) === gate.check);
    const referenceLines = unfilteredGates.flatMap(({ check }) => {
      const { name, unit, bound } = parseCheck(check);
      const isVisible = unit === "ms" && bound > 0 && bound < 4 * getMaxY(lines);
      return name.startsWith(`${measure}.`) && isVisible ? { y: bound, label: check } : [];
    });
    const note = `${formatCountWithNoun(count, "sample")}${neverEndedNote}.`;
    return <PercentileChart key={measure} {...{ measure, lines, note, referenceLines }} />;
  });
  return (
    <Section title="Percentiles">
      <div class="charts">{charts}</div>
    </Section>
  );
}
