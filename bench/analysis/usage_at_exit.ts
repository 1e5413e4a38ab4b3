// Preloaded into a measured process, since its parent cannot read its resource usage.
import { getProcessUsage } from "../../src/common/system.ts";

addEventListener("unload", () => {
  // Not `maxRSS`: on Linux it starts at the parent's size.
  const [, kB] = Deno.readTextFileSync("/proc/self/status").match(/^VmHWM:\s*(\d+) kB/m)!;
  const usage = { cpuMs: getProcessUsage().cpuSeconds * 1000, peakBytes: Number(kB) * 1024 };
  console.error(JSON.stringify(usage));
});
