import type { Verdict } from "../analysis/report.ts";
import type { Batch, Change, MetricSummary, Pairing, RepeatSummary, RunResult } from "./batch.ts";
import { formatRange, formatValue } from "./metrics.ts";
import { formatControlSuffix } from "./outcome.ts";
import { isLockOnly, LOCK_COLUMNS, VIEW_COLUMNS } from "./run_text.ts";
import { sanitizeLine } from "./sanitize.ts";

// Tables shared by the terminal, Markdown and HTML output. The first row of each is its header.

export function createRunRows(runs: RunResult[], formatVerdict: (verdict: Verdict) => string) {
  const columns = [
    ...runs.every(({ report }) => isLockOnly(report)) ? [] : VIEW_COLUMNS,
    ...runs.some(({ report }) => report.measures.lock) ? LOCK_COLUMNS : [],
  ];
  return [
    ["run", "verdict", ...columns.map(([name]) => name), "server CPU"],
    ...runs.map(({ title, report, report: { verdict, measures, durationMs } }) => [
      sanitizeLine(title),
      formatVerdict(verdict) + formatControlSuffix(report),
      ...columns.map(([, format]) => durationMs === null ? "-" : format(measures)),
      formatValue(measures.servers.cpu.seconds, "seconds"),
    ]),
  ];
}

/** A table in which each row starts with a gate or metric, and ends with its result. */
export interface DetailTable {
  title: string;
  rows: string[][];
  /** The result of each row after the header, if it has one. */
  outcomes: (RepeatSummary["gates"][number]["holds"] | Change["outcome"])[];
}

/** Creates one table per pairing of a comparison, or else one per group of repeats. */
export function createDetailTables({ comparison, spreads }: Omit<Batch, "runs">): DetailTable[] {
  return comparison?.pairings.map(createChangeTable) ?? spreads.map(createRepeatTable);
}

export function createRepeatTable(summary: RepeatSummary): DetailTable {
  const { title, runs, valid, gates, figures: metrics } = summary;
  const formatCells = ({ name, unit, min, median, max }: MetricSummary) => [
    sanitizeLine(name),
    ...[min, median, max].map((value) => formatValue(value, unit)),
  ];
  const validText = valid < runs ? `the ${valid} valid of ` : "";
  return {
    title: `${sanitizeLine(title)}: statistics over ${validText}${runs} runs`,
    rows: [
      ["", "min", "median", "max", "passed"],
      ...gates.map((gate) => [
        ...formatCells(gate),
        gate.holds === "sometimes" ? `FLAKY: ${gate.held} of ${valid}` : gate.holds,
      ]),
      ...metrics.map((metric) => [...formatCells(metric), ""]),
    ],
    outcomes: gates.map(({ holds }) => holds),
  };
}

const CHANGE_PREFIXES: Record<Change["outcome"], string> = {
  regression: "REGRESSION: ",
  unsure: "inconclusive: ",
  same: "",
  improvement: "improvement: ",
};

export function createChangeTable({ baseline, candidate, changes }: Pairing): DetailTable {
  const rows = changes.map(({ name, unit, baseline, candidate, outcome, text }) => [
    name,
    ...[baseline, candidate].map((range) => formatRange(range, unit)),
    CHANGE_PREFIXES[outcome] + text,
  ]);
  return {
    title: sanitizeLine(`${candidate}, against ${baseline}`),
    rows: [["", "baseline", "candidate", "change"], ...rows],
    outcomes: changes.map(({ outcome }) => outcome),
  };
}
