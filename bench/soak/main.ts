import { join } from "node:path";
import { Argument, Command } from "commander";
import { stringify } from "yaml";
import type { Report } from "../../src/analysis/report.ts";
import { range } from "../../src/common/collections.ts";
import { getErrorMessage } from "../../src/common/errors.ts";
import { formatBytes, formatCountWithNoun, formatMs } from "../../src/common/format.ts";
import { readHistory } from "../../src/history/reader.ts";
import { createDatedDirectory, requireHistory } from "../../src/history/run_directory.ts";
import { computeMedian, reportTarget } from "../metrics.ts";
import { runRollcall } from "../rollcall.ts";
import { runIncidents } from "./incidents.ts";
import { generateMix } from "./mix.ts";
import { PROFILES } from "./profiles.ts";

/** The share of the time for each registry's first mix, which is long enough to show a leak. */
const LONG_SHARE = 1 / 4;
const SHORT_MS = 60_000;
/** The timeout of a run, in addition to the length of its timeline. */
const RUN_TIMEOUT_MS = 5 * 60_000;
const MAX_MEMORY_GROWTH = 1.15;

/** Steps conflict in a random mix, so some cannot be applied. Any other cause is a failure. */
function listFailures({ causes }: Report): string[] {
  return causes.filter(({ code }) => code !== "step-not-applied").map(({ reason }) => reason);
}

/** The generator's median memory in each quarter of a run. */
async function readMemoryByQuarter(directory: string): Promise<number[]> {
  const samples: number[] = [];
  await readHistory(requireHistory(directory), (record) => {
    if (record.type === "generator") samples.push(record.memoryBytes);
  });
  const quarter = samples.length / 4;
  return range(4).map((i) => computeMedian(samples.slice(i * quarter, (i + 1) * quarter)));
}

async function runMix(type: string, seed: number, lengthMs: number, parent: string) {
  const directory = join(parent, `${type}-${seed}`);
  const file = `${directory}.yaml`;
  await Deno.writeTextFile(file, stringify(generateMix(type, seed, lengthMs)));
  try {
    const report = await runRollcall(file, directory, {
      signal: AbortSignal.timeout(lengthMs + RUN_TIMEOUT_MS),
    });
    const { steps, durationMs } = report;
    const [failures, memory] = [listFailures(report), await readMemoryByQuarter(directory)];
    console.log(
      `${type}, seed ${seed}: ${
        failures.length > 0 ? `FAILED in ${directory}` : "converged"
      } after ` +
        `${formatMs(durationMs ?? 0)}, ${steps.filter(({ applied }) => applied).length} of ` +
        `${steps.length} steps applied, memory ${memory.map(formatBytes).join(", ")}`,
    );
    for (const failure of failures) console.log(`  ${failure}`);
    return { passed: failures.length === 0, memory, durationMs: durationMs ?? lengthMs };
  } catch (error) {
    console.log(`${type}, seed ${seed}: FAILED: ${getErrorMessage(error)}`);
    return { passed: false, memory: [], durationMs: lengthMs };
  }
}

const command = new Command("soak")
  .description("Run seeded random mixes of all steps against the resilient preset.")
  .addArgument(new Argument("[registries...]").choices(Object.keys(PROFILES)))
  .option("--minutes <n>", "the total measured time", Number, 60)
  .option("--seed <n>", "the seed of the first mix", Number, 1)
  .option("--jobs <n>", "the number of concurrent mixes", Number, 1)
  .parse(Deno.args, { from: "user" });
const { minutes, seed, jobs } = command.opts();
const types = command.args.length > 0 ? command.args : Object.keys(PROFILES);

const parent = createDatedDirectory("soak");
const totalMs = minutes * 60_000;
const longMs = Math.max(SHORT_MS, totalMs * LONG_SHARE / types.length);
const runs: ReturnType<typeof runMix>[] = [];
let elapsedMs = 0;
await Promise.all(
  range(jobs).map(async () => {
    while (elapsedMs < totalMs) {
      const lengthMs = runs.length < types.length ? longMs : SHORT_MS;
      const run = runMix(types[runs.length % types.length], seed + runs.length, lengthMs, parent);
      runs.push(run);
      elapsedMs += lengthMs;
      const { durationMs } = await run;
      elapsedMs += durationMs - lengthMs;
    }
  }),
);

const results = await Promise.all(runs);
const passedCount = results.filter((result) => result.passed).length;
const met = [
  await runIncidents(parent, command.args),
  reportTarget(
    `${passedCount} of ${formatCountWithNoun(results.length, "mix", "mixes")} converged, ` +
      `in ${formatMs(elapsedMs)}`,
    passedCount === results.length,
  ),
  ...results.slice(0, types.length).map(({ memory: [, early, , late] }, index) =>
    reportTarget(
      `in the long ${types[index]} mix, memory was ${(late / early).toFixed(2)} times as much in ` +
        `the last quarter as in the second; at most ${MAX_MEMORY_GROWTH} is allowed`,
      late <= early * MAX_MEMORY_GROWTH,
    )
  ),
];
Deno.exitCode = met.every(Boolean) ? 0 : 1;
