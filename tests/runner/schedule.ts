// Decides the order of the test files, and how many run at once.
import { join } from "node:path";
import { ADMISSION_VARIABLE, waitForAdmission } from "./admission.ts";
import { type Job, type JobResult, runJob } from "./job.ts";
import { bundleTestFiles, TIERS } from "./tiers.ts";

/** Most jobs wait on timers, and `waitForAdmission` limits their CPU use. */
const MAX_JOB_COUNT = Number(Deno.env.get("DENO_JOBS") ?? 8);
/** This many jobs start even on a busy host. */
const MIN_JOB_COUNT = 2;

/** Runs alone, before the others. It would otherwise wait for the exclusive test lock. */
export const EXCLUSIVE_FILE = "tests/e2e/storm_test.ts";

/** The files that take over a minute, slowest first. They start first, so that none ends last. */
export const SLOW_FILES = [
  "shipped_zookeeper",
  "incidents_eureka",
  "shipped",
  "incidents_zookeeper",
  "own_client",
  "availability",
  "session_loss",
  "server_steps",
  "conformance",
  "incidents",
  "third_party_steps",
  "adapters",
  "invalid",
  "kafka",
  "capacity",
  "existing_eureka",
  "client_steps",
  "cleanup",
  "aot_cache",
].map((name) => `tests/e2e/${name}_test.ts`);

/** The unit tests come last, to use the CPU while the last of the others wait on timers. */
export function planJobs(files: string[], tempDirectory: string): Job[] {
  const unitFiles = files.filter((file) => TIERS.unit.some((path) => file.startsWith(`${path}/`)));
  const firstFiles = [EXCLUSIVE_FILE, ...SLOW_FILES].filter((file) => files.includes(file));
  const serverFiles = new Set([...firstFiles, ...files]).difference(new Set(unitFiles));
  return [
    ...[...serverFiles].map((file) => ({ name: file, args: [file] })),
    ...bundleTestFiles(unitFiles, tempDirectory),
  ];
}

/** Starts `jobs` in order, and calls `onResult` as each one ends. */
export async function runJobs(
  jobs: Job[],
  tempDirectory: string,
  onResult: (result: JobResult) => void,
): Promise<void> {
  const lockPath = join(tempDirectory, "admission.lock");
  const running = new Set<Promise<void>>();
  for (const job of jobs) {
    if (running.size >= MAX_JOB_COUNT) await Promise.race(running);
    if (running.size >= MIN_JOB_COUNT) await waitForAdmission(lockPath);
    const isExclusive = job.name === EXCLUSIVE_FILE;
    const env = { [ADMISSION_VARIABLE]: isExclusive ? "" : lockPath };
    const finished: Promise<void> = runJob(job, { env })
      .then(onResult).finally(() => running.delete(finished));
    running.add(finished);
    if (isExclusive) await finished;
  }
  await Promise.all(running);
}
