import { relative } from "node:path";
import type { Report } from "../analysis/report.ts";
import { toArray } from "../common/collections.ts";
import { removeEmptyDirectoriesOnDispose } from "../common/directories.ts";
import { getErrorMessage, InputError, RunError, toCause } from "../common/errors.ts";
import { formatRerunOptions } from "../history/rerun_options.ts";
import {
  assertUnusedRunDirectory,
  createDirectoryError,
  PLAN_FILE,
} from "../history/run_directory.ts";
import type { Result } from "../report/batch.ts";
import type { EvaluatedRun } from "../report/batch_builder.ts";
import { escapeOperand, formatCommandLine, formatReportCommand } from "../report/command_line.ts";
import type { BatchPlan } from "../report/read_directory.ts";
import { formatJson, releaseDirectory, reserveDirectory } from "../report/report_files.ts";
import {
  executePlan,
  type ExecutePlanOptions,
  type ExecutionOptions,
  requireRunnable,
} from "../run/execute_plan.ts";
import { describeRemoteLoad } from "../run/existing_cluster.ts";
import type { Progress } from "../run/progress.ts";
import type { Plan } from "../scenario/load.ts";
import { extractRerunOptions } from "../shards/sharding.ts";
import { type Job, planJobs } from "./jobs.ts";
import { loadScenarios, type ScenarioOverrides, type ScenarioReference } from "./load.ts";

/** Runs `plan` in the unused `options.runDirectory`, evaluates it, and writes its reports. */
export async function runPlan(plan: Plan, options: ExecutePlanOptions): Promise<EvaluatedRun> {
  const { runDirectory: directory } = options;
  assertUnusedRunDirectory(directory, plan.scenario.serverDescriptors);
  reserveDirectory(directory);
  const failure = await executePlan({ ...plan }, options).then(() => undefined, (error) => {
    if (error instanceof InputError) releaseDirectory(directory);
    else if (error instanceof RunError) return error;
    else if (createDirectoryError(directory, error) instanceof RunError) return error;
    throw error;
  });
  const { name: scenario, variant, expect, scenario: { seed } } = plan;
  const unrecorded = failure &&
    { scenario, variant, expect, seed, cause: toCause(failure, "write-failed") };
  // Imported late: their libraries would add to the start-up time and the generator's metrics.
  const { readRun } = await import("../report/read_run.ts");
  const { saveRun } = await import("../report/save.ts");
  return { directory, ...saveRun(directory, await readRun(directory, { unrecorded })) };
}

export interface RunOptions extends ScenarioOverrides, Omit<ExecutionOptions, "sharding"> {
  /** The number of runs per scenario and variant, each on new servers. */
  repeat?: number;
  /** Default: `reports/<scenario>/<time>`. */
  out?: string;
  /** Aborts the run. It is cleaned up, and the result is `invalid`. */
  signal?: AbortSignal;
  /** `folder` is the run directory. `load` describes the load on any host other than loopback. */
  onStart?(run: { title: string; folder: string; load?: string }): void | Promise<void>;
  onProgress?(progress: Progress): void;
  onEnd?(run: { title: string; folder: string; report: Report }): void | Promise<void>;
}

/** Adds the options that only the command line sets. */
export type InternalRunOptions = RunOptions & Pick<ExecutePlanOptions, "first" | "sharding">;

/**
 * Runs `scenarios` sequentially, with their variants and repeats, and writes their reports.
 * A failed gate is a result, not an error. Throws an `InputError` if a scenario cannot be run.
 */
export function runScenarios(
  scenarios: ScenarioReference | ScenarioReference[],
  options: RunOptions = {},
): Promise<Result> {
  return executeScenarios(toArray(scenarios), options);
}

export async function executeScenarios(
  scenarios: ScenarioReference[],
  options: InternalRunOptions,
): Promise<Result> {
  const plans = await loadScenarios(scenarios, options);
  for (const plan of plans.flat()) requireRunnable(plan, options);
  using _cleanup = removeEmptyDirectoriesOnDispose();
  const { rootDirectory, jobs } = planJobs(plans, options);
  if (jobs.length > 1) {
    // A command line cannot name a scenario object.
    const command = scenarios.every((scenario) => typeof scenario === "string")
      ? formatBatchCommand(scenarios, options)
      : formatReportCommand(rootDirectory, []);
    return runBatch(jobs, rootDirectory, command, options);
  }
  const run = await runJob(jobs[0], options);
  return (await import("../report/batch_builder.ts")).createSingleRunResult(run);
}

async function runBatch(jobs: Job[], root: string, command: string, options: InternalRunOptions) {
  const directories = jobs.map(({ directory }) => directory);
  const plan: BatchPlan = { command, runs: directories.map((path) => relative(root, path)) };
  reserveDirectory(root, { [PLAN_FILE]: formatJson(plan) });
  const runs: EvaluatedRun[] = [];
  const missingRunReasons: string[] = [];
  try {
    for (const job of jobs) {
      runs.push(await runJob(job, { ...options, first: options.first && runs.length === 0 }));
      if (options.signal?.aborted) break;
    }
  } catch (error) {
    if (runs.length === 0) releaseDirectory(root);
    const isExpected = error instanceof InputError || error instanceof RunError;
    if (runs.length === 0 || !isExpected) throw error;
    missingRunReasons.push(error.message);
  }
  const { createBatch } = await import("../report/batch_builder.ts");
  const { describeMissingRuns, groupRepeats } = await import("../report/read_directory.ts");
  const { saveBatch } = await import("../report/save.ts");
  missingRunReasons.push(...describeMissingRuns(root, directories.slice(runs.length)));
  const groups = await groupRepeats(runs, root);
  return saveBatch(root, createBatch(groups, root, command, missingRunReasons));
}

async function runJob({ plan, title, directory }: Job, options: InternalRunOptions) {
  const { signal, onProgress = () => {} } = options;
  await options.onStart?.({ title, folder: directory, load: describeRemoteLoad(plan) });
  // An abort reason that is not a `RunError` would be recorded as an internal error.
  const controller = new AbortController();
  const abort = () => {
    const reason = signal?.reason;
    const message = `The run was aborted: ${getErrorMessage(reason)}`;
    controller.abort(reason instanceof RunError ? reason : new RunError("interrupted", message));
  };
  if (signal?.aborted) abort();
  signal?.addEventListener("abort", abort);
  const runOptions = { ...options, runDirectory: directory, signal: controller.signal, onProgress };
  const run = await runPlan(plan, runOptions)
    .finally(() => signal?.removeEventListener("abort", abort));
  await options.onEnd?.({ title, folder: directory, report: run.report });
  return run;
}

function formatBatchCommand(scenarios: string[], options: InternalRunOptions): string {
  const { seed, variant, repeat = 1, set = [] } = options;
  const assignments = Array.isArray(set)
    ? set
    : Object.entries(set).map(([path, value]) => `${path}=${JSON.stringify(value)}`);
  return formatCommandLine("scenario", [
    ...scenarios.map(escapeOperand),
    ...seed === undefined ? [] : ["--seed", String(seed)],
    ...variant === undefined ? [] : ["--variant", variant],
    ...repeat === 1 ? [] : ["--repeat", String(repeat)],
    ...formatRerunOptions(extractRerunOptions(options)),
    ...assignments.flatMap((text) => ["--set", text]),
  ]);
}
