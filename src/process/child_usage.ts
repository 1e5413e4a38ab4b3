import { readFileSync } from "node:fs";

/** The unit of the times in /proc is 1/100 s, whatever the kernel's timer frequency. */
const TICKS_PER_SECOND = 100;

/** Returns the cumulative CPU time and the resident memory of `pid`. Rejects if it has exited. */
export async function readChildUsage(pid: number) {
  if (Deno.build.os === "linux") return readProcUsage(pid);
  // @ts-types="@types/pidusage"
  const { default: pidusage } = await import("pidusage");
  const { ctime, memory } = await pidusage(pid).finally(() => pidusage.clear());
  return { cpuSeconds: Math.round(ctime) / 1000, memoryBytes: memory };
}

/** `pidusage` reads the same counters through the thread pool, at several times the CPU cost. */
function readProcUsage(pid: number) {
  const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
  // The fields after the command's name, which may contain spaces.
  const [userTicks, systemTicks] = stat.slice(stat.lastIndexOf(")") + 2).split(" ").slice(11, 13);
  const [, kilobytes] = /^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "latin1")) ??
    [];
  if (kilobytes === undefined) throw new Error(`Process ${pid} has exited.`);
  const cpuSeconds = (Number(userTicks) + Number(systemTicks)) / TICKS_PER_SECOND;
  return { cpuSeconds, memoryBytes: Number(kilobytes) * 1024 };
}
