import { join } from "node:path";
import { formatShare } from "../../src/analysis/gates/format.ts";
import { readHistory } from "../../src/history/reader.ts";
import type { RecordOf } from "../../src/history/records.ts";
import { requireHistory } from "../../src/history/run_directory.ts";
import { createTempDirectory } from "../../src/process/supervised_process.ts";
import { computeMedian, formatSpread, reportTarget } from "../metrics.ts";
import { runRollcall } from "../rollcall.ts";

const SCENARIO = join(import.meta.dirname!, "bus.yaml");
const MAX_CPU_SHARE = 0.02;

/** Returns the share of a core that the busier centre used, from timeline time 0. */
async function runRound(): Promise<number> {
  await using directory = createTempDirectory();
  const { verdict, reasons } = await runRollcall(SCENARIO, directory.path);
  if (verdict !== "pass") throw new Error(reasons.join("\n"));
  let samples: RecordOf<"server">[] = [];
  await readHistory(requireHistory(directory.path), (record) => {
    if (record.type === "begin") samples = [];
    if (record.type === "server" && record.server.startsWith("centre")) samples.push(record);
  });
  if (samples.length === 0) throw new Error("The history has no sample of a centre.");
  return Math.max(
    ...Map.groupBy(samples, ({ server }) => server).values().map((centreSamples) => {
      const [first, last] = [centreSamples[0], centreSamples.at(-1)!];
      return (last.counters.cpuSeconds - first.counters.cpuSeconds) * 1000 / (last.t - first.t);
    }),
  );
}

export async function runIdleBenchmark(rounds: number): Promise<boolean> {
  const shares = [];
  while (shares.length < rounds) shares.push(await runRound());
  return reportTarget(
    `an idle centre uses ${formatSpread(shares, formatShare)} of a core; ` +
      `under ${formatShare(MAX_CPU_SHARE)} is required`,
    computeMedian(shares) < MAX_CPU_SHARE,
  );
}
