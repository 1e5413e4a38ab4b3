// Usage: main.ts <all|unit|integration|e2e> [paths and options of `deno test`]
// Installs what the tiers need, runs them, and prints "N passed, N failed" last.
import { existsSync } from "node:fs";
import process from "node:process";
import { RunError } from "../../src/common/errors.ts";
import { createTempDirectory } from "../../src/process/supervised_process.ts";
import { type JobResult, runJob } from "./job.ts";
import { planJobs, runJobs } from "./schedule.ts";
import { activateToolchains, fillCache, installDependencies } from "./setup.ts";
import { formatResult, formatSummary } from "./summary.ts";
import { listTestFiles, TIERS } from "./tiers.ts";

const [selection, ...testArgs] = Deno.args;
const tierPaths = selection === "all" ? Object.values(TIERS).flat() : TIERS[selection];
if (!Array.isArray(tierPaths)) {
  console.error(`The tier must be one of all, ${Object.keys(TIERS).join(", ")}, not ${selection}.`);
  Deno.exit(2);
}

const paths = testArgs.filter((arg, i) => testArgs[i - 1] !== "--filter" && existsSync(arg));
const defaultPaths = paths.length === 0 ? tierPaths : [];

activateToolchains();
try {
  // Single files need only some of the programs, and name the one that is missing.
  if (selection !== "unit" && paths.length === 0) {
    await installDependencies();
    await fillCache();
  }
} catch (error) {
  if (!(error instanceof RunError)) throw error;
  console.error(error.message);
  Deno.exit(2);
}

const startedAt = performance.now();
const results: JobResult[] = [];
const files = listTestFiles([...defaultPaths, ...paths]);
if (testArgs.length > paths.length || files.length <= 1) {
  // An option may select no test of some file, so with options all files share one `deno test`.
  const job = { name: "the selected tests", args: ["--parallel", ...defaultPaths, ...testArgs] };
  const env = { DENO_JOBS: Deno.env.get("DENO_JOBS") ?? "2" };
  results.push(await runJob(job, { env, onOutput: (text) => process.stdout.write(text) }));
} else {
  await using directory = createTempDirectory();
  await runJobs(planJobs(files, directory.path), directory.path, (result) => {
    results.push(result);
    console.log(formatResult(result));
  });
}
console.log(formatSummary(results, (performance.now() - startedAt) / 1000));
Deno.exitCode = results.some(({ failedCount }) => failedCount > 0) ? 1 : 0;
