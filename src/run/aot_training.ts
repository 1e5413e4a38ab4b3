import { join } from "node:path";
import { type Launcher, launchLocally, type ServerProcess } from "../cluster/server.ts";
import { RunError } from "../common/errors.ts";
import type { RegistryDriver, ServerSettings } from "../driver/registry_driver.ts";
import { readHistory } from "../history/reader.ts";
import { HISTORY_FILE } from "../history/run_directory.ts";
import { addJvmOptions } from "../process/java.ts";
import { createTempDirectory, waitForExit } from "../process/supervised_process.ts";
import { loadPlans } from "../scenario/load.ts";
import { SourceFile } from "../validation/source.ts";
import { orchestrateRun } from "./orchestrator.ts";
import type { RunOptions } from "./run_context.ts";

/** The JVM writes its recording when it exits. */
const EXIT_TIMEOUT_MS = 120_000;

/** Uses only the version of `settings`, which alone selects the class path. */
function createTrainingPlan(driver: RegistryDriver, settings: ServerSettings) {
  const version = driver.servers.getVersion?.(settings);
  const scenario = {
    registry: { type: driver.type, servers: 3, heap: "256MB", version },
    services: ["api"],
    providers: { app: { count: 12 } },
    consumers: { web: { count: 12 } },
    timeline: [{ at: "0s", do: "stop", who: "app" }],
  };
  return loadPlans("training", new SourceFile("training", JSON.stringify(scenario)))[0];
}

/**
 * Runs a small scenario, in which the first server's JVM has `jvmOptions`, and ends that JVM with
 * SIGTERM after the timeline. Throws if the run ends earlier.
 */
export async function runTraining(
  driver: RegistryDriver,
  settings: ServerSettings,
  jvmOptions: string[],
  { signal, onProgress }: Pick<RunOptions, "signal" | "onProgress">,
): Promise<void> {
  await using directory = createTempDirectory();
  const finished = new AbortController();
  let recordingJvm: ServerProcess | undefined;
  let stopping: Promise<void> | undefined;
  const launch: Launcher = (command, logFile) =>
    recordingJvm
      ? launchLocally(command, logFile)
      : recordingJvm = launchLocally(addJvmOptions(command, jvmOptions), logFile);
  const stopRecording = async (jvm: ServerProcess) => {
    jvm.signal("SIGTERM");
    await waitForExit(jvm, EXIT_TIMEOUT_MS);
    finished.abort(new RunError("interrupted", "The training has finished."));
  };
  await orchestrateRun(
    createTrainingPlan(driver, settings),
    {
      runDirectory: directory.path,
      signal: AbortSignal.any([signal, finished.signal]),
      cpuSecondsBefore: 0,
      onProgress(progress) {
        onProgress(progress);
        if (progress.phase === "settling") stopping ??= stopRecording(recordingJvm!);
      },
    },
    { launch },
  );
  if (stopping) return await stopping;
  const reasons = ["The training run failed."];
  await readHistory(join(directory.path, HISTORY_FILE), (record) => {
    if (record.type === "invalid") reasons.push(record.reason);
  });
  throw new Error(reasons.join(" "));
}
