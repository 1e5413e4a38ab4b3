import { join } from "node:path";
import type { Report } from "../analysis/report.ts";
import { sum } from "../common/collections.ts";
import { InputError } from "../common/errors.ts";
import { formatCountWithNoun, formatRunTitle } from "../common/format.ts";
import { sanitizeLine } from "../report/sanitize.ts";
import { type ExecutionOptions, requireRunnable } from "../run/execute_plan.ts";
import { deleteOrphanedNamespace, findRunDirectories } from "../run/namespace_lock_file.ts";
import { InsufficientResourcesError } from "../run/preflight.ts";
import type { Plan } from "../scenario/load.ts";
import { encodeValue, formatAxisValue } from "./axis.ts";
import { filterTrialsByVariant, type SearchCheckpoint, selectNextTrial } from "./checkpoint.ts";
import { estimateRemainingRuns } from "./search.ts";
import type { SearchVariant } from "./search_plan.ts";
import { OUTCOME_LABELS } from "./text.ts";
import { analyzeTrial, type Trial } from "./trial.ts";

/** Recent runs are nearer the limit, so they best predict the duration of the remaining ones. */
const ESTIMATE_WINDOW_RUNS = 6;

interface SearchContext extends ExecutionOptions {
  signal: AbortSignal;
  /** Runs `plan` in `runDirectory`, evaluates it, and writes its reports. */
  runPlan(plan: Plan, title: string, runDirectory: string): Promise<Report>;
  log(line: string): void;
}

/** Adds trials to `checkpoint` until the search is finished or `context.signal` aborts. */
export async function runSearch(checkpoint: SearchCheckpoint, context: SearchContext) {
  const { searchPlan, directory, trials } = checkpoint;
  const { name, axis, settings: { vary } } = searchPlan;
  const { signal, log } = context;
  if (trials.length > 0) {
    log(`Resuming after ${formatCountWithNoun(trials.length, "run")} in ${directory}`);
  }
  for (const runDirectory of findRunDirectories(directory)) {
    const message = await deleteOrphanedNamespace(runDirectory, context);
    if (message) log(message);
  }
  for (let next; !signal.aborted && (next = selectNextTrial(searchPlan, trials));) {
    const { searchVariant: { variant }, valueIndex } = next;
    const value = formatAxisValue(axis.unit, axis.values[valueIndex]);
    const title = `${formatRunTitle(name, variant)} at ${value}`;
    log(`Run ${trials.length + 1}: ${vary} at ${value}. ${describeRemainingWork(checkpoint)}`);
    const trial = await runTrial(checkpoint, next, title, context);
    // A halted trial is saved even after an abort, or resuming would load the cluster again.
    if (signal.aborted && trial.outcome !== "halted") return;
    checkpoint.addTrial({ variant, valueIndex, ...trial });
    const reason = sanitizeLine(trial.reasons[0] ?? "");
    log(`${title}: ${OUTCOME_LABELS[trial.outcome]}. ${reason}`.trimEnd());
  }
}

async function runTrial(
  checkpoint: SearchCheckpoint,
  { searchVariant, valueIndex }: { searchVariant: SearchVariant; valueIndex: number },
  title: string,
  context: SearchContext,
): Promise<Omit<Trial, "variant" | "valueIndex">> {
  const startedAt = performance.now();
  let plan;
  try {
    plan = searchVariant.createPlan(valueIndex);
    requireRunnable(plan, context);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const outcome = error instanceof InsufficientResourcesError ? "generator" : "void";
    return { outcome, reasons: error.message.split("\n"), signs: [] };
  }
  const { unit, values } = checkpoint.searchPlan.axis;
  const value = encodeValue(unit, values[valueIndex]);
  const relativePath = checkpoint.getNextRunDirectory(searchVariant.variant, value);
  const runDirectory = join(checkpoint.directory, relativePath);
  const report = await context.runPlan(plan, title, runDirectory);
  const analysis = await analyzeTrial(runDirectory, plan.scenario, report);
  return { ...analysis, folder: relativePath, wallMs: Math.round(performance.now() - startedAt) };
}

function describeRemainingWork({ searchPlan: { strategy, variants }, trials }: SearchCheckpoint) {
  const trialsByVariant = variants.map((variant) => filterTrialsByVariant(trials, variant));
  const runCount = sum(trialsByVariant.map((results) => estimateRemainingRuns(strategy, results)));
  const durationsMs = trials.flatMap(({ wallMs }) => wallMs ?? []).slice(-ESTIMATE_WINDOW_RUNS);
  const minutes = Math.ceil(runCount * sum(durationsMs) / durationsMs.length / 60_000);
  const timeText = minutes ? ` and ${formatCountWithNoun(minutes, "minute")}` : "";
  return `About ${formatCountWithNoun(runCount, "run")}${timeText} left.`;
}
