// The text of a run's report that the terminal, Markdown and HTML output share.
import type { CurveMeasure } from "../analysis/explanation.ts";
import { formatCallWindow, formatShare } from "../analysis/gates/format.ts";
import { formatHost } from "../analysis/health/format.ts";
import { formatLostUpdate, formatOverlap } from "../analysis/locks/format.ts";
import type { CallMetrics, ViewMetrics } from "../analysis/metrics/measures.ts";
import { getGatePercentile, type TimedMetrics } from "../analysis/metrics/waits.ts";
import type { GateResult, Report } from "../analysis/report.ts";
import { formatBytes, formatCount, formatCountWithNoun } from "../common/format.ts";
import { TIMED_MEASURES } from "../model/check.ts";
import { formatValue } from "./metrics.ts";
import { sanitizeLine, sanitizeText } from "./sanitize.ts";

type Measures = Report["measures"];
type Column<Metrics> = [title: string, format: (metrics: Metrics) => string];
type Detail = [name: string, text: string];
export type SampledMeasure = [name: CurveMeasure, stats: TimedMetrics];

export const MEASURE_DESCRIPTIONS: Record<CurveMeasure, string> = {
  discovery: "latency until a new provider is listed",
  removal: "latency until a dead provider is unlisted",
  update: "latency until new metadata is seen",
  dropout: "time for which a live provider is unlisted",
  resurrection: "time for which a dead provider is listed again",
  bootstrap: "latency until a new consumer's view is correct",
  staleness: "time for which any entry is stale or missing",
  config: "latency until a published value is seen",
  "lock.wait": "latency until a contender acquires the lock",
};

export const CENSORING_NOTE =
  "Censored: a step ended the sample before the view was correct. It never helps a gate to pass.";

export const NO_PROOF_TEXT = "the run ended before this step was confirmed";

/** The key metrics by which consumer groups, or runs, are compared in a table. */
export const VIEW_COLUMNS: Column<ViewMetrics & { calls: CallMetrics }>[] = [
  ["discovery p99", ({ discovery }) => formatValue(getGatePercentile(discovery, "p99"), "ms")],
  ["removal p99", ({ removal }) => formatValue(getGatePercentile(removal, "p99"), "ms")],
  ["dropouts", ({ dropout }) => formatCount(dropout.count)],
  ["staleness max", ({ staleness }) => formatValue(getGatePercentile(staleness, "max"), "ms")],
  ["failed calls", ({ calls }) => formatFailedCalls(calls)],
];

export const LOCK_COLUMNS: Column<Measures>[] = [
  ["holds", ({ lock }) => formatValue(lock?.holds ?? null, "count")],
  ["overlaps", ({ lock }) => formatValue(lock?.overlaps ?? null, "count")],
  ["lost updates", ({ lock }) => formatValue(lock?.lostUpdates ?? null, "count")],
];

function formatFailedCalls({ failed, failedShare }: CallMetrics): string {
  return failed === 0 ? "0" : `${formatCount(failed)} (${formatValue(failedShare, "share")})`;
}

/** Whether the run has contenders and no consumers, so that view metrics do not apply. */
export function isLockOnly({ measures, consumers }: Report): boolean {
  return measures.lock !== undefined && Object.keys(consumers).length === 0;
}

export function sortFailedFirst(gates: GateResult[]): GateResult[] {
  return gates.toSorted((a, b) => Number(a.verdict === "pass") - Number(b.verdict === "pass"));
}

export function listSampledMeasures({ measures }: Report): SampledMeasure[] {
  return TIMED_MEASURES.map((name): SampledMeasure => [name, measures[name]])
    .filter(([, { count, cancelled }]) => count + cancelled > 0);
}

/** Explains why `listSampledMeasures` is empty. */
export function describeEmptyViews({ consumers }: Report): string {
  return Object.keys(consumers).length === 0
    ? "No consumer watched a service, so no view was measured."
    : "No consumer's view was stale at any time.";
}

/** Creates a header and one row per consumer group. */
export function createGroupRows({ consumers }: Report): string[][] {
  const rows = Object.entries(consumers).map((
    [group, metrics],
  ) => [sanitizeLine(group), ...VIEW_COLUMNS.map(([, format]) => format(metrics))]);
  return [["group", ...VIEW_COLUMNS.map(([title]) => title)], ...rows];
}

/** Creates `[name, count, detail]` rows. */
export function createLockRows(lock: NonNullable<Measures["lock"]>): string[][] {
  const { holds, writes, refused, overlaps, firstOverlap, lostUpdates, firstLostUpdate } = lock;
  const accepted = formatCountWithNoun(writes, "write");
  const overlapText = firstOverlap ? `first: ${formatOverlap(firstOverlap)}` : "";
  const lostUpdateText = firstLostUpdate ? `first: ${formatLostUpdate(firstLostUpdate)}` : "";
  return [
    ["Holds", formatCount(holds), `${accepted} accepted, ${formatCount(refused)} refused`],
    ["Overlaps", formatCount(overlaps), overlapText],
    ["Lost updates", formatCount(lostUpdates), lostUpdateText],
  ];
}

export function listViewDetails(report: Report): Detail[] {
  const { calls, convergence, foreign } = report.measures;
  const details: Detail[] = [];
  if (convergence !== null && !isLockOnly(report)) {
    const suffix = convergence === "never" ? "" : " after the last action";
    details.push(["Convergence", formatValue(convergence, "ms") + suffix]);
  }
  if (calls.count > 0) details.push(["Calls", describeCalls(calls)]);
  if (foreign.count > 0) {
    const entries = formatCountWithNoun(foreign.count, "entry", "entries");
    details.push(["Foreign", `${entries}, not evaluated`]);
  }
  return details;
}

function describeCalls({ count, retried, failed, failedShare, window }: Measures["calls"]): string {
  const retries = retried > 0 ? `${formatCount(retried)} retried, ` : "";
  const errorRate = failedShare && window
    ? `\nerror rate: ${formatShare(failedShare)} ${formatCallWindow(window)}`
    : "";
  const failures = `${formatCount(failed)} failed`;
  return `${formatCount(count)} modelled in the whole run, ${retries}${failures}${errorRate}`;
}

export function listLoadDetails(report: Report): Detail[] {
  return Object.entries({
    Servers: describeServers(report),
    Generator: describeGenerator(report),
    Host: formatHost(report.host) ?? "",
  }).filter(([, text]) => text);
}

function describeServers({ measures, servers, generator }: Report): string {
  const states = Object.values(servers);
  if (states.length === 0) return "";
  const { elections, deaths, unavailable, cpu } = measures.servers;
  const { lost } = measures.sessions;
  // Early format 1 histories lack `serving`, but count sessions on each server that was serving.
  const serving = states.filter(({ serving, counters }) => serving ?? "sessions" in counters);
  const finalCounts = ["session", "registration"].flatMap((noun) => {
    const counts = serving.flatMap(({ counters }) => counters[`${noun}s`] ?? []);
    return counts.length > 0 ? formatCountWithNoun(Math.max(...counts), noun) : [];
  });
  const health = [
    cpu.seconds === null ? "CPU unknown" : `CPU ${formatValue(cpu.seconds, "seconds")}`,
    elections > 0 && formatCountWithNoun(elections, "election"),
    unavailable.seconds > 0 && `unavailable for ${formatValue(unavailable.seconds, "seconds")}`,
    deaths > 0 && `${formatCount(deaths)} crashed unexpectedly`,
    (lost || states.some(({ counters }) => "sessions" in counters)) &&
    (lost === null
      ? "expired sessions unknown"
      : `${formatCountWithNoun(lost, "session")} expired unexpectedly`),
  ].filter(Boolean);
  const clients = formatCountWithNoun(generator.clients ?? 0, "client");
  return [
    health.join(", "),
    serving.length < states.length && `${serving.length} of ${states.length} serving at the end`,
    finalCounts.length > 0 && `${finalCounts.join(" and ")} at the end, for ${clients}`,
  ].filter(Boolean).join("\n");
}

function describeGenerator({ generator }: Report): string {
  const { lag, cpuSeconds, peakMemoryBytes, peakClients, connectRetries } = generator;
  if (cpuSeconds === null) return "";
  return [
    `lag p99 ${formatValue(lag.p99, "ms")}`,
    `CPU ${formatValue(cpuSeconds, "seconds")}`,
    `memory ${formatBytes(peakMemoryBytes ?? 0)}`,
    `up to ${formatCountWithNoun(peakClients ?? 0, "client")}`,
    connectRetries && formatCountWithNoun(connectRetries, "connect retry", "connect retries"),
  ].filter(Boolean).join(", ");
}

/** Lists the run's own notes, followed by those about its clients. */
export function listRunNotes(report: Report): string[] {
  return [...report.notes, ...listFailedRequestNotes(report), ...listMissingSessionNotes(report)];
}

export function listFailedRequestNotes({ failedRequests }: Report): string[] {
  return failedRequests.map(({ request, count, firstReason }) =>
    `Real clients failed ${formatCountWithNoun(count, `${request} request`)}, first with: ` +
    sanitizeText(firstReason)
  );
}

/** A permanently disconnected consumer keeps a correct view for as long as nothing changes. */
export function listMissingSessionNotes({ servers, generator: { clients } }: Report): string[] {
  const sessionCounts = Object.values(servers).flatMap(({ counters }) => counters.sessions ?? []);
  const missingCount = sessionCounts.length > 0 ? (clients ?? 0) - Math.max(...sessionCounts) : 0;
  if (missingCount <= 0) return [];
  const subject = formatCountWithNoun(missingCount, "client has", "clients have");
  return [
    `At least ${subject} no session at the end. ` +
    "That causes staleness only if providers change after the fault.",
  ];
}
