import { existsSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { z } from "zod";
import { getErrorMessage, InputError } from "../common/errors.ts";
import { formatCountWithNoun } from "../common/format.ts";
import { HISTORY_FILE, JUNIT_FILE, PLAN_FILE, SCENARIO_FILE } from "../history/run_directory.ts";
import { type EvaluatedRun, groupRunsByTitle, type RunGroup } from "./batch_builder.ts";
import { listChangedSettings, readRunSettings } from "./comparison/run_settings.ts";
import { type ReadOptions, readRun } from "./read_run.ts";

/** The search depth in a directory without a plan: `<scenario>/<time>/<variant>/<repeat>`. */
const MAX_DEPTH = 4;

const planSchema = z.object({ command: z.string(), runs: z.array(z.string()).min(1) });

/** `plan.json`. Without it, the runs of a killed command would look like a complete batch. */
export type BatchPlan = z.infer<typeof planSchema>;

export function readBatchPlan(directory: string): BatchPlan | undefined {
  const file = join(directory, PLAN_FILE);
  if (!existsSync(file)) return undefined;
  try {
    return planSchema.parse(JSON.parse(Deno.readTextFileSync(file)));
  } catch (error) {
    const reason = error instanceof z.ZodError
      ? "it needs a command and runs"
      : getErrorMessage(error);
    throw new InputError(`${file}:1: this is not a batch plan: ${reason}.`);
  }
}

export function isRunDirectory(directory: string): boolean {
  return existsSync(join(directory, HISTORY_FILE));
}

/** Finds the run directories in or below `directory`, including planned ones that do not exist. */
function findRunDirectories(directory: string, depth = 0): string[] {
  if (isRunDirectory(directory)) return [directory];
  const plan = readBatchPlan(directory);
  if (plan) return plan.runs.map((run) => join(directory, run));
  if (depth === MAX_DEPTH || !existsSync(directory) || !statSync(directory).isDirectory()) {
    return [];
  }
  const subdirectories = [...Deno.readDirSync(directory)]
    .filter(({ isDirectory, name }) => isDirectory && !name.startsWith("."))
    .map(({ name }) => name)
    .sort(new Intl.Collator("en", { numeric: true }).compare);
  const findBelow = (name: string) => findRunDirectories(join(directory, name), depth + 1);
  const runs = [...new Set(subdirectories.flatMap(findBelow))];
  // A run whose history was deleted is missing. Skipping it could drop the only run that failed.
  const isHistoryMissing = depth > 0 && runs.length === 0 &&
    [SCENARIO_FILE, JUNIT_FILE].every((file) => existsSync(join(directory, file)));
  return isHistoryMissing ? [directory] : runs;
}

export function describeMissingRuns(root: string, missing: string[]): string[] {
  if (missing.length === 0) return [];
  const subject = formatCountWithNoun(missing.length, "planned run has", "planned runs have");
  return [`${subject} no history (first: ${relative(root, missing[0])}).`];
}

/** Evaluates every run in or below `root`, and writes nothing. */
export async function readRunsInDirectory(root: string, options: ReadOptions) {
  const directories = root === "" ? [] : findRunDirectories(root);
  if (directories.length === 0) {
    if (!existsSync(root)) throw new InputError(`The directory "${root}" does not exist.`);
    throw new InputError(`There is no ${HISTORY_FILE} in or below ${root}. Pass a run directory.`);
  }
  const runs: EvaluatedRun[] = [];
  for (const directory of directories.filter(isRunDirectory)) {
    runs.push({ directory, ...await readRun(directory, options) });
  }
  const missing = directories.filter((directory) => !isRunDirectory(directory));
  const groups = await groupRepeats(runs, root);
  return { groups, missingRunReasons: describeMissingRuns(root, missing) };
}

export async function groupRepeats(runs: EvaluatedRun[], root: string) {
  const groups = groupRunsByTitle(runs).map((group) => splitIfSettingsDiffer(group, root));
  return (await Promise.all(groups)).flat();
}

/** Runs with the same title are repeats only if they also had the same settings. */
async function splitIfSettingsDiffer(group: RunGroup, root: string): Promise<RunGroup[]> {
  const settings = await Promise.all(group.runs.map(({ directory }) => readRunSettings(directory)));
  const [first, ...others] = settings.filter((runSettings) => runSettings !== undefined);
  if (others.every((other) => listChangedSettings(first, other).length === 0)) return [group];
  return group.runs
    .map((run) => ({ title: `${group.title} (${relative(root, run.directory)})`, runs: [run] }));
}
