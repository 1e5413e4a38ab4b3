import { availableParallelism } from "node:os";
import { formatShare } from "../analysis/gates/format.ts";
import { isDurationUpperBound } from "../analysis/gates/saturation.ts";
import { formatHost } from "../analysis/health/format.ts";
import type { Report } from "../analysis/report.ts";
import type { Cause, CauseCode } from "../common/causes.ts";
import { formatMs } from "../common/format.ts";
import { parseCheck } from "../model/check.ts";
import { getMetricName } from "../model/rules.ts";
import type { HealthTrace } from "./health_trace.ts";
import type { ServerLog } from "./server_log.ts";
import type { Trial } from "./trial.ts";

const WORKER_FAILURE_CODES: CauseCode[] = ["worker-failed", "worker-resources-exhausted"];
/** Usage is recorded once a second, when the workers' next batch arrives. */
const USAGE_INTERVAL_MS = 1200;
/** The CPU utilization from which the generator counts as overloaded. */
const MIN_BUSY_SHARE = 0.7;
/** Saturation this long can expire sessions or fail calls, and so fail a gate on a count. */
const MIN_SATURATED_SECONDS = 2;
/** Applies if warm-up timed out. Server start-up alone saturates the host for a smaller share. */
const MIN_SATURATED_WARMUP_SHARE = 0.25;

export interface EvaluatedTrial {
  report: Pick<Report, "verdict" | "causes" | "gates" | "host">;
  trace: HealthTrace;
  logs: ServerLog[];
  signs: Trial["signs"];
  maxLag: number;
}

type Classification = Pick<Trial, "outcome" | "reasons">;

/** Attributes the result of `run`. An ambiguous failure is never attributed to the registry. */
export function classifyTrial(run: EvaluatedTrial): Classification {
  const classification = classifyByCauses(run);
  if (classification.outcome !== "failed" || !isHostLimited(run)) return classification;
  const hostReason = `Host: ${formatHost(run.report.host)}.`;
  return { outcome: "host", reasons: [hostReason, ...classification.reasons] };
}

/** Whether CPU saturation can account for everything that failed in `run`. */
function isHostLimited({ report: { gates, host }, trace, signs }: EvaluatedTrial): boolean {
  // Saturation fills a request queue. The other limits cause saturation (GC) or are independent of it.
  const hasRegistryLimit = signs.some(({ resource }) => resource !== "request queue");
  if (hasRegistryLimit || getUnexpectedCrash(gates, trace)) return false;
  const saturatedSeconds = host.saturatedSeconds ?? 0;
  if (trace.beginAt === undefined) {
    return saturatedSeconds * 1000 > MIN_SATURATED_WARMUP_SHARE * trace.endAt;
  }
  const failedGates = gates.filter(({ verdict }) => verdict === "fail");
  const affectsCounts = saturatedSeconds >= MIN_SATURATED_SECONDS ||
    failedGates.some(({ hostSaturation }) => hostSaturation);
  return failedGates.every(({ check, hostSaturation }) =>
    isDurationUpperBound({ check: parseCheck(check) }) ? hostSaturation : affectsCounts
  );
}

/** The first crash of a server, unless the gates allow it. */
function getUnexpectedCrash(gates: Report["gates"], trace: HealthTrace) {
  const isAllowed = gates.length > 0 &&
    !gates.some((gate) => getMetricName(gate) === "servers.deaths" && gate.verdict === "fail");
  return isAllowed ? undefined : trace.crashes.at(0);
}

/** Reduces a cause to one line. The run's own report has the tail of the server's log. */
function summarizeCause({ code, reason, server }: Cause, trace: HealthTrace): string {
  const crash = code === "server-crashed" && trace.crashes.find((c) => c.server === server);
  return crash
    ? `${server} crashed unexpectedly (${crash.exit}).`
    : reason.split("\n")[0].replace(/:$/, ".");
}

function classifyByCauses(run: EvaluatedTrial): Classification {
  const { report: { verdict, causes, gates }, trace, logs } = run;
  if (verdict === "pass") return { outcome: "held", reasons: [] };
  const summarizeCauses = (selected: Cause[]) =>
    selected.map((cause) => summarizeCause(cause, trace));
  const getReasons = (...codes: CauseCode[]) =>
    summarizeCauses(causes.filter(({ code }) => codes.includes(code)));
  const haltReasons = getReasons("cluster-overloaded", "cleanup-failed");
  if (haltReasons.length > 0) return { outcome: "halted", reasons: haltReasons };

  const hostLimitReasons = logs.flatMap(({ server, hostLimit }) =>
    hostLimit ? `${server} reached a resource limit of the host: "${hostLimit}".` : []
  );
  if (hostLimitReasons.length > 0) return { outcome: "generator", reasons: hostLimitReasons };
  const [firstCrash] = trace.crashes;
  if (firstCrash?.killed) {
    const reason = `${firstCrash.server} was killed externally, possibly by the OOM killer.`;
    return { outcome: "void", reasons: [reason] };
  }
  if (verdict === "fail") return { outcome: "failed", reasons: summarizeCauses(causes) };

  const startFailures = getReasons("server-start-failed");
  if (startFailures.length > 0) {
    const outcome = logs.some(({ outOfHeap }) => outOfHeap) ? "failed" : "void";
    return { outcome, reasons: startFailures };
  }

  // An unexpected crash explains all that follows it.
  const crashedAt = getUnexpectedCrash(gates, trace)?.t ?? Infinity;
  const warmupTimedOut = getReasons("warmup-timeout").length > 0;
  const generatorProblems = [
    ...trace.invalid
      .filter(({ t, code }) => t < crashedAt && WORKER_FAILURE_CODES.includes(code as CauseCode))
      .map(({ reason }) => reason.split("\n")[0]),
    ...crashedAt === Infinity
      ? getReasons("generator-lag")
      : trace.lagP99 > run.maxLag
      ? [`Generator lag was ${formatMs(trace.lagP99)} before ${firstCrash.server} crashed.`]
      : [],
    ...warmupTimedOut ? findWarmupGeneratorProblems(run, crashedAt) : [],
  ];
  if (generatorProblems.length > 0) return { outcome: "generator", reasons: generatorProblems };
  if (crashedAt === Infinity && !warmupTimedOut) {
    return { outcome: "void", reasons: summarizeCauses(causes) };
  }
  const registryCauses = causes.filter(({ code }) => code !== "generator-lag");
  return { outcome: "failed", reasons: summarizeCauses(registryCauses) };
}

/** Warm-up records no lag, so this checks the generator's CPU and the gaps in its records. */
function findWarmupGeneratorProblems({ trace, maxLag }: EvaluatedTrial, crashedAt: number) {
  const usage = trace.usage.filter(({ t }) => t < crashedAt);
  const maxGapMs = Math.max(0, ...usage.slice(1).map(({ t }, i) => t - usage[i].t));
  if (maxGapMs > USAGE_INTERVAL_MS + maxLag) {
    return [`Warm-up did not converge, and the generator stalled for ${formatMs(maxGapMs)}.`];
  }
  if (crashedAt < Infinity || usage.length < 2) return [];
  const [first, last] = [usage[0], usage[usage.length - 1]];
  const cores = Math.max(1, Math.min(last.processes - 1, availableParallelism() / 2));
  const busyShare = (last.cpuSeconds - first.cpuSeconds) * 1000 / (last.t - first.t) / cores;
  if (busyShare < MIN_BUSY_SHARE) return [];
  return [`Warm-up did not converge, and the generator was ${formatShare(busyShare)} busy.`];
}
