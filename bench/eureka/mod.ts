import { join } from "node:path";
import { sum } from "../../src/common/collections.ts";
import { formatBytes, formatMs } from "../../src/common/format.ts";
import { createTempDirectory } from "../../src/process/supervised_process.ts";
import { formatTable } from "../../src/report/text_table.ts";
import { computeMedian, formatSpread, reportTarget } from "../metrics.ts";
import { runRollcall } from "../rollcall.ts";

const WORKLOAD = join(import.meta.dirname!, "workload.yaml");

async function runRound() {
  await using directory = createTempDirectory();
  const { verdict, reasons, generator, servers } = await runRollcall(WORKLOAD, directory.path);
  if (verdict !== "pass") throw new Error(reasons.join("\n"));
  const generatorMs = generator.cpuSeconds! * 1000;
  const serversMs = sum(Object.values(servers).map(({ cpuSeconds }) => cpuSeconds!)) * 1000;
  return { generatorMs, serversMs, memoryBytes: generator.peakMemoryBytes! };
}

/** Compares the generator's CPU time with the servers'. Returns whether the target was met. */
export async function runEurekaBenchmark(count: number): Promise<boolean> {
  const rounds = [];
  while (rounds.length < count) {
    const round = await runRound();
    const cpu = [round.generatorMs, round.serversMs].map(formatMs).join(" against ");
    console.error(`eureka, round ${rounds.push(round)} of ${count}: CPU ${cpu}`);
  }
  console.log(formatTable([
    ["", "5,000 Eureka instances"],
    ["generator CPU", formatSpread(rounds.map((round) => round.generatorMs), formatMs)],
    ["server CPU", formatSpread(rounds.map((round) => round.serversMs), formatMs)],
    ["generator peak memory", formatSpread(rounds.map((round) => round.memoryBytes), formatBytes)],
  ]));
  const share = computeMedian(rounds.map(({ generatorMs, serversMs }) => generatorMs / serversMs));
  return reportTarget(
    `${share.toFixed(2)} of the servers' CPU; under 0.5 is required`,
    share < 0.5,
  );
}
