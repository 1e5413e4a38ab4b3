// Runs one `deno test` process.
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { sum } from "../../src/common/collections.ts";
import {
  createTempDirectory,
  SupervisedStdioProcess,
} from "../../src/process/supervised_process.ts";

const SUMMARY_LINE = /^(?:ok|FAILED) \| (\d+) passed[^|]*\| (\d+) failed/gm;
/** Merges the output streams of the command, and writes its CPU time to standard error. */
const RUN_TIMED = '"$@" 2>&1 </dev/null; code=$?; times >&2; exit $code';

export interface Job {
  name: string;
  /** The paths and options of `deno test`. */
  args: string[];
}

export interface JobResult {
  name: string;
  passedCount: number;
  failedCount: number;
  output: string;
  seconds: number;
  /** Includes the descendant processes. */
  cpuSeconds: number;
}

interface JobOptions {
  env?: Record<string, string>;
  onOutput?(text: string): void;
}

function parseCpuSeconds(timesOutput: string): number {
  const durations = [...timesOutput.matchAll(/(\d+)m([\d.]+)s/g)];
  return sum(durations.map(([, minutes, seconds]) => 60 * Number(minutes) + Number(seconds)));
}

/** A job that passes no test, or exits with an error outside any test, counts as one failure. */
export async function runJob({ name, args }: Job, options: JobOptions = {}): Promise<JobResult> {
  await using directory = createTempDirectory();
  const timesFile = join(directory.path, "times");
  const startedAt = performance.now();
  const denoTest = [Deno.execPath(), "test", "--allow-all", "--no-check", ...args];
  // The process starts a new session. Linux shares the CPUs equally between sessions, so a busy job
  // cannot starve another one's load generator.
  const child = new SupervisedStdioProcess(
    { command: ["/bin/sh", "-c", RUN_TIMED, "sh", ...denoTest], env: options.env },
    timesFile,
  );
  let output = "";
  const decoder = new TextDecoder();
  for await (const bytes of child.output) {
    const text = decoder.decode(bytes, { stream: true });
    output += text;
    options.onOutput?.(text);
  }
  const { success } = await child.exited;
  await child.input.close();
  // A failure message may quote the summary of a nested `deno test`, so the last one counts.
  const summary = [...stripVTControlCharacters(output).matchAll(SUMMARY_LINE)].at(-1);
  const [passedCount, failedCount] = summary?.slice(1).map(Number) ?? [0, 0];
  return {
    name,
    passedCount,
    failedCount: Math.max(failedCount, success && passedCount > 0 ? 0 : 1),
    output,
    seconds: (performance.now() - startedAt) / 1000,
    cpuSeconds: parseCpuSeconds(await Deno.readTextFile(timesFile)),
  };
}
