// Starting servers saturates the CPUs for seconds, while the timeline that follows mostly waits on
// timers. Many test files can therefore run at once, provided that their start-ups do not coincide.
import { cpus } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { sum } from "../../src/common/collections.ts";

/** The environment variable in which the runner passes the path of its queue's lock file. */
export const ADMISSION_VARIABLE = "ROLLCALL_TEST_ADMISSION_FILE";

const SAMPLE_MS = 250;
/** On two CPUs, this admits a start-up beside one busy thread, but not beside two. */
const MAX_UTILIZATION = 0.8;
/** Bounds the wait on a host that other programs keep busy. */
const TIMEOUT_MS = 12_000;

/** Excludes low-priority processes, which yield the CPU to a test. */
function getBusyMsPerCpu(): number {
  const busyMs = cpus().map(({ times }) => times.user + times.sys + times.irq);
  return sum(busyMs) / busyMs.length;
}

async function measureUtilization(): Promise<number> {
  const [startedAt, busyMsBefore] = [performance.now(), getBusyMsPerCpu()];
  await sleep(SAMPLE_MS);
  return (getBusyMsPerCpu() - busyMsBefore) / (performance.now() - startedAt);
}

/**
 * Resolves when the host has spare CPU. Callers of all processes queue on `lockPath`, so that each
 * measures the load that the previous one added. Without a `lockPath` it resolves immediately.
 */
export async function waitForAdmission(lockPath = Deno.env.get(ADMISSION_VARIABLE)): Promise<void> {
  if (!lockPath) return;
  using lockFile = await Deno.open(lockPath, { create: true, write: true });
  await lockFile.lock(true);
  const deadline = performance.now() + TIMEOUT_MS;
  while (await measureUtilization() > MAX_UTILIZATION && performance.now() < deadline);
  // Closing the file is not enough while a child process that is being spawned shares it.
  await lockFile.unlock();
}
