/** @jsxRuntime automatic */
/** @jsxImportSource preact */
import type { Column, Series } from "../../analysis/explanation.ts";
import { sum } from "../../common/collections.ts";
import { formatCount } from "../../common/format.ts";
import type { ExplainedRunResult } from "../batch.ts";
import { getMeasureStats } from "../metrics.ts";
import { Chart, type Line, LINE_STYLE_COUNT, type Point } from "./chart.tsx";
import { Section, splitIntoChunks } from "./page.tsx";
import { PERCENTILE_MEASURES, PercentileChart, toPercentilePoints } from "./percentile_charts.tsx";
import {
  computeErrorRatePercent,
  createDurationAxis,
  createTimeAxis,
  getMaxY,
  toBucketEndPoints,
} from "./time_axis.ts";

const MAX_CHARTED_RUNS = 60;

/** The runs of one scenario or variant, by its name. */
type NamedRuns = [name: string, runs: ExplainedRunResult[]];

/** Strips the scenario name from the title of a variant's run. */
export function getShortTitle({ title, report }: ExplainedRunResult): string {
  const prefix = `${report.scenario} / `;
  return title.startsWith(prefix) ? title.slice(prefix.length) : title;
}

export function renderChartSections(runs: ExplainedRunResult[]) {
  const valid = runs.filter(({ report }) => report.verdict !== "invalid");
  const scenarios = Map.groupBy(valid.slice(0, MAX_CHARTED_RUNS), ({ report }) => report.scenario);
  const overlays = [...scenarios].flatMap(([scenario, runs]) => {
    const repeats = [...Map.groupBy(runs, (run) => getShortTitle(run).replace(/ #\d+$/, ""))];
    const chunks = splitIntoChunks(repeats, LINE_STYLE_COUNT);
    return chunks.map((groups, i) => ({
      groups,
      heading: chunks.length > 1 ? `${scenario}, ${i + 1} of ${chunks.length}` : scenario,
    }));
  });
  const note = [
    overlays.some(({ groups }) => groups.some(([, runs]) => runs.length > 1)) &&
    "Each repeat is a line.",
    valid.length < runs.length && "Invalid runs are omitted.",
    valid.length > MAX_CHARTED_RUNS &&
    `These are the first ${MAX_CHARTED_RUNS} of ${formatCount(valid.length)} runs.`,
  ].filter(Boolean).join(" ");
  const renderSection = (title: string, renderCharts: typeof renderTimeCharts, layout?: string) => {
    const chartGroups = overlays
      .map(({ heading, groups }) => ({ heading, charts: renderCharts(groups) }))
      .filter(({ charts }) => charts.length > 0);
    return chartGroups.length > 0 && (
      <Section title={title} note={note}>
        {chartGroups.map(({ heading, charts }) => [
          overlays.length > 1 && <h3 key="heading" class="chart-group">{heading}</h3>,
          <div key="charts" class={layout}>{charts}</div>,
        ])}
      </Section>
    );
  };
  return [
    renderSection("Timeline", renderTimeCharts),
    renderSection("Percentiles", renderPercentileCharts, "charts"),
  ];
}

function createLines(groups: NamedRuns[], getPoints: (run: ExplainedRunResult) => Point[]): Line[] {
  return groups.flatMap(([name, runs], styleIndex) =>
    runs.map(getPoints).flatMap((points) => points.length > 0 ? { name, styleIndex, points } : [])
  );
}

function renderPercentileCharts(groups: NamedRuns[]) {
  return PERCENTILE_MEASURES.flatMap((measure) => {
    const lines = createLines(groups, (run) => toPercentilePoints(run.explanation.curves[measure]));
    const hasNeverEnded = ({ report }: ExplainedRunResult) =>
      getMeasureStats(report.measures, measure)?.never;
    const neverEndedNames = groups.flatMap(([name, runs]) => runs.some(hasNeverEnded) ? name : [])
      .join(", ");
    const note = neverEndedNames &&
      `Samples that never ended (in ${neverEndedNames}) count until the end of the run.`;
    return lines.length > 0 ? <PercentileChart key={measure} {...{ measure, lines, note }} /> : [];
  });
}

function renderTimeCharts(groups: NamedRuns[]) {
  const runs = groups.flatMap(([, runs]) => runs);
  const differsBetweenRuns = (read: (run: ExplainedRunResult) => unknown) =>
    new Set(runs.map((run) => JSON.stringify(read(run)))).size > 1;
  const stepsDiffer = differsBetweenRuns(({ report }) => report.steps.map((s) => [s.do, s.at]));
  const endsDiffer = differsBetweenRuns(({ explanation }) =>
    explanation.bands.map(({ to }) => Math.round(to / 1000))
  );
  const [{ explanation: { bands }, report: { steps } }] = runs;
  const maxDurationMs = Math.max(...runs.map(({ report }) => report.durationMs ?? 0));
  // If a step's duration differs between runs, only its start is marked.
  const commonBands = bands.map((band) => endsDiffer ? { ...band, to: band.from } : band);
  const time = createTimeAxis(maxDurationMs, stepsDiffer ? [] : commonBands, steps);
  const createSeriesLines = (getColumn: (series: Series) => Column) =>
    createLines(
      groups,
      ({ explanation: { series } }) => toBucketEndPoints(series, getColumn(series), () => true),
    );
  const stalenessLines = createSeriesLines(({ oldestMs }) => oldestMs);
  const entryLines = createSeriesLines(({ at, wrong }) =>
    at.map((_, i) => sum(Object.values(wrong).map((kind) => kind[i] ?? 0)))
  );
  return [{
    title: "Stale entries",
    note: "The sum of the peak counts of missing, ghost and outdated entries.",
    y: { title: "Entries", integerTicks: true },
    lines: entryLines,
  }, {
    title: "Maximum staleness",
    y: createDurationAxis("Staleness", getMaxY(stalenessLines)),
    lines: stalenessLines,
  }, {
    title: "Error rate",
    y: { title: "Failed calls (%)" },
    lines: createSeriesLines(computeErrorRatePercent),
  }].filter(({ lines }) => getMaxY(lines) > 0)
    .map((chart, i) => <Chart key={i} compact={i > 0} {...time} {...chart} height={150} />);
}
