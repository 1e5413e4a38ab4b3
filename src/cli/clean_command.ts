import { InputError, RunError } from "../common/errors.ts";
import type { SafetyOverrides } from "../run/existing_cluster.ts";
import { deleteOrphanedNamespace, findRunDirectories } from "../run/namespace_lock_file.ts";
import { EXIT_CODES } from "./exit_status.ts";

export async function runCleanCommand(directory: string, overrides: SafetyOverrides) {
  const runs = findRunDirectories(directory);
  if (runs.length === 0) {
    throw new InputError(`There is no run in ${directory}. Give a run directory.`);
  }
  const exitCodes = [];
  for (const run of runs) {
    try {
      const removed = await deleteOrphanedNamespace(run, overrides);
      if (removed === undefined) continue;
      console.log(removed);
      exitCodes.push(EXIT_CODES.pass);
    } catch (error) {
      if (!(error instanceof RunError)) throw error;
      console.error(`${run}: ${error.message}`);
      exitCodes.push(EXIT_CODES.invalid);
    }
  }
  if (exitCodes.length === 0) console.log(`No run in ${directory} has left anything on a cluster.`);
  return Math.max(EXIT_CODES.pass, ...exitCodes);
}
