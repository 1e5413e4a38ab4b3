import { existsSync } from "node:fs";
import { join } from "node:path";
import { styleText } from "node:util";
import { formatGateLabel, formatGateResult } from "../analysis/gates/format.ts";
import { getGatePercentile } from "../analysis/metrics/waits.ts";
import type { Report, Verdict } from "../analysis/report.ts";
import { formatCount, formatMs, formatRunTitle } from "../common/format.ts";
import { PAGE_FILE } from "../history/run_directory.ts";
import type { Result } from "./batch.ts";
import { createDetailTables, createRunRows } from "./batch_tables.ts";
import { formatValue } from "./metrics.ts";
import { describeBatchVerdict, evaluateOutcome, type Outcome } from "./outcome.ts";
import {
  CENSORING_NOTE,
  createGroupRows,
  createLockRows,
  describeEmptyViews,
  isLockOnly,
  listLoadDetails,
  listRunNotes,
  listSampledMeasures,
  listViewDetails,
  MEASURE_DESCRIPTIONS,
  NO_PROOF_TEXT,
} from "./run_text.ts";
import { sanitizeLine, sanitizeText } from "./sanitize.ts";
import { formatTable } from "./text_table.ts";

const MAX_FINDINGS = 3;
const VERDICT_COLORS = { pass: "green", fail: "red", invalid: "yellow" } as const;
const COUNT_TITLES = { count: "samples", cancelled: "censored", never: "never" };
const PERCENTILE_KEYS = ["p50", "p99", "max"] as const;

export function formatColoredVerdict(verdict: Verdict): string {
  return styleText(["bold", VERDICT_COLORS[verdict]], verdict.toUpperCase());
}

/** Formats the summary of one run. The verdict comes last, so that it stays on screen. */
export function formatRunSummary(report: Report, directory: string, width: number): string {
  const { durationMs } = report;
  const title = sanitizeLine(formatRunTitle(report.scenario, report.variant));
  const details = [...listViewDetails(report), ...listLoadDetails(report)];
  const groupRows = createGroupRows(report);
  const sections = durationMs === null ? [] : [
    `${title}, seed ${report.seed}: ${formatMs(durationMs)} measured`,
    formatStepsSection(report, width),
    !isLockOnly(report) && formatViewsSection(report, width),
    groupRows.length > 2 && `By consumer group\n${formatTable(groupRows, { right: [1] })}`,
    formatLocksSection(report, width),
    details.length > 0 && formatTable(details, { width }),
    formatFindingsSection(report, width),
    formatGatesSection(report, width),
  ];
  return [
    ...sections,
    listRunNotes(report).map((note) => `Note: ${sanitizeText(note)}`).join("\n"),
    formatVerdictSection(evaluateOutcome(report), directory),
  ].filter(Boolean).join("\n\n");
}

/** Formats the summary of several runs. */
export function formatBatchSummary(result: Result, width: number): string {
  const { runs, comparison } = result;
  // A comparison has two numeric columns and wraps its last one. Repeats have three.
  const layout = comparison ? { right: [1, 3], width } : { right: [1, 4] };
  return [
    `All runs\n${formatTable(createRunRows(runs, formatColoredVerdict), { right: [2] })}`,
    ...createDetailTables(result).map(({ title, rows }) =>
      `${title}\n${formatTable(rows, layout)}`
    ),
    comparison?.warnings.map((warning) => `Warning: ${sanitizeLine(warning)}`).join("\n"),
    formatVerdictSection({ ...result, description: describeBatchVerdict(result) }, result.folder),
  ].filter(Boolean).join("\n\n");
}

function formatVerdictSection(outcome: Omit<Outcome, "mismatches">, directory: string): string {
  const { verdict, description, reasons } = outcome;
  const pagePath = join(directory, PAGE_FILE);
  // The page is missing if the disk was full.
  const location = existsSync(pagePath) ? `See ${pagePath}` : `Files are in ${directory}`;
  return [
    `${formatColoredVerdict(verdict)}: ${description}. ${sanitizeLine(location)}`,
    ...reasons.map((reason) => `  ${sanitizeText(reason).replaceAll("\n", "\n    ")}`),
  ].join("\n");
}

function formatStepsSection({ steps }: Report, width: number): string {
  if (steps.length === 0) return "";
  const rows = steps.map((step) => [
    formatMs(step.at),
    sanitizeLine(step.name ? `${step.do} (${step.name})` : step.do),
    (step.applied === false ? "NOT APPLIED: " : "") +
    sanitizeText(step.proof ?? NO_PROOF_TEXT).replaceAll("; ", "\n"),
  ]);
  return `Steps\n${formatTable(rows, { right: [0, 1], width })}`;
}

function formatViewsSection(report: Report, width: number): string {
  const measures = listSampledMeasures(report);
  if (measures.length === 0) return describeEmptyViews(report);
  const countKeys = (["count", "cancelled", "never"] as const)
    .filter((key) => key === "count" || measures.some(([, stats]) => stats[key]));
  const rows = measures.map(([name, stats]) => [
    name,
    ...countKeys.map((key) => formatCount(stats[key])),
    ...PERCENTILE_KEYS.map((key) => formatValue(getGatePercentile(stats, key), "ms")),
    MEASURE_DESCRIPTIONS[name],
  ]);
  const head = ["", ...countKeys.map((key) => COUNT_TITLES[key]), ...PERCENTILE_KEYS, ""];
  const table = formatTable([head, ...rows], { right: [1, head.length - 1], width });
  const footnote = countKeys.includes("cancelled") ? `\n  ${CENSORING_NOTE}` : "";
  return `Discovery latency and staleness\n${table}${footnote}`;
}

function formatLocksSection({ measures: { lock } }: Report, width: number): string {
  if (!lock) return "";
  const { wait } = lock;
  const censored = formatCount(wait.cancelled);
  const waitDetails = [
    ...PERCENTILE_KEYS.map((key) => `${key} ${formatMs(wait[key] ?? 0)}`),
    ...wait.cancelled > 0 ? [`including ${censored} more that were censored`] : [],
  ];
  const rows = createLockRows(lock)
    .toSpliced(1, 0, ["Waits", formatCount(wait.count), waitDetails.join(", ")]);
  return `Locks\n${formatTable(rows, { right: [1, 2], width })}`;
}

function formatFindingsSection({ findings }: Report, width: number): string {
  if (findings.length === 0) return "";
  const rows = findings.slice(0, MAX_FINDINGS).map(({ text }) => ["-", sanitizeText(text)]);
  const omittedCount = findings.length - rows.length;
  const suffix = omittedCount > 0 ? ` (${omittedCount} more in ${PAGE_FILE})` : "";
  return `Findings${suffix}\n${formatTable(rows, { width })}`;
}

function formatGatesSection({ gates }: Report, width: number): string {
  const rows = gates.map((gate) => [
    formatColoredVerdict(gate.verdict),
    sanitizeLine(formatGateLabel(gate)),
    sanitizeText(formatGateResult(gate)),
  ]);
  return `Gates\n${formatTable(rows, { width })}`;
}
