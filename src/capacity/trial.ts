import { createReadStream, existsSync } from "node:fs";
import { join } from "node:path";
import type { Report } from "../analysis/report.ts";
import { readHistory } from "../history/reader.ts";
import { requireHistory } from "../history/run_directory.ts";
import { evaluateOutcome } from "../report/outcome.ts";
import type { Scenario } from "../scenario/scenario.ts";
import { type BottleneckSignal, detectBottleneckSignals } from "./bottleneck.ts";
import { HealthTrace } from "./health_trace.ts";
import { classifyTrial } from "./outcome.ts";
import type { TrialResult } from "./search.ts";
import { scanLog, type ServerLog } from "./server_log.ts";

/** The metrics of one run. A metric without samples is null. */
export type TrialMetrics = ReturnType<typeof extractTrialMetrics>;

/** One run of a search, or one value that could not be run. */
export interface Trial extends TrialResult {
  variant?: string;
  /** Why it did not pass. */
  reasons: string[];
  signs: BottleneckSignal[];
  /** Set for a control's failed run: false if an unlisted gate failed, or a server crashed. */
  failedAsExpected?: boolean;
  /** Relative to the search directory. This and the next two are absent if nothing was started. */
  folder?: string;
  wallMs?: number;
  figures?: TrialMetrics;
}

/** Classifies the evaluated run in `directory`, and extracts its metrics. */
export async function analyzeTrial(directory: string, scenario: Scenario, report: Report) {
  const trace = new HealthTrace();
  const history = requireHistory(directory);
  await readHistory(history, (record) => trace.addRecord(record), { onDelivery: () => {} });
  const logs: ServerLog[] = [];
  for (const { name } of scenario.serverDescriptors) {
    const file = join(directory, `${name}.log`);
    if (existsSync(file)) logs.push(await scanLog(name, createReadStream(file)));
  }
  const signs = detectBottleneckSignals({ scenario, report, trace, logs });
  const result = classifyTrial({ report, trace, logs, signs, maxLag: scenario.maxLag });
  const isFailedControl = result.outcome === "failed" && report.expect === "fail";
  const control = isFailedControl && { failedAsExpected: hasFailedAsExpected(report) };
  return { ...result, signs, ...control, figures: extractTrialMetrics(report, logs) };
}

/** Near the limit gates fail one at a time, so a listed gate that still passes is no mismatch. */
function hasFailedAsExpected(report: Report): boolean {
  return report.verdict === "fail" &&
    evaluateOutcome(report).mismatches.every(({ code }) => code === "gate-held");
}

function extractTrialMetrics(report: Report, logs: ServerLog[]) {
  const { measures, servers, generator, durationMs } = report;
  const getMaxOrNull = (values: (number | null | undefined)[]) =>
    Math.max(0, ...values.map((value) => value ?? 0)) || null;
  const serverMemoryBytes = getMaxOrNull(Object.values(servers).map((s) => s.peakMemoryBytes));
  const hasTimelineStarted = durationMs !== null;
  return {
    /** A sample that never ended counts with its duration at the end of the run. */
    stalenessP50Ms: measures.staleness.p50,
    stalenessP99Ms: measures.staleness.p99,
    discoveryP99Ms: measures.discovery.p99,
    /** The number of entries that were still stale at the end. */
    never: hasTimelineStarted ? measures.staleness.never : null,
    /** Over all servers, from the timeline's start. An existing cluster cannot be sampled. */
    serverCpuSeconds: hasTimelineStarted && serverMemoryBytes ? measures.servers.cpu.seconds : null,
    /** This and the next two are the maximum over the servers. */
    serverMemoryBytes,
    heapAfterGcBytes: getMaxOrNull(logs.map((log) => log.heapAfterGcBytes)),
    outstanding: measures.servers.outstanding.max,
    lagP99Ms: generator.lag.p99,
    generatorCpuSeconds: generator.cpuSeconds,
  };
}
