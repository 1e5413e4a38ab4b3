/** @jsxRuntime automatic */
/** @jsxImportSource preact */
import type { HostSeries, Series } from "../../analysis/explanation.ts";
import type { Report } from "../../analysis/report.ts";
import { formatMs } from "../../common/format.ts";
import { Chart, type ChartProps, LINE_STYLE_COUNT } from "./chart.tsx";
import { LaneChart } from "./lane_chart.tsx";
import { Section, sortEntriesByName, splitIntoChunks } from "./page.tsx";
import {
  computeErrorRatePercent,
  createDurationAxis,
  getMaxY,
  type TimeAxis,
  toBucketEndPoints,
  toSteppedPoints,
} from "./time_axis.ts";

type TimeChart = Omit<ChartProps, "x">;

const DIFFERENCE_LINES = [
  ["missing", "missing (up, not listed)"],
  ["ghost", "ghost (down, listed)"],
  ["outdated", "outdated (old metadata)"],
] as const;

const SERVER_CHARTS = [
  ["cpu", "Server CPU", { title: "CPU (cores)" }],
  ["outstanding", "Server request queue", { title: "Queued requests", integerTicks: true }],
] as const;

const CPU_LINES = [
  ["generatorCpu", "generator"],
  ["serverCpu", "servers"],
  ["otherCpu", "other processes"],
  ["stealCpu", "steal"],
] as const;

/** The number of fill classes of each kind in styles/lanes.css. */
const FILL_CLASS_COUNTS = { solid: 3, hatched: 4 };

export function renderTimelineSection(series: Series, servers: Report["servers"], time: TimeAxis) {
  const renderCharts = (charts: TimeChart[], fullLabelCount = 0) =>
    charts.filter(({ lines }) => getMaxY(lines) > 0)
      .map((chart, i) => (
        <Chart key={i} compact={i >= fullLabelCount} height={100} {...time} {...chart} />
      ));
  const viewCharts = renderCharts(createViewCharts(series), 1);
  const lagCharts = renderCharts([createLagChart(series)]);
  if (viewCharts.length + lagCharts.length + Object.keys(series.servers).length === 0) return null;
  const note = `The resolution is ${formatMs(series.bucketMs)}. ` +
    (time.bands.length > 0 ? "The numbered bands are the steps. " : "") +
    "A chart that has no samples, or only zeros, is omitted.";
  return (
    <Section title="Timeline" note={note}>
      {viewCharts}
      {renderCharts(createServerCharts(series))}
      {renderRoleChart(series, servers, time)}
      {renderCharts(createHostCharts(series).map((chart) => ({ ...chart, stepped: true })))}
      {lagCharts}
    </Section>
  );
}

function createServerCharts(series: Series): TimeChart[] {
  return SERVER_CHARTS.flatMap(([column, title, y]) => {
    // A line breaks where its server was probed and reported no value.
    const lines = sortEntriesByName(series.servers).map(([name, server]) => (
      { name, points: toBucketEndPoints(series, server[column], (i) => server.role[i] !== null) }
    ));
    return splitIntoChunks(lines, LINE_STYLE_COUNT).map((lines) => ({ title, y, lines }));
  });
}

function createHostCharts(series: Series): TimeChart[] {
  const getPoints = (key: keyof HostSeries, factor = 1) =>
    toSteppedPoints(series, series.host[key].map((value) => value && value * factor));
  const cpuLines = CPU_LINES
    .map(([key, name], styleIndex) => ({ name, styleIndex, points: getPoints(key) }));
  return [{
    title: "Host CPU",
    note: "Usage of the CPUs that were available to the run.",
    y: { title: "CPU (cores)" },
    lines: cpuLines.filter((line) => getMaxY([line]) > 0),
    referenceLines: [{ label: "all CPUs", y: Math.max(...series.host.cpuCount.map(Number)) }],
    height: 130,
  }, {
    title: "Host saturation",
    note: "While the CPUs are saturated, durations measure the host as well as the registry.",
    y: { title: "Share of time (%)", domain: [0, 100] },
    lines: [{ name: "", points: getPoints("saturatedShare", 100) }],
  }, {
    title: "Server run-queue wait",
    note: "The mean number of server threads that were runnable and waiting for a CPU.",
    y: { title: "Threads waiting" },
    lines: [{ name: "", points: getPoints("serverRunQueueWait") }],
  }];
}

function createLagChart(series: Series): TimeChart {
  const lines = [{ name: "", points: toBucketEndPoints(series, series.lagMs) }];
  const note = "The maximum delay of the load generator's own timers.";
  return { title: "Generator lag", note, y: createDurationAxis("Lag", getMaxY(lines)), lines };
}

function renderRoleChart(series: Series, finalStates: Report["servers"], time: TimeAxis) {
  const { servers, bucketMs } = series;
  const seenRoles = new Set(
    Object.values(servers).flatMap(({ role }) => role).filter((role) => role !== null),
  );
  if (seenRoles.size < 2) return null;
  // Each registry names its own roles. Those that are serving at the end are taken as healthy.
  const serving = Object.values(finalStates)
    .flatMap(({ role, serving }) => serving === false ? [] : role);
  const solid = [...new Set(["leader", ...serving.sort()])];
  const hatched = [...seenRoles].filter((role) => !solid.includes(role));
  const getFillClass = (role: string) =>
    solid.includes(role)
      ? `solid-${solid.indexOf(role) % FILL_CLASS_COUNTS.solid}`
      : `hatched-${hatched.indexOf(role) % FILL_CLASS_COUNTS.hatched}`;
  const shownRoles = [...solid, ...hatched].filter((role) => seenRoles.has(role));
  const fills = new Map(
    [...Map.groupBy(shownRoles, getFillClass)].map(([fill, roles]) => [fill, roles.join(" or ")]),
  );
  const laneGroups = sortEntriesByName(servers).map(([label, { role }]) => {
    let lastFill: string | null = null;
    const cells = role.map((name) => lastFill = name === null ? lastFill : getFillClass(name));
    return { label, rows: [{ cells }] };
  });
  const title = seenRoles.has("leader") ? "Leadership" : "Server roles";
  const note = "Each server's role at its latest probe.";
  const props = { title, note, time, bucketMs, fills, laneGroups };
  return <LaneChart {...props} yTitle="Servers" rowPx={12} compact />;
}

function createViewCharts(series: Series): TimeChart[] {
  const entryLines = DIFFERENCE_LINES.map(([kind, name], styleIndex) => (
    { name, styleIndex, points: toSteppedPoints(series, series.wrong[kind]) }
  ));
  const stalenessLines = [{ name: "", points: toBucketEndPoints(series, series.oldestMs) }];
  return [{
    title: "Providers up and listed",
    note: "Providers of the watched services. Listed is the mean over the consumers.",
    y: { title: "Providers", integerTicks: true },
    lines: [
      { name: "up", points: toBucketEndPoints(series, series.providersUp) },
      { name: "listed", points: toBucketEndPoints(series, series.providersListed) },
    ],
    height: 150,
  }, {
    title: "Stale entries",
    note: "The peak count, summed over all consumers' views.",
    y: { title: "Entries", integerTicks: true },
    lines: entryLines.filter((line) => getMaxY([line]) > 0),
    stepped: true,
    height: 150,
  }, {
    title: "Maximum staleness",
    y: createDurationAxis("Staleness", getMaxY(stalenessLines)),
    lines: stalenessLines,
  }, {
    title: "Error rate",
    note: "Calls are modelled over the recorded views. A call fails after its last retry.",
    y: { title: "Failed calls (%)" },
    lines: [{ name: "", points: toSteppedPoints(series, computeErrorRatePercent(series)) }],
    stepped: true,
  }];
}
