import { existsSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { formatMs } from "../../src/common/format.ts";
import { readHistory } from "../../src/history/reader.ts";
import { requireHistory } from "../../src/history/run_directory.ts";
import { createTempDirectory } from "../../src/process/supervised_process.ts";
import { computeMedian, formatSpread, reportTarget } from "../metrics.ts";

const REGISTRIES = ["zookeeper", "kafka", "eureka"];
/** The installed command, which has its checkout's own Deno options. */
const PROGRAM = "bin/rollcall";
const MAX_RATIO = 0.5;
/** A command that starts no server is short and noisy, so each round repeats it. */
const COMMAND_REPEATS = 5;

interface Case {
  name: string;
  samplesPerRound: number;
  /** Returns milliseconds. `cli` is the `PROGRAM` of a checkout. */
  measure(cli: string): Promise<number>;
}

const getScenarioFile = (registry: string) => join(import.meta.dirname!, `${registry}.yaml`);

/** Returns the wall time of a command. Throws unless it succeeds, and prints something. */
async function timeCommand(cli: string, args: string[]): Promise<number> {
  const env = { PATH: [dirname(Deno.execPath()), Deno.env.get("PATH")].join(delimiter) };
  const command = new Deno.Command(cli, { args, env });
  const startedAt = performance.now();
  const { code, stdout, stderr } = await command.output();
  const elapsedMs = performance.now() - startedAt;
  if (code === 0 && stdout.length > 0) return elapsedMs;
  const output = [stdout, stderr].map((bytes) => new TextDecoder().decode(bytes)).join("");
  throw new Error(`${cli} ${args.join(" ")} exited with code ${code}:\n${output}`);
}

/** Returns the wall time of a passing run, less the time from its `begin` to its `end` record. */
async function timeOutsideTimeline(cli: string, registry: string): Promise<number> {
  await using directory = createTempDirectory();
  const args = ["scenario", getScenarioFile(registry), "--out", directory.path];
  const elapsedMs = await timeCommand(cli, args);
  let [begin, end] = [NaN, NaN];
  await readHistory(requireHistory(directory.path), (record) => {
    if (record.type === "begin") begin = record.t;
    if (record.type === "end" && record.settled) end = record.t;
  });
  const outsideMs = elapsedMs - (end - begin);
  if (outsideMs > 0 && outsideMs < elapsedMs) return outsideMs;
  throw new Error(`The history of ${cli} on ${registry} has no settled timeline.`);
}

function listCases(registries: string[]): Case[] {
  const createCommandCase = (name: string, args: string[]): Case => (
    { name, samplesPerRound: COMMAND_REPEATS, measure: (cli) => timeCommand(cli, args) }
  );
  return [
    createCommandCase("--help", ["--help"]),
    createCommandCase("--dry-run", ["scenario", getScenarioFile(REGISTRIES[0]), "--dry-run"]),
    ...registries.map((registry): Case => ({
      name: `outside the timeline on ${registry}`,
      samplesPerRound: 1,
      measure: (cli) => timeOutsideTimeline(cli, registry),
    })),
  ];
}

/** Fills Rollcall's and Deno's caches. A cold one would make the baseline look slow. */
async function fillCaches(cli: string, registries: string[]): Promise<void> {
  await timeCommand(cli, ["doctor", ...registries.map(getScenarioFile), "--fill"]);
  for (const { measure } of listCases(registries.slice(0, 1))) await measure(cli);
}

export async function runStartupBenchmark(
  rounds: number,
  { baseline, registries = REGISTRIES }: { baseline?: string; registries?: string[] },
): Promise<boolean> {
  const baselineCli = resolve(baseline ?? "", PROGRAM);
  if (baseline === undefined || !existsSync(baselineCli)) {
    return reportTarget("startup needs --baseline, the directory of another checkout", false);
  }
  const selected = REGISTRIES.filter((registry) => registries.includes(registry));
  if (selected.length === 0) return reportTarget(`startup runs only on ${REGISTRIES}`, false);
  const clis = [join(import.meta.dirname!, "../..", PROGRAM), baselineCli];
  for (const cli of clis) await fillCaches(cli, selected);
  const results = [];
  for (const { name, samplesPerRound, measure } of listCases(selected)) {
    const samples: number[][] = [[], []];
    for (let i = 0; i < rounds * samplesPerRound; i++) {
      for (const side of i % 2 ? [0, 1] : [1, 0]) samples[side].push(await measure(clis[side]));
    }
    const [current, previous] = samples.map((values) => formatSpread(values, formatMs));
    // Without samples this is NaN, which misses the target.
    const ratio = computeMedian(samples[0]) / computeMedian(samples[1]);
    results.push(reportTarget(
      `${name}: ${current} against ${previous}, a ratio of ${ratio.toFixed(2)}; ` +
        `at most ${MAX_RATIO} is required`,
      ratio <= MAX_RATIO,
    ));
  }
  return results.every(Boolean);
}
