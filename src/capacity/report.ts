import type { Verdict } from "../analysis/report.ts";
import { describeOrigin } from "../run/header.ts";
import type { Axis } from "./axis.ts";
import { findBottleneck } from "./bottleneck.ts";
import { filterTrialsByVariant } from "./checkpoint.ts";
import {
  findBounds,
  groupResultsByValue,
  type SearchPoint,
  type SearchStrategy,
  selectNextValueIndex,
  type TrialOutcome,
} from "./search.ts";
import type { SearchPlan } from "./search_plan.ts";
import type { Trial, TrialMetrics } from "./trial.ts";

const LIMITED_BY = {
  held: "range",
  failed: "registry",
  generator: "generator",
  host: "host",
  void: "void",
  halted: "halted",
} as const;

export interface CurvePoint extends Omit<SearchPoint, "valueIndex"> {
  value: number;
  /** Medians of the runs that passed or failed. Other runs measure the generator or the host. */
  figures: Partial<TrialMetrics>;
}

/** The result for one variant. Every value in it was run. */
export type Curve = ReturnType<typeof computeCurve>;

export function computeCurve(axis: Axis, strategy: SearchStrategy, trials: Trial[]) {
  const { values, production } = axis;
  const points = groupResultsByValue(trials);
  const { floor, ceiling, aboveHighest } = findBounds(points);
  const getValue = (point?: SearchPoint) => point ? values[point.valueIndex] : null;
  const haltedTrial = trials.find(({ outcome }) => outcome === "halted");
  const limitedBy: (typeof LIMITED_BY)[TrialOutcome] | "unfinished" = haltedTrial
    ? "halted"
    : selectNextValueIndex(strategy, trials) !== undefined
    ? "unfinished"
    : LIMITED_BY[ceiling?.standing ?? "held"];
  const ceilingTrials = trials.filter(({ valueIndex, outcome }) =>
    valueIndex === ceiling?.valueIndex && outcome === ceiling.standing
  );
  const lightestTrial = floor && trials.find(({ outcome }) => outcome === "held");
  const isRegistryLimit = limitedBy === "registry";
  const limit = getValue(floor);
  const direction = Math.sign(values[1] - values[0]);
  const loadRatio = limit && production ? (limit / production) ** direction : null;
  const isCovered = loadRatio !== null && loadRatio >= 1;
  // A retry that passes does not prove that saturation caused the failure.
  const isDisputed = isCovered &&
    trials.some(({ valueIndex, outcome }) =>
      outcome === "host" && direction * (values[valueIndex] - (production ?? 0)) <= 0
    );
  const headroom = isDisputed ? null : loadRatio;
  const isConclusive = (isCovered || isRegistryLimit) && limitedBy !== "unfinished" && !isDisputed;
  const coversProduction = production && isConclusive ? isCovered : null;
  // A lower bound is conclusive only if it reaches the production value.
  const isSufficientBound = (limitedBy === "generator" || limitedBy === "host") && coversProduction;
  let verdict: Verdict = isSufficientBound ? "pass" : "invalid";
  if ((isRegistryLimit || limitedBy === "range") && !isDisputed) {
    verdict = limit === null || coversProduction === false ? "fail" : "pass";
  }
  return {
    verdict,
    /** What ended the search. Unless it is `registry`, the limit is only a lower bound. */
    limitedBy,
    /** The hardest value that passed, as did all easier ones. Null if the easiest did not. */
    limit,
    /** The next value that was tried. */
    next: getValue(ceiling),
    /** If `limitedBy` is `registry`: the value from which no run passed, if there is one. */
    neverHeldFrom: isRegistryLimit && aboveHighest?.failed ? getValue(aboveHighest) : null,
    /** Why `next` did not pass. */
    reasons: (haltedTrial ?? ceilingTrials.at(0))?.reasons ?? [],
    // Set for a control that failed at `next`: whether every such run failed as expected.
    ...ceilingTrials.some(({ failedAsExpected }) => failedAsExpected !== undefined) &&
      { failedAsExpected: ceilingTrials.every(({ failedAsExpected }) => failedAsExpected) },
    /** The bottleneck. */
    ranOut: isRegistryLimit ? findBottleneck(ceilingTrials, lightestTrial) : null,
    /** Whether the gates pass at `production`. Null if that is unset, or the search cannot tell. */
    coversProduction,
    /** The ratio of the load at the limit to the load in production. */
    headroom,
    points: points.map(({ valueIndex, ...point }): CurvePoint => ({
      value: values[valueIndex],
      ...point,
      figures: computeMedianMetrics(trials.filter((trial) => trial.valueIndex === valueIndex)),
    })),
  };
}

/** Uses the higher of two middle values, so that each median is a measured value. */
function computeMedianMetrics(trials: Trial[]): Partial<TrialMetrics> {
  const entries = trials.filter(({ outcome }) => outcome === "held" || outcome === "failed")
    .flatMap(({ figures }) => Object.entries(figures ?? {}))
    .filter((entry): entry is [string, number] => entry[1] !== null);
  return Object.fromEntries([...Map.groupBy(entries, ([key]) => key)].map(([key, samples]) => [
    key,
    samples.map(([, value]) => value).sort((a, b) => a - b)[Math.floor(samples.length / 2)],
  ]));
}

export interface VariantCurve extends Curve {
  variant?: string;
  /** `fail` marks a control, which need not reach `production` if it fails as expected. */
  expect: "pass" | "fail";
  registry: string;
  /** Servers and generator ran on one machine. */
  sharedCores: boolean;
  /** In execution order. */
  runs: (Omit<Trial, "valueIndex" | "variant"> & { value: number })[];
}

/** `capacity.json`. Its `unit` is that of the varied setting. */
export type CapacityReport = ReturnType<typeof createCapacityReport>;

export function createCapacityReport(searchPlan: SearchPlan, trials: Trial[]) {
  const { name, settings: { vary, precision, repeat }, axis, strategy, variants } = searchPlan;
  const curves = variants.map(({ variant, expect, easiest }): VariantCurve => {
    const variantTrials = filterTrialsByVariant(trials, { variant });
    const { type: registry, connect } = easiest.scenario.registry;
    const curve = computeCurve(axis, strategy, variantTrials);
    const runs = variantTrials
      .map(({ valueIndex, variant: _, ...run }) => ({ value: axis.values[valueIndex], ...run }));
    return { variant, expect, registry, sharedCores: !connect, ...curve, runs };
  });
  const hasFailure = curves.some(({ verdict, expect, failedAsExpected }) =>
    verdict === "fail" && (expect === "pass" || failedAsExpected === false)
  );
  const isInvalid = curves.some(({ verdict }) => verdict === "invalid");
  const verdict: Verdict = isInvalid ? "invalid" : hasFailure ? "fail" : "pass";
  const { scenario } = variants[0].easiest;
  return {
    format: 1,
    scenario: name,
    seed: scenario.seed,
    verdict,
    vary,
    unit: axis.unit,
    from: axis.values[0],
    to: axis.values[axis.values.length - 1],
    production: axis.production ?? null,
    precision,
    repeat,
    machine: describeOrigin(scenario, new Date()).machine,
    curves,
  };
}
