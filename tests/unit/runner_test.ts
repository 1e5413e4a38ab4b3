import { deepEqual, match, ok } from "node:assert/strict";
import { globSync } from "node:fs";
import { join } from "node:path";
import { createTempDirectory } from "../../src/process/supervised_process.ts";
import { runJob } from "../runner/job.ts";
import { EXCLUSIVE_FILE, planJobs, runJobs, SLOW_FILES } from "../runner/schedule.ts";
import { formatSummary } from "../runner/summary.ts";
import { bundleTestFiles, listTestFiles, TIERS } from "../runner/tiers.ts";

const PASSING_TEST = 'Deno.test("passes", (t) => t.step("step", () => {}));';
/** Its error message contains a passing summary line. */
const FAILING_TEST = 'Deno.test("fails", () => { throw "\\nok | 9 passed | 0 failed (1ms)"; });';

Deno.test("every test file belongs to a tier", () => {
  const files = globSync("{adapters,bench,examples,src,tests}/**/*{_,.}test.*", {
    cwd: join(import.meta.dirname, "../.."),
  });
  const directories = Object.values(TIERS).flat();
  ok(files.length > 0);
  deepEqual(files.filter((file) => !directories.some((path) => file.startsWith(`${path}/`))), []);
});

Deno.test("a job fails if a test fails, if it runs no test, or if it exits early", async () => {
  await using directory = createTempDirectory();
  const cases = [
    [PASSING_TEST, { passedCount: 1, failedCount: 0 }],
    [PASSING_TEST + FAILING_TEST + FAILING_TEST, { passedCount: 1, failedCount: 2 }],
    ['Deno.test.ignore("ignored", () => {});', { passedCount: 0, failedCount: 1 }],
    ['Deno.kill(Deno.pid, "SIGKILL");', { passedCount: 0, failedCount: 1 }],
  ];
  for (const [source, expected] of cases) {
    const file = join(directory.path, "case_test.js");
    Deno.writeTextFileSync(file, source);
    const { passedCount, failedCount } = await runJob({ name: file, args: ["--no-config", file] });
    deepEqual({ passedCount, failedCount }, expected, source);
  }
});

Deno.test("the bundles run every test file once, and report its failure", async () => {
  await using sources = createTempDirectory();
  await using output = createTempDirectory();
  Deno.mkdirSync(join(sources.path, "nested"));
  for (let index = 0; index < 6; index++) {
    Deno.writeTextFileSync(join(sources.path, `case_${index}_test.js`), PASSING_TEST);
  }
  Deno.writeTextFileSync(join(sources.path, "nested/failing_test.js"), FAILING_TEST);
  const jobs = bundleTestFiles(listTestFiles([sources.path]), output.path);
  const results = [];
  // In pairs, the jobs start without waiting for spare CPU.
  for (const pair of [jobs.slice(0, 2), jobs.slice(2)]) {
    await runJobs(pair, output.path, (result) => results.push(result));
  }
  match(formatSummary(results, 61), /failing_test[^]*\nTotal: 1m01s, .*\n6 passed, 1 failed$/);
});

Deno.test("each test file with servers is one job, and the slow files start first", async () => {
  await using output = createTempDirectory();
  const serverFiles = listTestFiles([...TIERS.integration, ...TIERS.e2e]);
  const names = planJobs(serverFiles, output.path).map(({ name }) => name);
  deepEqual(names.toSorted(), serverFiles);
  deepEqual(names.slice(0, 1 + SLOW_FILES.length), [EXCLUSIVE_FILE, ...SLOW_FILES]);
});
