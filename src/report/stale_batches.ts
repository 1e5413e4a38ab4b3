import { globSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { z } from "zod";
import { BATCH_FILE } from "../history/run_directory.ts";
import type { EvaluatedRun } from "./batch_builder.ts";
import { evaluateOutcome, getWorstVerdict } from "./outcome.ts";

const savedBatchSchema = z.object({
  verdict: z.enum(["pass", "fail", "invalid"]),
  runs: z.array(z.object({ folder: z.string() })),
  // The output of `compare` is not a summary of its runs.
  comparison: z.undefined().optional(),
});

/** Finds the directories whose `batch.json` lists one of `runs` and has a better verdict. */
export function findStaleBatches(runs: EvaluatedRun[]): string[] {
  const outcomes = new Map(
    runs.map((run) => [resolve(run.directory), evaluateOutcome(run.report).verdict] as const)
      .filter(([, outcome]) => outcome !== "pass"),
  );
  const ancestors = [...new Set([...outcomes.keys()].flatMap(listAncestors))];
  // Without --out, several scenarios have their summary in `reports/batch/<time>`.
  const detachedBatches = ancestors.flatMap((ancestor) =>
    globSync("batch/*", { cwd: ancestor }).map((path) => join(ancestor, path))
  );
  return [...new Set([...ancestors, ...detachedBatches])].filter((directory) => {
    const batch = readSavedBatch(join(directory, BATCH_FILE));
    return batch?.runs.some(({ folder }) => {
      const outcome = outcomes.get(resolve(directory, folder)) ?? "pass";
      return getWorstVerdict([batch.verdict, outcome]) !== batch.verdict;
    });
  });
}

function listAncestors(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [] : [parent, ...listAncestors(parent)];
}

/** A file of that name in an ancestor directory may belong to another program. */
function readSavedBatch(file: string) {
  try {
    return savedBatchSchema.parse(JSON.parse(Deno.readTextFileSync(file)));
  } catch {
    return undefined;
  }
}
