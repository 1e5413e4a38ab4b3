import type { Report } from "../../analysis/report.ts";
import { formatCount } from "../../common/format.ts";
import type { Change } from "../batch.ts";
import { groupGatesByLabel } from "../batch_builder.ts";
import {
  computeRange,
  formatRange,
  formatValue,
  LATENCY_MEASURES,
  listNonZeroMetrics,
  type Metric,
  toNumbers,
} from "../metrics.ts";
import { evaluateOutcome } from "../outcome.ts";
import { classifyIncrease, isNewlyFailing } from "./noise.ts";

/** Compares `metric` between `sides`: the baseline's repeats, then the candidate's. */
function compareMetric(metric: Metric, sides: Report[][], tolerance: number): Change {
  const { name, unit, getValue } = metric;
  const [before, after] = sides.map((reports) => reports.map(getValue));
  const ranges = { name, unit, baseline: computeRange(before), candidate: computeRange(after) };
  const [from, to] = [before, after].map(toNumbers);
  if (from.length === 0 || to.length === 0) {
    return { ...ranges, outcome: "same", text: "measured on one side only" };
  }
  const [wasNonZero, isNonZero] = [from, to].map((values) => values.map((value) => value > 0));
  if (metric.mustBeZero && isNewlyFailing(wasNonZero, isNonZero)) {
    const runsText = `, in ${isNonZero.filter(Boolean).length} of ${to.length} runs`;
    const text = (wasNonZero.includes(true) ? "more often" : "was 0") +
      (to.length > 1 ? runsText : "");
    return { ...ranges, outcome: "regression", text };
  }

  // From the baseline only: a candidate with more errors must not raise its own noise floor.
  const floors = sides[0].filter((report) => getValue(report) !== null).map(metric.getNoiseFloor);
  const floor = Math.max(...floors) / Math.sqrt(Math.min(from.length, to.length));
  const text = formatRelativeChange(ranges);
  const increase = classifyIncrease(from, to, { tolerance, floor });
  if (increase === "significant") return { ...ranges, outcome: "regression", text };
  if (increase === "within-noise") {
    return { ...ranges, outcome: "unsure", text: `${text}, which noise could explain` };
  }
  if (increase === "below-floor") {
    const floorText = formatValue(floor, unit);
    return { ...ranges, outcome: "same", text: `${text}, below the noise floor of ${floorText}` };
  }
  const isImprovement = classifyIncrease(to, from, { tolerance, floor }) === "significant";
  return { ...ranges, outcome: isImprovement ? "improvement" : "same", text };
}

function formatRelativeChange({ baseline, candidate, unit }: Omit<Change, "outcome" | "text">) {
  const [from, to] = toNumbers([baseline.median, candidate.median]);
  if (from === to) return "no change";
  if (to === Infinity) return "no longer converges";
  if (from === Infinity) return "now converges";
  if (from === 0) return `+${formatValue(to, unit)}`;
  const percent = Math.abs(to / from - 1) * 100;
  return percent < 0.5 ? "under 1%" : `${to > from ? "+" : "-"}${formatCount(percent)}%`;
}

/**
 * Compares the valid repeats of a scenario or variant with those of the baseline. The messages omit
 * the candidate's title. `invalidReasons` says why the two sides cannot be compared.
 */
export function comparePair(baseline: Report[], candidate: Report[], tolerance: number) {
  const changes = listNonZeroMetrics([...baseline, ...candidate])
    .map((metric) => compareMetric(metric, [baseline, candidate], tolerance));
  const describeChanges = (expected: Change["outcome"]) =>
    changes.filter(({ outcome }) => outcome === expected).map(describeChange);
  const gates = compareGates(baseline, candidate);
  const [before, after] = [baseline, candidate].map(getSampledMeasureNames);
  const unmeasured = before.difference(after);
  // An idle run still has calls, and would beat any baseline on them.
  const requiredMeasures = before.size > 1 ? before.difference(new Set(["calls"])) : before;
  const isComparable = !requiredMeasures.isDisjointFrom(after);
  return {
    changes,
    regressions: [...gates.regressions, ...describeChanges("regression")],
    warnings: [...gates.warnings, ...describeChanges("unsure")],
    invalidReasons: !isComparable
      ? ["it measured nothing that the baseline measured."]
      : unmeasured.size > 0
      ? [`only the baseline measured ${[...unmeasured].join(", ")}.`]
      : [],
  };
}

export function describeChange({ name, unit, baseline, candidate, text }: Change): string {
  const [from, to] = [baseline, candidate].map((range) => formatRange(range, unit));
  return `${name} went from ${from} in the baseline to ${to}: ${text}.`;
}

/** Lists the measures that have samples in `reports`. Censored samples do not count. */
function getSampledMeasureNames(reports: Report[]): Set<string> {
  return new Set(reports.flatMap(({ measures }) => [
    ...LATENCY_MEASURES.filter((measure) => measures[measure].count > 0),
    ...measures.lock ? ["lock"] : [],
    ...measures.calls.count > 0 ? ["calls"] : [],
  ]));
}

function compareGates(baseline: Report[], candidate: Report[]) {
  const [regressions, warnings]: string[][] = [[], []];
  const [before, after] = [baseline, candidate].map(groupGatesByLabel);
  const formatRatio = (failures: boolean[]) =>
    `${failures.filter(Boolean).length} of ${failures.length}`;
  for (const label of new Set([...before.keys(), ...after.keys()])) {
    const [from, to] = [before, after].map((gates) =>
      (gates.get(label) ?? []).map(({ verdict }) => verdict !== "pass")
    );
    const baselineText = from.length > 0
      ? `in ${formatRatio(from)} of the baseline`
      : "is not in the baseline";
    const failure = `the gate ${label} fails in ${formatRatio(to)} runs, and ${baselineText}.`;
    if ((after.get(label) ?? []).every(({ added }) => added)) {
      warnings.push(`the baseline's gate ${label} was removed.`);
    }
    if (isNewlyFailing(from, to)) regressions.push(failure);
    else if (to.includes(true) && candidate[0].expect !== "fail") warnings.push(failure);
  }
  const [wasMismatched, isMismatched] = [baseline, candidate].map((reports) =>
    reports.map((report) => evaluateOutcome(report).mismatches.some(({ gate }) => !gate?.added))
  );
  const ratio = formatRatio(isMismatched);
  const mismatch = `it is a control, and does not fail as expected in ${ratio} runs.`;
  if (isNewlyFailing(wasMismatched, isMismatched)) regressions.push(mismatch);
  else if (isMismatched.includes(true)) warnings.push(mismatch);
  return { regressions, warnings };
}
