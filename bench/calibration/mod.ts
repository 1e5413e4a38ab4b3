import { join } from "node:path";
import type { Report } from "../../src/analysis/report.ts";
import { range } from "../../src/common/collections.ts";
import { createDatedDirectory } from "../../src/history/run_directory.ts";
import { formatTable } from "../../src/report/text_table.ts";
import { reportTarget } from "../metrics.ts";
import { runRollcall } from "../rollcall.ts";
import { compareSides, TOLERANCE } from "./comparison.ts";
import { createScenario } from "./scenario.ts";
import { type Trial, TRIALS } from "./trials.ts";

/** The runs mostly wait for timers, so two can share the machine. */
const CONCURRENCY = 2;
const HEADINGS = ["preset", "scenario", "verdict", "real", "removal.p50", "real", "gap", "agree"];

async function runRound(trial: Trial, round: number, directory: string): Promise<Report> {
  const presets = trial.pairs.map(({ preset }) => preset);
  const name = [...trial.name.split(" "), ...presets, round].join("-");
  const file = join(directory, `${name}.json`);
  await Deno.writeTextFile(file, JSON.stringify(createScenario(trial, round)));
  const report = await runRollcall(file, join(directory, name));
  const invalidReasons = report.verdict === "invalid" ? report.reasons : [];
  console.error([`calibration: ran ${join(directory, name)}`, ...invalidReasons].join("\n  "));
  return report;
}

async function runAll(count: number): Promise<Map<Trial, Report[]>> {
  const directory = createDatedDirectory("calibration");
  const reports = new Map(TRIALS.map((trial) => [trial, [] as Report[]]));
  const queue = range(count).flatMap((i) => TRIALS.map((trial) => ({ trial, round: i + 1 })));
  await Promise.all(
    range(CONCURRENCY).map(async () => {
      for (let next; (next = queue.shift());) {
        reports.get(next.trial)!.push(await runRound(next.trial, next.round, directory));
      }
    }),
  );
  return reports;
}

/** Compares each preset with its real client. Returns whether they agree in every scenario. */
export async function runCalibrationBenchmark(count: number): Promise<boolean> {
  const results = [...await runAll(count)].flatMap(([{ name, pairs }, rounds]) =>
    pairs.map((pair) => ({ preset: pair.preset, name, ...compareSides(rounds, pair) }))
  );
  const rows = [...Map.groupBy(results, ({ preset }) => preset).values()].flat().map((
    { preset, name, verdicts, removals, gap, agrees },
  ) => [preset, name, ...verdicts, ...removals, gap, agrees ? "yes" : "MISSED"]);
  console.log(formatTable([HEADINGS, ...rows]));
  const agreementCount = results.filter(({ agrees }) => agrees).length;
  return reportTarget(
    `${agreementCount} of ${results.length} agree in verdict, and in removal.p50 within ` +
      `${100 * TOLERANCE}%; all are required`,
    agreementCount === results.length,
  );
}
