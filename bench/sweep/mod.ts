import { join } from "node:path";
import { range } from "../../src/common/collections.ts";
import { formatCount, formatMs } from "../../src/common/format.ts";
import { createDatedDirectory } from "../../src/history/run_directory.ts";
import { evaluateRunDirectory } from "../../src/library/evaluate.ts";
import { formatTable } from "../../src/report/text_table.ts";
import { computeMedian, formatSpread, reportTarget } from "../metrics.ts";
import { runRollcall } from "../rollcall.ts";

const SCENARIO = join(import.meta.dirname!, "storm.yaml");
const REGISTRIES = ["zookeeper", "kafka"];
/** Registrations per second. */
const RATES = [1000, 2000, 2500, 3000, 4000, 5000, 6000, 7000];
/** Must match storm.yaml. */
const STORM = { atMs: 2000, overMs: 2000 };
/** The servers' CPU time is sampled once per second. */
const CPU_MARGIN_MS = 1000;
const GOAL = 2;

interface Point {
  p99: number;
  cpuMs: number;
  passed: boolean;
  invalid: boolean;
}

async function measureRate(registry: string, rate: number, directory: string): Promise<Point> {
  const count = rate * STORM.overMs / 1000;
  const args = ["--variant", registry, "--set", `providers.surge.count=${count}`];
  const { verdict, measures: { discovery } } = await runRollcall(SCENARIO, directory, { args });
  const { gates } = await evaluateRunDirectory(directory, [{
    check: "servers.cpu.seconds > 0",
    from: STORM.atMs - CPU_MARGIN_MS,
    to: STORM.atMs + STORM.overMs + (discovery.max ?? 0) + CPU_MARGIN_MS,
  }]);
  const cpuSeconds = Number(gates.find(({ check }) => check.startsWith("servers.cpu"))?.value);
  return {
    p99: discovery.p99 ?? Infinity,
    cpuMs: cpuSeconds * 1000 / count,
    passed: verdict === "pass",
    invalid: verdict === "invalid",
  };
}

/** Raises the rate of a storm on each registry until most of its rounds no longer pass. */
export async function runSweepBenchmark(rounds: number): Promise<boolean> {
  const parent = createDatedDirectory("sweep");
  const highest = new Map(REGISTRIES.map((registry) => [registry, 0]));
  const rows = [["rate", "", "discovery.p99", "server CPU per registration", "passed", "invalid"]];
  let passingRegistries = REGISTRIES;
  for (const rate of RATES) {
    const points = new Map(passingRegistries.map((registry) => [registry, [] as Point[]]));
    for (const round of range(rounds)) {
      for (const [registry, registryPoints] of points) {
        registryPoints.push(
          await measureRate(registry, rate, join(parent, `${registry}-${rate}-${round + 1}`)),
        );
      }
    }
    for (const [registry, registryPoints] of points) {
      const count = (key: "passed" | "invalid") =>
        registryPoints.filter((point) => point[key]).length;
      if (count("passed") > rounds / 2) highest.set(registry, rate);
      rows.push([
        `${formatCount(rate)}/s`,
        registry,
        formatSpread(registryPoints.map(({ p99 }) => p99), formatMs),
        formatMs(computeMedian(registryPoints.map(({ cpuMs }) => cpuMs))),
        `${count("passed")} of ${rounds}`,
        String(count("invalid")),
      ]);
      console.error(rows.at(-1)!.join("  "));
    }
    passingRegistries = passingRegistries.filter((registry) => highest.get(registry) === rate);
  }
  console.log(formatTable(rows, { right: [2] }));
  console.log("On both, a write is on two of three servers, and is not forced to disk.");
  const [zookeeperRate, kafkaRate] = highest.values();
  return reportTarget(
    `the bus sustains ${formatCount(kafkaRate)}/s and ZooKeeper ${formatCount(zookeeperRate)}/s, ` +
      `a ratio of ${(kafkaRate / zookeeperRate).toFixed(2)}; the goal is ${GOAL}`,
    zookeeperRate > 0 && kafkaRate >= GOAL * zookeeperRate,
  );
}
