import { formatGateLabel, formatGateResult } from "../analysis/gates/format.ts";
import type { Report, Verdict } from "../analysis/report.ts";
import { formatCount, formatMs, formatRunTitle } from "../common/format.ts";
import { PAGE_FILE } from "../history/run_directory.ts";
import type { Batch } from "./batch.ts";
import { createDetailTables, createRunRows } from "./batch_tables.ts";
import * as md from "./markdown.ts";
import { formatValue, listNonZeroMetrics } from "./metrics.ts";
import { describeBatchVerdict, evaluateOutcome } from "./outcome.ts";
import { listRunNotes, sortFailedFirst } from "./run_text.ts";
import { truncateText } from "./sanitize.ts";

const MAX_ITEMS = 10;
const MAX_ROWS = 40;
const MAX_TEXT_LENGTH = 400;
/** A comment on a GitHub pull request may have 65,536 characters, and a job summary 1 MiB. */
const MAX_BYTES = 60_000;

function formatVerdict(verdict: Verdict): string {
  return verdict.toUpperCase();
}

/** Formats `summary.md` for one run. */
export function formatRunMarkdown(report: Report, command: string): string {
  const { durationMs, gates } = report;
  const { verdict, description, reasons } = evaluateOutcome(report);
  const title = formatRunTitle(report.scenario, report.variant);
  const measured = durationMs === null ? "" : `, ${formatMs(durationMs)} measured`;
  const gateRows = sortFailedFirst(gates)
    .map((gate) => [formatVerdict(gate.verdict), formatGateLabel(gate), formatGateResult(gate)]);
  const metricRows = listNonZeroMetrics([report])
    .map(({ name, unit, getValue }) => [name, formatValue(getValue(report), unit)]);
  return joinWithinSizeLimit([
    createHeader(verdict, title, `Seed ${report.seed}${measured}: ${description}.`),
    createListSection("Reasons", reasons),
    createListSection("Findings", report.findings.map(({ text }) => text)),
    createTableSection("Gates", [["verdict", "gate", "result"], ...gateRows]),
    createTableSection("Metrics", [["metric", "value"], ...metricRows], 1),
    createListSection("Notes", listRunNotes(report)),
    createSection("Reproduce", md.createCodeBlock(command, "sh")),
  ]);
}

/** Formats `summary.md` for a batch. */
export function formatBatchMarkdown(batch: Batch): string {
  const { title, verdict, reasons, runs, comparison } = batch;
  const runsByOutcome = Map.groupBy(runs, ({ outcome }) => outcome);
  const shownRuns = runs.length <= MAX_ROWS
    ? runs
    : (["invalid", "fail", "pass"] as const).flatMap((key) => runsByOutcome.get(key) ?? []);
  return joinWithinSizeLimit([
    createHeader(verdict, title, `Overall, ${describeBatchVerdict(batch)}.`),
    createListSection("Reasons", reasons),
    createListSection("Warnings", comparison?.warnings ?? []),
    createTableSection("Runs", createRunRows(shownRuns, formatVerdict), 2),
    ...createDetailTables(batch).map(({ title, rows }) => createTableSection(title, rows, 1)),
    createSection("Reproduce", md.createCodeBlock(batch.command, "sh")),
  ]);
}

function truncate(text: string): string {
  return truncateText(text, MAX_TEXT_LENGTH);
}

function createHeader(verdict: Verdict, title: string, text: string): md.Block[] {
  const heading = md.createHeading(2, truncate(`${formatVerdict(verdict)}: ${title}`));
  return [heading, md.createParagraph(text)];
}

function createSection(title: string, body: md.Block, omittedCount = 0): md.Block[] {
  const note = md.createParagraph(`${formatCount(omittedCount)} more are in ${PAGE_FILE}.`);
  return [md.createHeading(3, truncate(title)), body, ...omittedCount > 0 ? [note] : []];
}

function createListSection(title: string, items: string[]): md.Block[] {
  if (items.length === 0) return [];
  const list = md.createList(items.slice(0, MAX_ITEMS).map(truncate));
  return createSection(title, list, items.length - MAX_ITEMS);
}

function createTableSection(title: string, rows: string[][], rightFrom?: number): md.Block[] {
  if (rows.length === 1) return [];
  const shownRows = rows.slice(0, 1 + MAX_ROWS).map((row) => row.map(truncate));
  const table = md.createTable(shownRows, { rightFrom });
  return createSection(title, table, rows.length - shownRows.length);
}

/** Serializes whole `sections` until the next one would exceed `MAX_BYTES`. */
function joinWithinSizeLimit(sections: md.Block[][]): string {
  const texts: string[] = [];
  let bytes = 0;
  for (const section of sections.filter(({ length }) => length > 0)) {
    const text = md.serializeMarkdown(section);
    bytes += new TextEncoder().encode(text).length + 1;
    if (bytes > MAX_BYTES) {
      texts.push(md.serializeMarkdown([md.createParagraph(`The rest is in ${PAGE_FILE}.`)]));
      break;
    }
    texts.push(text);
  }
  return texts.join("\n");
}
