import { relative } from "node:path";
import { formatGateLabel } from "../analysis/gates/format.ts";
import type { GateResult, Report } from "../analysis/report.ts";
import { formatRunTitle } from "../common/format.ts";
import { FORMAT_VERSION } from "../history/records.ts";
import { parseCheck } from "../model/check.ts";
import type { Batch, ExplainedRunResult, GateSummary, RepeatSummary, Result } from "./batch.ts";
import { formatRerunCommand } from "./command_line.ts";
import { computeRange, listNonZeroMetrics } from "./metrics.ts";
import { evaluateOutcome, getWorstVerdict, summarizeRunFailure } from "./outcome.ts";
import type { RunEvaluation } from "./read_run.ts";

export function filterValidReports(reports: Report[]): Report[] {
  return reports.filter(({ verdict }) => verdict !== "invalid");
}

/** Maps each gate label to its results, one per report that has the gate. */
export function groupGatesByLabel(reports: Report[]): Map<string, GateResult[]> {
  const distinctGates = reports
    .flatMap((
      { gates },
    ) => [...new Map(gates.map((gate) => [formatGateLabel(gate), gate])).values()]);
  return Map.groupBy(distinctGates, formatGateLabel);
}

function summarizeRepeats(title: string, repeats: Report[]): RepeatSummary {
  const valid = filterValidReports(repeats);
  const gates = [...groupGatesByLabel(valid)].map(([name, gates]) => summarizeGate(name, gates));
  const figures = listNonZeroMetrics(valid)
    .map(({ name, unit, getValue }) => ({ name, unit, ...computeRange(valid.map(getValue)) }));
  return { title, runs: repeats.length, valid: valid.length, gates, figures };
}

function summarizeGate(name: string, results: GateResult[]): GateSummary {
  const held = results.filter(({ verdict }) => verdict === "pass").length;
  const holds = held === results.length ? "always" : held > 0 ? "sometimes" : "never";
  const { unit } = parseCheck(results[0].check);
  return { name, unit, ...computeRange(results.map(({ value }) => value)), held, holds };
}

/** Describes each gate that passed in only some of the valid repeats. */
function describeFlakyGates({ title, valid, gates }: RepeatSummary): string[] {
  return gates.filter(({ holds }) => holds === "sometimes").map(({ name, held }) =>
    `${title}: the gate ${name} is flaky: it passed in ${held} of ${valid} runs.`
  );
}

export interface EvaluatedRun extends RunEvaluation {
  /** Absolute, or relative to the working directory. */
  directory: string;
}

/** The runs of one scenario or variant. */
export interface RunGroup {
  title: string;
  runs: EvaluatedRun[];
}

export function groupRunsByTitle(runs: EvaluatedRun[]): RunGroup[] {
  return [...Map.groupBy(runs, ({ report }) => formatRunTitle(report.scenario, report.variant))]
    .map(([title, runs]) => ({ title, runs }));
}

/** Lists the runs of `groups`, with paths relative to `root`, and summarizes their repeats. */
export function summarizeGroups(groups: RunGroup[], root: string): Pick<Batch, "runs" | "spreads"> {
  return {
    runs: groups.flatMap(({ title, runs }) =>
      runs.map(({ directory, report, explanation }, index): ExplainedRunResult => ({
        title: runs.length > 1 ? `${title} #${index + 1}` : title,
        folder: relative(root, directory) || ".",
        expect: report.expect ?? "pass",
        outcome: evaluateOutcome(report).verdict,
        report,
        explanation,
      }))
    ),
    spreads: groups.filter(({ runs }) => runs.length > 1)
      .map(({ title, runs }) => summarizeRepeats(title, runs.map(({ report }) => report))),
  };
}

/** Any of `missing`, the reasons why runs are missing, makes the batch invalid. */
export function createBatch(groups: RunGroup[], root: string, command: string, missing: string[]) {
  const { runs, spreads } = summarizeGroups(groups, root);
  const outcomes = runs.map(({ outcome }) => outcome);
  const verdict = missing.length > 0 ? "invalid" : getWorstVerdict(outcomes);
  const reasons = verdict === "pass" ? [] : [
    ...missing,
    ...runs.filter(({ outcome }) => outcome === "invalid").flatMap(summarizeRunFailure),
    ...spreads.flatMap(describeFlakyGates),
    ...runs.filter(({ outcome }) => outcome === "fail").flatMap(summarizeRunFailure),
  ];
  const title = [...new Set(runs.map(({ report }) => report.scenario))].join(", ") || "No run";
  return { title, command, verdict, reasons, runs, spreads } satisfies Batch;
}

export function createResult(batch: Batch, directory: string): Result {
  const runs = batch.runs.map(({ explanation: _explanation, ...run }) => run);
  return { format: FORMAT_VERSION, folder: directory, ...batch, runs };
}

/** Creates the `Result` of a run that belongs to no batch. */
export function createSingleRunResult(run: EvaluatedRun): Result {
  const { directory, report } = run;
  const command = formatRerunCommand(directory, report);
  const batch = createBatch(groupRunsByTitle([run]), directory, command, []);
  const reasons = batch.verdict === "pass" ? [] : evaluateOutcome(report).reasons;
  return createResult({ ...batch, reasons }, directory);
}

export function isSingleRun({ runs }: Result): boolean {
  return runs[0]?.folder === ".";
}
