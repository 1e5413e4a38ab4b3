import { ok, rejects } from "node:assert/strict";
import { getProcessUsage } from "../common/system.ts";
import { readChildUsage } from "./child_usage.ts";

Deno.test("the usage of a process agrees with its own counters", async () => {
  while (getProcessUsage().cpuSeconds < 0.2);
  const before = getProcessUsage();
  const { cpuSeconds, memoryBytes } = await readChildUsage(Deno.pid);
  // User and system time are each rounded down to a tick.
  ok(cpuSeconds > before.cpuSeconds - 0.05 && cpuSeconds <= getProcessUsage().cpuSeconds + 0.01);
  ok(memoryBytes > before.memoryBytes / 2 && memoryBytes < before.memoryBytes * 2);
});

Deno.test("a process that has exited has no usage", async () => {
  const child = new Deno.Command("/bin/sh", { args: ["-c", ""] }).spawn();
  await child.status;
  await rejects(readChildUsage(child.pid));
});
