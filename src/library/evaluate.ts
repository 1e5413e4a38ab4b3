import { existsSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { InputError } from "../common/errors.ts";
import { BATCH_FILE, REPORT_FILES } from "../history/run_directory.ts";
import { gateSchema, type Rules } from "../model/rules.ts";
import type { Result } from "../report/batch.ts";
import { createBatch, createSingleRunResult, type EvaluatedRun } from "../report/batch_builder.ts";
import { formatReportCommand } from "../report/command_line.ts";
import { isRunDirectory, readBatchPlan, readRunsInDirectory } from "../report/read_directory.ts";
import { type ReadOptions, readRun } from "../report/read_run.ts";
import { removeReports } from "../report/report_files.ts";
import { saveBatch, saveRun } from "../report/save.ts";
import { findStaleBatches } from "../report/stale_batches.ts";
import { formatProblem, validateInput } from "../validation/problem.ts";
import type { GateInput } from "./scenario_input.ts";

export interface EvaluateOptions {
  /** Evaluated in addition to each run's own gates. */
  gates?: GateInput[];
  /** On abort, the promise rejects with the signal's reason, and no report is changed. */
  signal?: AbortSignal;
}

/**
 * Evaluates the run in `directory` again, or all runs below it, and rewrites their reports. Also
 * rewrites any other batch summary whose verdict one of those runs now contradicts.
 */
export async function evaluateDirectory(
  directory: string,
  { gates = [], signal }: EvaluateOptions = {},
): Promise<Result> {
  if (directory === "") throw new InputError("The run directory is an empty string. Give a path.");
  const options = { addedGates: gates.map(parseAddedGate), signal };
  if (isRunDirectory(directory)) return createSingleRunResult(await rewriteRun(directory, options));
  const contents = await readRunsInDirectory(directory, options);
  if (!readBatchPlan(directory)) rejectUnrelatedReports(directory);
  const result = rewriteBatch(directory, contents, options.addedGates);
  await rewriteStaleBatches(contents.groups.flatMap(({ runs }) => runs));
  return result;
}

/** Evaluates one run with `addedGates` that are already parsed, and returns its report. */
export async function evaluateRunDirectory(directory: string, addedGates?: Rules["gates"]) {
  return (await rewriteRun(directory, { addedGates })).report;
}

async function rewriteRun(directory: string, options: ReadOptions): Promise<EvaluatedRun> {
  const evaluation = await readRun(directory, options);
  const run = { directory, ...saveRun(directory, evaluation) };
  await rewriteStaleBatches([run]);
  if (evaluation.rulesError) throw evaluation.rulesError;
  return run;
}

function rewriteBatch(
  directory: string,
  { groups, missingRunReasons }: Awaited<ReturnType<typeof readRunsInDirectory>>,
  addedGates: Rules["gates"],
  keptRunDirectories = new Set<string>(),
): Result {
  // Removed first: if this were interrupted, they would contradict the rewritten runs.
  removeReports(directory);
  const saveUnlessKept = (run: EvaluatedRun) =>
    keptRunDirectories.has(resolve(run.directory))
      ? run
      : { ...run, ...saveRun(run.directory, run) };
  const saved = groups.map(({ title, runs }) => ({ title, runs: runs.map(saveUnlessKept) }));
  const plan = addedGates.length === 0 ? readBatchPlan(directory) : undefined;
  const command = plan?.command ?? formatReportCommand(directory, addedGates);
  return saveBatch(directory, createBatch(saved, directory, command, missingRunReasons));
}

async function rewriteStaleBatches(runs: EvaluatedRun[]): Promise<void> {
  // The result of an added gate applies to this evaluation only, unless the history is damaged.
  const conclusiveRuns = runs.filter(({ report: { gates, causes } }) =>
    gates.every(({ added, verdict }) => !added || verdict === "pass") ||
    causes.some(({ code }) => code.startsWith("history-"))
  );
  const rewrittenRuns = new Set(runs.map(({ directory }) => resolve(directory)));
  const staleBatches = findStaleBatches(conclusiveRuns).map((path) => relative(".", path) || ".");
  // No passing summary remains if one of the batches cannot be read.
  staleBatches.forEach((directory) => removeReports(directory));
  for (const directory of staleBatches) {
    rewriteBatch(directory, await readRunsInDirectory(directory, {}), [], rewrittenRuns);
  }
}

function parseAddedGate(gate: GateInput): Rules["gates"][number] {
  const { value, problems } = validateInput(gateSchema, gate);
  if (value) return value;
  const gateProblems = problems.map(({ path, message }) => ({ path: ["gate", ...path], message }));
  throw new InputError(gateProblems.map((problem) => `--${formatProblem(problem)}`).join("\n"));
}

/** Any ancestor of a run can be given, and it may contain the user's own summary.md. */
function rejectUnrelatedReports(directory: string): void {
  const hasFile = (file: string) => existsSync(join(directory, file));
  const unrelatedFile = hasFile(BATCH_FILE) ? undefined : REPORT_FILES.find(hasFile);
  if (!unrelatedFile) return;
  const problem = `contains a ${unrelatedFile} that is not the summary of its runs`;
  throw new InputError(`${directory} ${problem}. Give the directory of one run.`);
}
