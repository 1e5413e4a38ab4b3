import { existsSync, globSync } from "node:fs";
import { dirname, join } from "node:path";
import { getErrorMessage, InputError, requirePart, RunError } from "../common/errors.ts";
import { formatMs } from "../common/format.ts";
import type { ExistingClusterContext, RegistryDriver } from "../driver/registry_driver.ts";
import { NAMESPACE_FILE, SCENARIO_FILE } from "../history/run_directory.ts";
import { NAMESPACE_PATTERN } from "../model/cluster_access.ts";
import { SourceFile } from "../validation/source.ts";
import { createExistingClusterContext, type SafetyOverrides } from "./existing_cluster.ts";

const DELETE_TIMEOUT_MS = 120_000;

/** The file that names a run's namespace. It is locked while the run, or a clean-up, is active. */
export class NamespaceLockFile implements Disposable {
  readonly #file: Deno.FsFile;

  private constructor(readonly runDirectory: string, readonly namespace: string) {
    this.#file = Deno.openSync(join(runDirectory, NAMESPACE_FILE));
    if (this.#file.tryLockSync(true)) return;
    this.#file.close();
    throw new InputError(`The run in ${runDirectory} is still active. It cleans up when it ends.`);
  }

  /** Call before anything is written to the cluster. */
  static create(runDirectory: string, namespace: string): NamespaceLockFile {
    const path = join(runDirectory, NAMESPACE_FILE);
    Deno.writeTextFileSync(path, `${namespace}\n`, { createNew: true });
    return new NamespaceLockFile(runDirectory, namespace);
  }

  static openOrphaned(runDirectory: string): NamespaceLockFile | undefined {
    const path = join(runDirectory, NAMESPACE_FILE);
    if (!existsSync(path)) return undefined;
    const namespace = Deno.readTextFileSync(path).trim();
    if (NAMESPACE_PATTERN.test(namespace)) return new NamespaceLockFile(runDirectory, namespace);
    throw new InputError(`${path}:1: this is not a valid run namespace, so nothing is removed.`);
  }

  /** Describes what was removed. Ignores `cluster.signal`, so that an interrupted run cleans up. */
  async deleteNamespace(driver: RegistryDriver, cluster: ExistingClusterContext): Promise<string> {
    const signal = AbortSignal.timeout(DELETE_TIMEOUT_MS);
    try {
      const removed = await requirePart(driver, "existing").deleteNamespace({ ...cluster, signal });
      await Deno.remove(join(this.runDirectory, NAMESPACE_FILE));
      return removed;
    } catch (error) {
      if (error instanceof InputError) throw error;
      const cause = signal.aborted
        ? `its deletion timed out after ${formatMs(DELETE_TIMEOUT_MS)}.`
        : getErrorMessage(error);
      throw new RunError(
        "cleanup-failed",
        `The namespace ${this.namespace} may still be on the cluster: ${cause}\n` +
          'Remove it with the "clean" command on this run directory.',
      );
    }
  }

  [Symbol.dispose](): void {
    this.#file.close();
  }
}

/** Returns the run directories in or below `directory`. */
export function findRunDirectories(directory: string): string[] {
  const files = existsSync(directory) ? globSync(`**/${SCENARIO_FILE}`, { cwd: directory }) : [];
  return files.sort().map((file) => join(directory, dirname(file)));
}

/** Deletes the namespace that a run left on a cluster, if any, and describes what was removed. */
export async function deleteOrphanedNamespace(runDirectory: string, overrides: SafetyOverrides) {
  using lockFile = NamespaceLockFile.openOrphaned(runDirectory);
  if (!lockFile) return undefined;
  const file = join(runDirectory, SCENARIO_FILE);
  // Imported late, since it loads every registry, and a run needs only its own.
  const { loadPlans } = await import("../scenario/load.ts");
  const [{ scenario }] = loadPlans("clean", await SourceFile.read(file), { skipRunChecks: true });
  if (!scenario.registry.connect) throw new InputError(`${file}:1: registry.connect is not set.`);
  const { signal } = new AbortController();
  const cluster = createExistingClusterContext(scenario, lockFile.namespace, overrides, signal);
  return `${runDirectory}: ${await lockFile.deleteNamespace(scenario.driver, cluster)}`;
}
