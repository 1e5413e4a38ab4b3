import { existsSync, globSync, lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { createDirectory, ensureDirectory } from "../common/directories.ts";
import { getErrorMessage, InputError, RunError } from "../common/errors.ts";

export const HISTORY_FILE = "history.jsonl.gz";
export const SCENARIO_FILE = "scenario.yaml";
export const REPORT_FILE = "report.json";
export const PAGE_FILE = "report.html";
export const JUNIT_FILE = "junit.xml";
export const SUMMARY_FILE = "summary.md";
export const SERIES_FILE = "series.csv";
/** In the parent directory of a batch: its results, and the list of its planned runs. */
export const BATCH_FILE = "batch.json";
export const PLAN_FILE = "plan.json";

/** The options that a rerun needs and that a scenario cannot hold. */
export const OPTIONS_FILE = "options.json";
/** Exists in a run directory for as long as the run's namespace may exist on a cluster. */
export const NAMESPACE_FILE = "namespace.txt";

export const REPORT_FILES = [
  REPORT_FILE,
  BATCH_FILE,
  PAGE_FILE,
  JUNIT_FILE,
  SUMMARY_FILE,
  SERIES_FILE,
];

/** A full disk gives a `RunError`; any other `error` is an `InputError`. */
export function createDirectoryError(directory: string, error: unknown): Error {
  const isFull = ["ENOSPC", "EDQUOT", "EFBIG"].includes(Object(error).code);
  const message = `Cannot create the run directory ${directory}: ${getErrorMessage(error)}`;
  return isFull ? new RunError("write-failed", message) : new InputError(message);
}

/** Converts `scenario` to a printable relative path that cannot leave its parent directory. */
export function toDirectoryName(scenario: string): string {
  return scenario.split("/").map((part) => part.replace(/^\.{0,2}$|\p{Cc}/gu, "_")).join("/");
}

export function createRunDirectory(directory: string): void {
  try {
    ensureDirectory(directory);
  } catch (error) {
    throw createDirectoryError(directory, error);
  }
}

/** Creates `reports/<scenario>/<time>` atomically, so that no other run can use it. */
export function createDatedDirectory(scenario: string): string {
  const parent = join("reports", toDirectoryName(scenario));
  const time = new Date().toISOString().slice(0, 19).replaceAll(":", "-");
  for (let attempt = 1;; attempt++) {
    const directory = join(parent, attempt === 1 ? `${time}Z` : `${time}Z-${attempt}`);
    try {
      createDirectory(directory);
      return directory;
    } catch (error) {
      if (error instanceof Deno.errors.AlreadyExists) continue;
      throw createDirectoryError(directory, error);
    }
  }
}

/** Throws if a run would overwrite another run's files, or a user's scenario file. */
export function assertUnusedDirectory(directory: string): void {
  if (directory === "") {
    throw new InputError("The output directory is an empty string. Give a path.");
  }
  if (existsSync(directory) && !Deno.statSync(directory).isDirectory) {
    throw new InputError(`${directory} is a file. Pass a directory to --out.`);
  }
  assertFilesAbsent(directory, [HISTORY_FILE, SCENARIO_FILE, PLAN_FILE, ...REPORT_FILES]);
}

/** As `assertUnusedDirectory`, and also checks the names of server and client logs. */
export function assertUnusedRunDirectory(directory: string, servers: { name: string }[]): void {
  assertUnusedDirectory(directory);
  assertFilesAbsent(directory, [
    OPTIONS_FILE,
    NAMESPACE_FILE,
    ...servers.map(({ name }) => `${name}.log`),
    ...listClientLogs(directory),
  ]);
}

/** `globSync` would add 12 ms to the start of every run. */
function listClientLogs(directory: string): string[] {
  try {
    return readdirSync(directory).filter((name) => /^client-.*\.log$/s.test(name));
  } catch {
    // It does not exist yet, or `assertFilesAbsent` reports why it cannot be read.
    return [];
  }
}

/** A dangling symbolic link counts too: a write would follow or replace it. */
export function assertFilesAbsent(directory: string, fileNames: string[]): void {
  if (!existsSync(directory)) return;
  let existing;
  try {
    existing = fileNames.find((name) =>
      lstatSync(join(directory, name), { throwIfNoEntry: false })
    );
  } catch (error) {
    throw createDirectoryError(directory, error);
  }
  if (existing) throw createFileExistsError(directory, existing);
}

export function createFileExistsError(directory: string, file: string): InputError {
  return new InputError(`${directory} already contains ${file}. Remove it, or use another --out.`);
}

export function requireHistory(directory: string): string {
  const history = join(directory, HISTORY_FILE);
  if (existsSync(history)) return history;
  const nestedHistory = globSync(`{*,*/*}/${HISTORY_FILE}`, { cwd: directory }).sort().at(-1);
  const hint = nestedHistory
    ? `Did you mean ${join(directory, nestedHistory, "..")}?`
    : "Pass a run directory.";
  throw new InputError(`There is no ${HISTORY_FILE} in ${directory}. ${hint}`);
}
