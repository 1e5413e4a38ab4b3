import { join } from "node:path";
import { formatCount } from "../../src/common/format.ts";
import { HISTORY_FILE } from "../../src/history/run_directory.ts";
import { createTempDirectory } from "../../src/process/supervised_process.ts";
import { registries as known } from "../../src/registries/mod.ts";
import { formatTable } from "../../src/report/text_table.ts";
import { computeMedian, formatSpread, reportTarget } from "../metrics.ts";
import { formatSetOptions, runRollcall } from "../rollcall.ts";
import { splitCpu } from "./split.ts";

const FLEET = join(import.meta.dirname!, "fleet.yaml");
const CLIENTS_PER_SERVICE = 150;
const MAX_GROWTH = 1.5;

/** Slower timers for servers that cannot keep up with the defaults on two shared cores. */
const TIMERS: Record<string, Record<string, string>> = {
  eureka: {
    client: "{ heartbeat: 5s, lease: 10s, fetchEvery: 5s, fullFetchEvery: never, timeout: 10s }",
    "registry.config": "{ eureka.server.retention-time-in-m-s-in-delta-queue: 12000 }",
  },
};

interface Cost {
  deliveries: number;
  deliveryMicros: number;
  /** Per client and second. */
  idleMicros: number;
  idleShare: number;
}

const formatMicros = (value: number) => `${Number(value.toPrecision(3))} µs`;
const METRICS: [string, keyof Cost, (value: number) => string][] = [
  ["deliveries", "deliveries", formatCount],
  ["CPU per delivery", "deliveryMicros", formatMicros],
  ["CPU per idle client per second", "idleMicros", formatMicros],
  ["idle CPU, of one core", "idleShare", (share) => `${(share * 100).toFixed(1)}%`],
];

async function runOnce(type: string, clients: number): Promise<Cost> {
  await using directory = createTempDirectory();
  const consumers = Math.round(clients / 3);
  const args = formatSetOptions({
    "registry.type": type,
    services: Math.round(clients / CLIENTS_PER_SERVICE),
    "providers.app.count": clients - consumers,
    "consumers.web.count": consumers,
    ...TIMERS[type],
  });
  const { verdict, reasons, measures } = await runRollcall(FLEET, directory.path, { args });
  if (verdict !== "pass") throw new Error(reasons.join("\n"));
  const { idleShare, busySeconds } = await splitCpu(join(directory.path, HISTORY_FILE));
  const deliveries = measures.discovery.count + measures.removal.count;
  return {
    deliveries,
    deliveryMicros: busySeconds * 1e6 / deliveries,
    idleMicros: idleShare * 1e6 / clients,
    idleShare,
  };
}

/** A run that does not pass is logged and omitted, so that the other registries still run. */
async function measureCosts(type: string, clients: number, rounds: number): Promise<Cost[]> {
  const costs: Cost[] = [];
  for (let round = 1; round <= rounds; round++) {
    console.error(`cost, ${type}, ${formatCount(clients)} clients, round ${round} of ${rounds}`);
    await runOnce(type, clients).then((cost) => costs.push(cost), (e) => console.error(e.message));
  }
  return costs;
}

/** Measures the CPU per delivery and per idle client. Neither may grow with the fleet. */
export async function runCostBenchmark(
  rounds: number,
  { registries = known.map(({ type }) => type), sizes = [300, 3000] }: {
    registries?: string[];
    sizes?: number[];
  },
): Promise<boolean> {
  const results = new Map<string, Cost[][]>();
  for (const type of registries) {
    for (const size of sizes) {
      results.getOrInsert(type, []).push(await measureCosts(type, size, rounds));
    }
  }
  const rows = [...results].flatMap(([type, bySize]) =>
    bySize.map((costs, i) => [
      type,
      formatCount(sizes[i]),
      ...METRICS.map(([, key, format]) =>
        costs.length > 0 ? formatSpread(costs.map((cost) => cost[key]), format) : "no run passed"
      ),
    ])
  );
  console.log(formatTable([["registry", "clients", ...METRICS.map(([name]) => name)], ...rows]));
  return [...results].flatMap(([type, bySize]) => {
    const passed = reportTarget(
      `${type}: every run passes`,
      bySize.every((c) => c.length === rounds),
    );
    if (sizes.length === 1) return passed;
    const isWithinMaxGrowth = (key: keyof Cost) => {
      const [baseline, ...larger] = bySize.map((costs) =>
        computeMedian(costs.map((cost) => cost[key]))
      );
      return larger.every((cost) => cost <= MAX_GROWTH * baseline);
    };
    const description = `${type}: neither cost grows more than ${MAX_GROWTH} times with the fleet`;
    return [
      passed,
      reportTarget(
        description,
        isWithinMaxGrowth("deliveryMicros") && isWithinMaxGrowth("idleMicros"),
      ),
    ];
  }).every(Boolean);
}
