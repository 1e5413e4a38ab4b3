import { formatShare } from "../analysis/gates/format.ts";
import { formatBytes, formatCount, formatCountWithNoun, formatMs } from "../common/format.ts";
import { formatAxisValue } from "./axis.ts";
import type { CapacityReport, Curve, CurvePoint, VariantCurve } from "./report.ts";
import type { TrialOutcome } from "./search.ts";
import type { TrialMetrics } from "./trial.ts";

export const OUTCOME_LABELS: Record<TrialOutcome, string> = {
  held: "passed",
  failed: "failed",
  generator: "limited by the generator",
  host: "limited by the host's CPU",
  void: "inconclusive",
  halted: "aborted to protect the cluster",
};

const COLUMNS: [keyof TrialMetrics, string, (value: number) => string][] = [
  ["stalenessP50Ms", "staleness p50", formatMs],
  ["stalenessP99Ms", "staleness p99", formatMs],
  ["never", "never", formatCount],
  ["serverCpuSeconds", "server CPU", (seconds) => formatMs(seconds * 1000)],
  ["heapAfterGcBytes", "heap", formatBytes],
  ["outstanding", "queue", formatCount],
  ["lagP99Ms", "lag p99", formatMs],
];

export function describeSearch({ vary, unit, from, to, seed }: CapacityReport): string {
  const [easiest, hardest] = [from, to].map((value) => formatAxisValue(unit, value));
  return `varying ${vary} from ${easiest} to ${hardest}, seed ${seed}`;
}

/** States the limit of `curve` in one sentence. */
export function describeLimit({ vary, unit, from, to }: CapacityReport, curve: Curve): string {
  const { limit, next, limitedBy } = curve;
  const nextLabel = formatAxisValue(unit, next ?? from);
  const limitLabel = formatAxisValue(unit, limit ?? from);
  if (limitedBy === "registry") {
    return limit === null
      ? `The gates fail even with ${vary} at ${nextLabel}.`
      : `The gates pass with ${vary} ${to > from ? "up" : "down"} to ${limitLabel}.`;
  }
  const explanation = {
    ...OUTCOME_LABELS,
    range: "the end of the range",
    void: `and the runs at ${nextLabel} were inconclusive`,
    halted: "and then the search was aborted to protect the cluster",
    unfinished: "and the search is not finished",
  }[limitedBy];
  if (limit === null) return `No value of ${vary} is known to pass, ${explanation}.`;
  // Further runs may still fail a value that has passed so far.
  return limitedBy === "unfinished"
    ? `So far the gates passed with ${vary} at ${limitLabel}, ${explanation}.`
    : `The limit of ${vary} is at ${to > from ? "least" : "most"} ${limitLabel}, ${explanation}.`;
}

/** Lists the details that support the limit, as `[name, text]` pairs. */
export function listCurveDetails(report: CapacityReport, curve: VariantCurve): [string, string][] {
  const { next, reasons, expect } = curve;
  const details: [string, string | undefined][] = [
    ["Uncertainty", describeUncertainty(report, curve)],
    ["Bottleneck", describeBottleneck(curve)],
    [`At ${formatAxisValue(report.unit, next ?? report.from)}`, reasons.join(" ")],
    ["Production", describeProduction(report, curve)],
    ["Control", expect === "fail" ? describeControl(curve) : undefined],
  ];
  return details.filter((detail): detail is [string, string] => Boolean(detail[1]));
}

function describeControl({ failedAsExpected }: Curve): string {
  return failedAsExpected === false
    ? "It did not fail as expected, so it must reach the production value like any other variant."
    : "This variant need not reach the production value.";
}

function describeUncertainty({ unit }: CapacityReport, curve: Curve): string | undefined {
  const { limit, next, neverHeldFrom, limitedBy, points } = curve;
  if (limitedBy === "unfinished" || points.length === 0) return undefined;
  const boundaryPoints = points.filter(({ value }) => [limit, next, neverHeldFrom].includes(value));
  const runCounts = boundaryPoints.map((point) =>
    `${formatAxisValue(unit, point.value)} ${describePointResult(point, "was ")}`
  ).join("; ");
  if (limitedBy !== "registry") return `${runCounts}. The registry's own limit was not found.`;
  if (neverHeldFrom === null) return `${runCounts}. No value was found that always fails.`;
  if (limit === null) return `${runCounts}.`;
  const width = formatShare(Number(Math.abs(neverHeldFrom / limit - 1).toPrecision(2)));
  const subject = neverHeldFrom === next ? "The limit lies" : "Runs both pass and fail";
  const [low, high] = [limit, neverHeldFrom].map((value) => formatAxisValue(unit, value));
  return `${runCounts}. ${subject} in the ${width} between ${low} and ${high}.`;
}

function describeBottleneck({ ranOut }: Curve): string | undefined {
  if (!ranOut) return undefined;
  const { resource, proven, evidence: [first, ...others] } = ranOut;
  if (!resource) {
    return "Unknown. Most failed runs at the limit did not exhaust the heap, packet size, " +
      "network or request queue.";
  }
  return [`${proven ? "The" : "Probably the"} ${resource}: ${first}`, ...others].join(" Also: ");
}

function describeProduction(report: CapacityReport, curve: VariantCurve): string | undefined {
  if (report.production === null) return undefined;
  const { headroom, coversProduction, limitedBy } = curve;
  const label = formatAxisValue(report.unit, report.production);
  if (coversProduction === null) {
    const { production, from, to, unit } = report;
    const runs = curve.runs.filter(({ value }) => (to - from) * (value - production) <= 0);
    const [failed, saturated] = ["failed", "host"].map((expected) =>
      runs.find(({ outcome }) => outcome === expected)
    );
    return [
      failed && `A run at ${formatAxisValue(unit, failed.value)} failed.`,
      saturated &&
      `A run at ${formatAxisValue(unit, saturated.value)} failed while the host was saturated.`,
      `The result for ${label} is inconclusive.`,
    ].filter(Boolean).join(" ");
  }
  if (headroom === null) return `${label} is beyond the limit.`;
  // Rounded down, so that it never overstates the measured headroom.
  const ratio = Math.floor(headroom * 100 + 1e-9) / 100;
  if (ratio === 1) return `${label} passes, and no harder value is known to.`;
  const qualifier = limitedBy === "registry" ? "" : "at least ";
  return coversProduction
    ? `${label} passes, with headroom for ${qualifier}${ratio} times that load.`
    : `${label} is beyond the limit, which is ${ratio} times that load.`;
}

/** `verb` precedes the label of an outcome other than passed or failed. */
function describePointResult(point: CurvePoint, verb = ""): string {
  const { runs, standing = "void" } = point;
  if (standing !== "held" && standing !== "failed") return verb + OUTCOME_LABELS[standing];
  return `${OUTCOME_LABELS[standing]} in ${point[standing]} of ${formatCountWithNoun(runs, "run")}`;
}

/** Creates a header and one row per value. The columns from the third on are metrics. */
export function createPointRows({ unit }: CapacityReport, { points }: Curve): string[][] {
  const columns = COLUMNS.filter(([key]) => points.some(({ figures }) => key in figures));
  return [
    ["value", "gates", ...columns.map(([, title]) => title)],
    ...points.map((point) => [
      formatAxisValue(unit, point.value),
      describePointResult(point),
      ...columns.map(([key, , format]) => {
        const value = point.figures[key];
        return typeof value === "number" ? format(value) : "-";
      }),
    ]),
  ];
}

export function listCaveats({ curves, machine: { cores } }: CapacityReport): string[] {
  return [
    curves.some(({ sharedCores }) => sharedCores) &&
    `Servers and generator shared this machine's ${formatCountWithNoun(cores, "core")} with each ` +
      "other and with any other process, so a CPU-bound limit does not apply to dedicated servers.",
    curves.some(({ sharedCores }) => !sharedCores) &&
    "An existing cluster is not reset between runs, and its heap, CPU and logs cannot be read.",
    "Nothing is extrapolated: every metric is a median of the runs at that value. Values between " +
    "those that passed were not run, and are assumed to pass.",
  ].filter((caveat) => caveat !== false);
}
