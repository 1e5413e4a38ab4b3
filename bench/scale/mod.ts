import { join } from "node:path";
import type { Report } from "../../src/analysis/report.ts";
import { formatBytes, formatCount, formatMs } from "../../src/common/format.ts";
import { createTempDirectory } from "../../src/process/supervised_process.ts";
import { formatTable } from "../../src/report/text_table.ts";
import { reportTarget } from "../metrics.ts";
import { formatSetOptions, runRollcall } from "../rollcall.ts";

const FLEET = join(import.meta.dirname!, "fleet.yaml");
const GOAL = { sessions: 40_000, deliveries: 2_000_000, memoryBytes: 1024 ** 3 };

/** Runs the fleet scaled to `sessions`, with the same service size and start rate. */
async function runStep(sessions: number): Promise<Report> {
  await using directory = createTempDirectory();
  const scaleCount = (fullCount: number) =>
    Math.max(1, Math.round(fullCount * sessions / GOAL.sessions));
  const args = formatSetOptions({
    services: scaleCount(128),
    "providers.app.count": sessions - scaleCount(8000),
    "consumers.web.count": scaleCount(8000),
    "timeline.0.over": `${scaleCount(40_000)}ms`,
    "timeline.1.at": `${scaleCount(41_000)}ms`,
    "timeline.1.over": `${scaleCount(260_000)}ms`,
  });
  return await runRollcall(FLEET, directory.path, { args });
}

/** The minimum over the servers at the end. Each server counts the whole ensemble's sessions. */
function countSessions({ servers }: Report): number {
  return Math.min(...Object.values(servers).map(({ counters }) => counters.sessions ?? 0));
}

/** The longest time until the registry accepted a client that `step` started. */
function formatSlowestStart({ steps }: Report, step: number): string {
  const starts = steps[step].evidence?.clients.start;
  return starts?.confirmed ? formatMs(starts.slowestMs) : "unknown";
}

const METRICS: Record<string, (report: Report) => string> = {
  "verdict": ({ verdict }) => verdict,
  "sessions on the servers": (report) => formatCount(countSessions(report)),
  "deliveries": ({ measures }) => formatCount(measures.discovery.count),
  "processes": ({ generator }) => formatCount(generator.processes!),
  "CPU": ({ generator }) => formatMs(generator.cpuSeconds! * 1000),
  "peak memory": ({ generator }) => formatBytes(generator.peakMemoryBytes!),
  "lag p99": ({ generator }) => formatMs(generator.lag.p99!),
  "stalled connections": ({ generator }) => formatCount(generator.connectRetries!),
  "slowest subscription": (report) => formatSlowestStart(report, 0),
  "slowest registration": (report) => formatSlowestStart(report, 1),
};

/** Runs each of `sizes` once, and stops at the first that does not pass. */
export async function runScaleBenchmark(
  _rounds: number,
  { sizes = [4000, 20_000, GOAL.sessions] }: { sizes?: number[] },
): Promise<boolean> {
  const reports: Report[] = [];
  for (const size of sizes) {
    const report = await runStep(size);
    reports.push(report);
    console.error(`scale, ${formatCount(size)} clients: ${report.verdict}`, ...report.reasons);
    if (report.verdict !== "pass") break;
  }
  console.log(formatTable([
    ["clients", ...reports.map((_, step) => formatCount(sizes[step]))],
    ...Object.entries(METRICS).map(([name, formatMetric]) => [name, ...reports.map(formatMetric)]),
  ]));
  const largest = reports.at(-1)!;
  return reportTarget(
    `${formatCount(GOAL.sessions)} sessions and ${formatCount(GOAL.deliveries)} deliveries ` +
      `in a run that passes, in under ${formatBytes(GOAL.memoryBytes)}`,
    largest.verdict === "pass" && countSessions(largest) >= GOAL.sessions &&
      largest.measures.discovery.count >= GOAL.deliveries &&
      largest.generator.peakMemoryBytes! < GOAL.memoryBytes,
  );
}
