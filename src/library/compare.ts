import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { removeEmptyDirectoriesOnDispose } from "../common/directories.ts";
import { InputError } from "../common/errors.ts";
import { assertUnusedDirectory, createDatedDirectory } from "../history/run_directory.ts";
import type { Result } from "../report/batch.ts";
import { escapeOperand, formatCommandLine } from "../report/command_line.ts";
import { compareSides, type ComparisonSide } from "../report/comparison/comparison.ts";
import { readRunsInDirectory } from "../report/read_directory.ts";
import { reserveDirectory } from "../report/report_files.ts";
import { saveBatch } from "../report/save.ts";
import { SHARE } from "../validation/quantities.ts";

export interface CompareOptions {
  /** The share by which a metric may increase. Default: 0.25. */
  tolerance?: number;
  /** Default: `reports/compare/<time>`. */
  out?: string;
  /** On abort, the promise rejects with the signal's reason, and nothing is written. */
  signal?: AbortSignal;
}

/** Compares `directories` with the first, and changes none of them. A regression is a `fail`. */
export async function compareRuns(
  directories: string[],
  options: CompareOptions = {},
): Promise<Result> {
  const { tolerance = 0.25, out, signal } = options;
  if (!(tolerance >= 0 && tolerance <= 1)) {
    throw new InputError(`tolerance must be a share from 0 to 1, such as 0.25, not ${tolerance}.`);
  }
  if (directories.length < 2) {
    throw new InputError("Give two directories or more: the baseline, and then each candidate.");
  }
  if (out !== undefined) assertUnusedDirectory(out);
  const sides: ComparisonSide[] = [];
  for (const [index, label] of createUniqueLabels(directories).entries()) {
    sides.push({ label, ...await readRunsInDirectory(directories[index], { signal }) });
  }
  rejectSharedRuns(sides);
  const parent = directories.find((path) => isWithin(out ?? join("reports", "compare"), path));
  if (parent) {
    throw new InputError(`The comparison would be written into ${parent}. Give another --out.`);
  }
  using _cleanup = removeEmptyDirectoriesOnDispose();
  const outputDirectory = out ?? createDatedDirectory("compare");
  const args = [...directories.map(escapeOperand), "--tolerance", SHARE.format(tolerance)];
  const command = formatCommandLine("compare", args);
  const batch = await compareSides(sides, tolerance, outputDirectory, signal);
  reserveDirectory(outputDirectory);
  return saveBatch(outputDirectory, { ...batch, command });
}

/** Labels each directory with the shortest path suffix that distinguishes all of them. */
function createUniqueLabels(directories: string[]): string[] {
  const paths = directories.map((directory) => resolve(directory).split(sep));
  for (let length = 1;; length++) {
    const labels = paths.map((parts) => parts.slice(-length).join(sep));
    if (new Set(labels).size === new Set(paths.map((parts) => parts.join(sep))).size) return labels;
  }
}

/** A run never differs from itself, so the comparison could not fail. */
function rejectSharedRuns(sides: ComparisonSide[]): void {
  const seen = new Set<string>();
  for (const { directory } of sides.flatMap(({ groups }) => groups).flatMap(({ runs }) => runs)) {
    const path = realpathSync(directory);
    if (seen.has(path)) throw new InputError(`${directory} would be compared with itself.`);
    seen.add(path);
  }
}

function isWithin(path: string, directory: string): boolean {
  return join(resolveRealPath(path), sep).startsWith(join(resolveRealPath(directory), sep));
}

/** Resolves symbolic links in `path`, whose last components need not exist. */
function resolveRealPath(path: string): string {
  return existsSync(path)
    ? realpathSync(path)
    : join(resolveRealPath(dirname(path)), basename(path));
}
