import { existsSync, globSync } from "node:fs";
import { dirname, join } from "node:path";
import { getErrorMessage, InputError } from "../common/errors.ts";
import {
  assertFilesAbsent,
  assertUnusedDirectory,
  createDatedDirectory,
  createRunDirectory,
  toDirectoryName,
} from "../history/run_directory.ts";
import { selectNextValueIndex } from "./search.ts";
import type { SearchPlan } from "./search_plan.ts";
import type { Trial } from "./trial.ts";

const CHECKPOINT_FILE = "search.json";
const LOCK_FILE = "search.lock";
const OUTPUT_FILES = ["json", "html", "md", "csv"].map((extension) => `capacity.${extension}`);

type CheckpointData = { fingerprint: string; trials: Trial[] };

/** The finished trials of a search, saved in `directory` so that the search can be resumed. */
export class SearchCheckpoint implements Disposable {
  readonly trials: Trial[];
  readonly #lock: Deno.FsFile;

  /** `directory` defaults to that of an unfinished search with this plan, or else to a new one. */
  constructor(
    readonly searchPlan: SearchPlan,
    readonly directory = findUnfinishedSearch(searchPlan) ?? createDatedDirectory(searchPlan.name),
  ) {
    assertUnusedDirectory(directory);
    const file = join(directory, CHECKPOINT_FILE);
    if (!existsSync(file)) assertFilesAbsent(directory, OUTPUT_FILES);
    createRunDirectory(directory);
    using stack = new DisposableStack();
    const lockPath = join(directory, LOCK_FILE);
    this.#lock = stack.use(Deno.openSync(lockPath, { write: true, create: true }));
    if (!this.#lock.tryLockSync(true)) {
      throw new InputError(
        `A search is still running in ${directory}. Wait, or use another --out.`,
      );
    }
    const saved = existsSync(file) ? readCheckpoint(file) : undefined;
    if (saved && saved.fingerprint !== searchPlan.fingerprint) {
      throw new InputError(
        `${directory} contains a search with another scenario, range, machine or release, so it ` +
          "cannot be resumed. Remove it, or use another --out.",
      );
    }
    this.trials = saved?.trials ?? [];
    this.#save();
    stack.move();
  }

  addTrial(trial: Trial): void {
    this.trials.push(trial);
    this.#save();
  }

  /** Relative to `directory`. Never reuses the directory of a killed run, which `clean` may need. */
  getNextRunDirectory(variant: string | undefined, value: string | number): string {
    const cwd = join(this.directory, variant ?? "");
    const runNumbers = globSync("[0-9]*", { cwd }).map(parseFloat);
    const runNumber = String(Math.max(0, ...runNumbers) + 1).padStart(3, "0");
    const safeValue = String(value).replace("/s", "-a-second").replace("%", "-percent");
    return join(variant ?? "", `${runNumber}-at-${safeValue}`);
  }

  [Symbol.dispose](): void {
    this.#lock.close();
  }

  /** Writes atomically, so that a killed process cannot leave a partial file. */
  #save(): void {
    const file = join(this.directory, CHECKPOINT_FILE);
    const saved: CheckpointData = { fingerprint: this.searchPlan.fingerprint, trials: this.trials };
    Deno.writeTextFileSync(`${file}.new`, JSON.stringify(saved) + "\n");
    Deno.renameSync(`${file}.new`, file);
  }
}

export function filterTrialsByVariant(trials: Trial[], { variant }: { variant?: string }): Trial[] {
  return trials.filter((trial) => trial.variant === variant);
}

function readCheckpoint(file: string): CheckpointData {
  try {
    return JSON.parse(Deno.readTextFileSync(file));
  } catch (error) {
    const reason = getErrorMessage(error);
    throw new InputError(`${file}:1: cannot be read: ${reason}. Remove its directory.`);
  }
}

/** Selects the next trial, if any. A halt ends all variants, since they load the same cluster. */
export function selectNextTrial({ strategy, variants }: SearchPlan, trials: Trial[]) {
  if (trials.some(({ outcome }) => outcome === "halted")) return undefined;
  for (const searchVariant of variants) {
    const valueIndex = selectNextValueIndex(strategy, filterTrialsByVariant(trials, searchVariant));
    if (valueIndex !== undefined) return { searchVariant, valueIndex };
  }
}

function findUnfinishedSearch(searchPlan: SearchPlan): string | undefined {
  const cwd = join("reports", toDirectoryName(searchPlan.name));
  return globSync(`*/${CHECKPOINT_FILE}`, { cwd }).sort().map((file) => join(cwd, file))
    .filter((file) => {
      const { fingerprint, trials } = readCheckpoint(file);
      return fingerprint === searchPlan.fingerprint && selectNextTrial(searchPlan, trials);
    }).map(dirname).at(-1);
}
