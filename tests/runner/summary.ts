import { sum } from "../../src/common/collections.ts";
import type { JobResult } from "./job.ts";

const SLOWEST_JOB_COUNT = 10;

function formatTimes(seconds: number, cpuSeconds: number): string {
  const [minutes, remainder] = [Math.floor(seconds / 60), Math.floor(seconds % 60)];
  return `${minutes}m${String(remainder).padStart(2, "0")}s, ${Math.round(cpuSeconds)} s of CPU`;
}

function formatJobTimes({ name, seconds, cpuSeconds }: JobResult): string {
  return `${name} (${formatTimes(seconds, cpuSeconds)})`;
}

export function formatResult(result: JobResult): string {
  return `==> ${formatJobTimes(result)}\n${result.output.trim()}\n`;
}

/** Repeats the errors, since a CI log may keep only its end. The last line has the test counts. */
export function formatSummary(results: JobResult[], totalSeconds: number): string {
  const sumResults = (key: "cpuSeconds" | "passedCount" | "failedCount") =>
    sum(results.map((result) => result[key]));
  const slowest = results.toSorted((a, b) => b.seconds - a.seconds).slice(0, SLOWEST_JOB_COUNT);
  const failures = results.filter(({ failedCount }) => failedCount > 0);
  const hasManyJobs = results.length > 1;
  return [
    ...hasManyJobs ? ["Slowest:", ...slowest.map((result) => `  ${formatJobTimes(result)}`)] : [],
    ...hasManyJobs ? failures.map((result) => `\n${formatResult(result)}`) : [],
    ...failures.map(({ name, passedCount }) =>
      `Failed: ${name}${passedCount === 0 ? " (no test matched or passed)" : ""}`
    ),
    `Total: ${formatTimes(totalSeconds, sumResults("cpuSeconds"))}`,
    `${sumResults("passedCount")} passed, ${sumResults("failedCount")} failed`,
  ].join("\n");
}
