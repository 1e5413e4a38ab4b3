import { Argument, Command, Option } from "commander";
import { createIntegerParser } from "../src/cli/options.ts";
import { registries } from "../src/registries/mod.ts";
import { runAnalysisBenchmark } from "./analysis/mod.ts";
import { runCalibrationBenchmark } from "./calibration/mod.ts";
import { runClientsBenchmark } from "./clients/mod.ts";
import { PEERS } from "./clients/peer.ts";
import { runCostBenchmark } from "./cost/mod.ts";
import { runEurekaBenchmark } from "./eureka/mod.ts";
import { runIdleBenchmark } from "./idle/mod.ts";
import { runProxyBenchmark } from "./proxy/mod.ts";
import { runScaleBenchmark } from "./scale/mod.ts";
import { runStartupBenchmark } from "./startup/mod.ts";
import { runSweepBenchmark } from "./sweep/mod.ts";

const BENCHMARKS = {
  clients: runClientsBenchmark,
  startup: runStartupBenchmark,
  scale: runScaleBenchmark,
  cost: runCostBenchmark,
  proxy: runProxyBenchmark,
  sweep: runSweepBenchmark,
  idle: runIdleBenchmark,
  eureka: runEurekaBenchmark,
  calibration: runCalibrationBenchmark,
  analysis: runAnalysisBenchmark,
};

await new Command("bench")
  .description("Benchmark Rollcall. Run nothing else on the machine meanwhile.")
  .addArgument(new Argument("[benchmarks...]").choices(Object.keys(BENCHMARKS)))
  .option("--rounds <n>", "the number of rounds; each result is their median", Number, 5)
  .option("--baseline <directory>", "startup: the checkout to compare with")
  .option("--long", "analysis: also evaluate 100 million deliveries")
  .option("--workloads <names...>", "clients: storm, churn, one-service or etcd-storm")
  .addOption(new Option("--peers <names...>", "clients").choices(Object.keys(PEERS)))
  .addOption(
    new Option("--registries <types...>", "cost and startup").choices(
      registries.map((r) => r.type),
    ),
  )
  .option(
    "--sizes <clients...>",
    "scale and cost",
    (size, sizes: number[] = []) => [...sizes, createIntegerParser(150, 100_000)(size)],
  )
  .action(async (names: string[], { rounds, ...choices }) => {
    for (const [name, run] of Object.entries(BENCHMARKS)) {
      if (names.length > 0 && !names.includes(name)) continue;
      if (!await run(rounds, choices)) Deno.exitCode = 1;
    }
  })
  .parseAsync(Deno.args, { from: "user" });
