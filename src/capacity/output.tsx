/** @jsxRuntime automatic */
/** @jsxImportSource preact */
import { join } from "node:path";
import { formatBytes, formatRunTitle } from "../common/format.ts";
import { PAGE_FILE } from "../history/run_directory.ts";
import { formatCsv } from "../report/csv.ts";
import { type Axis, Chart, type ReferenceLine } from "../report/html/chart.tsx";
import { DefinitionList, Header, renderPage, Section, Table } from "../report/html/page.tsx";
import * as md from "../report/markdown.ts";
import { formatJson } from "../report/report_files.ts";
import { sanitizeLine } from "../report/sanitize.ts";
import { formatColoredVerdict } from "../report/terminal.ts";
import { formatTable } from "../report/text_table.ts";
import { formatAxisValue, type Unit } from "./axis.ts";
import type { CapacityReport, VariantCurve } from "./report.ts";
import {
  createPointRows,
  describeLimit,
  describeSearch,
  listCaveats,
  listCurveDetails,
  OUTCOME_LABELS,
} from "./text.ts";
import type { TrialMetrics } from "./trial.ts";

const MB = 1024 ** 2;
const MAX_LINEAR_RATIO = 20;

const CHARTS: [key: keyof TrialMetrics, title: string, y: Axis, divisor?: number][] = [
  ["stalenessP99Ms", "Staleness", { title: "p99 (ms)", log: true }],
  ["discoveryP99Ms", "Discovery latency", { title: "p99 (ms)", log: true }],
  ["serverCpuSeconds", "CPU time of all servers", { title: "Seconds" }],
  ["heapAfterGcBytes", "Peak heap after GC", { title: "MB" }, MB],
  ["serverMemoryBytes", "Peak server memory", { title: "MB" }, MB],
  ["outstanding", "Peak request queue length", { title: "Requests" }],
  ["lagP99Ms", "Generator lag", { title: "p99 (ms)" }],
];

/** The title suffix and the divisor of the x axis, so that its ticks are round numbers. */
const AXIS_UNITS: Record<Unit, [string, number]> = {
  count: ["", 1],
  number: ["", 1],
  ms: [" (ms)", 1],
  share: [" (%)", 0.01],
  bytes: [" (kB)", 1024],
  perSecond: [" (per second)", 1],
  bytesPerSecond: [" (kB/s)", 1024],
};

function renderCapacityPage(report: CapacityReport): string {
  const { curves, verdict, machine } = report;
  const title = `Capacity report: ${report.scenario}`;
  return renderPage(
    title,
    <>
      <Header title={title} verdict={verdict} subtitle={describeSearch(report)} />
      {curves.map((curve) => (
        <Section key={curve.variant} title={appendVariant(curve, "Limit")}>
          <p class="subtitle">
            <strong>{describeLimit(report, curve)}</strong>
          </p>
          <DefinitionList rows={listCurveDetails(report, curve)} />
        </Section>
      ))}
      <Section
        title="Latency and cost against load"
        note="Markers are measurements, and lines only join them. A sample that never ended counts until the end of its run. A crashed server uses no further resources."
      >
        {renderCharts(report)}
      </Section>
      {curves.map((curve) => renderValuesSection(report, curve))}
      <Section title="Limitations">
        {listCaveats(report).map((caveat) => <p key={caveat}>{caveat}</p>)}
        <p class="note">{machine.cpu}, {formatBytes(machine.memoryBytes)}, {machine.os}</p>
      </Section>
    </>,
  );
}

function renderCharts({ curves, vary, unit, production }: CapacityReport) {
  const [suffix, xUnit] = AXIS_UNITS[unit];
  const [{ limit, limitedBy }] = curves;
  const values = curves.flatMap(({ points }) => points.map(({ value }) => value));
  const isLogScale = Math.max(...values) / Math.min(...values) > MAX_LINEAR_RATIO;
  const referenceLines: ReferenceLine[] = [
    ...production ? [{ label: "production", x: production / xUnit }] : [],
    ...curves.length === 1 && limit && limitedBy === "registry" && limit !== production
      ? [{ label: "limit", x: limit / xUnit }]
      : [],
  ];
  const x = { title: vary + suffix, log: isLogScale };
  const charts = CHARTS.map(([key, title, y, divisor = 1]) => {
    const lines = curves.map(({ variant = "", points }) => ({
      name: variant,
      points: points.map(({ value, figures }) => ({ x: value / xUnit, y: figures[key] }))
        .flatMap(({ x, y }) => typeof y === "number" ? { x, y: y / divisor } : [])
        .sort((a, b) => a.x - b.x),
    }));
    return lines.some(({ points }) => points.length > 0) &&
      <Chart key={key} {...{ title, lines, referenceLines, x, y }} showAllMarkers height={170} />;
  });
  return <div class="charts">{charts}</div>;
}

function appendVariant({ variant }: VariantCurve, heading: string): string {
  return variant ? `${heading}: ${variant}` : heading;
}

function renderValuesSection(report: CapacityReport, curve: VariantCurve) {
  const [head, ...pointRows] = createPointRows(report, curve);
  const rows = curve.runs.map(({ value, outcome, folder, reasons }) => [
    formatAxisValue(report.unit, value),
    OUTCOME_LABELS[outcome],
    folder ? <a key={folder} href={`./${folder}/${PAGE_FILE}`}>{folder}</a> : "not started",
    reasons.join(" "),
  ]);
  return (
    <Section key={curve.variant} title={appendVariant(curve, "Values")}>
      <Table head={head} rows={pointRows} right={[2]} />
      <details>
        <summary>Every run, in order</summary>
        <Table head={["value", "gates", "run", "reasons"]} rows={rows} stack />
      </details>
    </Section>
  );
}

export async function writeCapacityReports(directory: string, report: CapacityReport) {
  const write = (file: string, text: string) => Deno.writeTextFile(join(directory, file), text);
  await write("capacity.json", formatJson(report));
  await write("capacity.html", renderCapacityPage(report));
  await write("capacity.md", formatCapacityMarkdown(report));
  await write("capacity.csv", formatCapacityCsv(report));
}

/** Formats the terminal summary. The limits come last, so that they stay on screen. */
export function formatCapacitySummary(report: CapacityReport, directory: string, width: number) {
  const { scenario, curves, verdict } = report;
  const details = curves.filter(({ points }) => points.length > 0).flatMap((curve) => {
    const rows = listCurveDetails(report, curve).map(([name, text]) => [name, sanitizeLine(text)]);
    return [
      `${formatRunTitle(scenario, curve.variant)}: ${describeSearch(report)}\n` +
      formatTable(createPointRows(report, curve), { right: [2] }),
      ...rows.length > 0 ? [formatTable(rows, { width })] : [],
    ];
  });
  const limits = formatTable(
    curves.map((curve) => [...curve.variant ? [curve.variant] : [], describeLimit(report, curve)]),
    { width },
  );
  return [
    ...details,
    formatTable(listCaveats(report).map((caveat) => [caveat]), { width }),
    `${formatColoredVerdict(verdict)}: ${VERDICT_TEXTS[verdict]}. See ${directory}\n${limits}`,
  ].join("\n\n");
}

const VERDICT_TEXTS = {
  pass: "the search passed",
  fail: "the gates fail at a required load",
  invalid: "the search is inconclusive",
};

function formatCapacityMarkdown(report: CapacityReport): string {
  return md.serializeMarkdown([
    md.createHeading(1, `${report.verdict.toUpperCase()} Capacity report: ${report.scenario}`),
    md.createParagraph(describeSearch(report)),
    ...report.curves.flatMap((curve) => [
      ...curve.variant ? [md.createHeading(2, curve.variant)] : [],
      md.createParagraph(md.createStrong(describeLimit(report, curve))),
      md.createList(listCurveDetails(report, curve).map((detail) => detail.join(": "))),
      md.createTable(createPointRows(report, curve), { rightFrom: 2 }),
    ]),
    ...listCaveats(report).map((caveat) => md.createParagraph(caveat)),
  ]);
}

const CSV_METRICS: (keyof TrialMetrics)[] = [
  "stalenessP50Ms",
  "stalenessP99Ms",
  "discoveryP99Ms",
  "never",
  "serverCpuSeconds",
  "serverMemoryBytes",
  "heapAfterGcBytes",
  "outstanding",
  "lagP99Ms",
  "generatorCpuSeconds",
];

/** One row per run. */
function formatCapacityCsv({ curves, unit }: CapacityReport): string {
  return formatCsv([
    ["variant", "value", "unit", "outcome", ...CSV_METRICS, "folder", "reasons"],
    ...curves.flatMap(({ variant, runs }) =>
      runs.map(({ value, outcome, figures, folder, reasons }) => [
        ...[variant, value, unit, outcome],
        ...CSV_METRICS.map((key) => figures?.[key]),
        ...[folder, reasons.join(" ")],
      ])
    ),
  ]);
}
