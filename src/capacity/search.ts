/**
 * The result of one run; `held` means that it passed. Three outcomes are inconclusive about the
 * registry: `generator` (the harness or its machine hit a limit), `host` (it failed under CPU
 * saturation) and `void` (such as a step that was not applied). `halted` forbids further load.
 */
export type TrialOutcome = "held" | "failed" | "generator" | "host" | "void" | "halted";

export interface TrialResult {
  valueIndex: number;
  outcome: TrialOutcome;
}

export interface SearchStrategy {
  /** The value indexes of the ramp-up, in ascending order, from 0 to the last. */
  probeIndexes: number[];
  /** The number of runs on each side of the limit. */
  repeat: number;
}

/** One inconclusive run may be chance, so its value is tried again. */
const MAX_ATTEMPTS = 2;

/** All runs of one value. `standing` is their combined outcome, unset while a retry is due. */
export interface SearchPoint {
  valueIndex: number;
  runs: number;
  held: number;
  failed: number;
  standing?: TrialOutcome;
}

export function groupResultsByValue(results: TrialResult[]): SearchPoint[] {
  return [...Map.groupBy(results, ({ valueIndex }) => valueIndex)].sort(([a], [b]) => a - b)
    .map(([valueIndex, runs]) => ({
      valueIndex,
      runs: runs.length,
      held: countOutcomes(runs, "held"),
      failed: countOutcomes(runs, "failed"),
      standing: aggregateOutcomes(runs),
    }));
}

function countOutcomes(runs: TrialResult[], ...outcomes: TrialOutcome[]): number {
  return runs.filter(({ outcome }) => outcomes.includes(outcome)).length;
}

/** One failed run fails the value: a load that fails intermittently is not safe to plan on. */
function aggregateOutcomes(runs: TrialResult[]): TrialOutcome | undefined {
  const hasOutcome = (outcome: TrialOutcome) => countOutcomes(runs, outcome) > 0;
  if (hasOutcome("halted")) return "halted";
  if (hasOutcome("failed")) return "failed";
  const inconclusiveCount = countOutcomes(runs, "generator", "host", "void");
  if (hasOutcome("held") && countOutcomes(runs, "held") >= inconclusiveCount) return "held";
  if (inconclusiveCount < MAX_ATTEMPTS) return undefined;
  return (["host", "generator"] as const).find(hasOutcome) ?? "void";
}

/** Brackets the limit. From `ceiling` to `highestPassed`, only some runs pass. */
export function findBounds(points: SearchPoint[]) {
  // The easiest value that did not always pass.
  const ceiling = points.find(({ standing }) => standing !== "held");
  // The hardest value that passed, as did every easier one.
  const floor = points.findLast(({ valueIndex }) => valueIndex < (ceiling?.valueIndex ?? Infinity));
  const highestPassed = points.findLast(({ held }) => held > 0);
  const aboveHighest = points.find((point) => point.valueIndex > (highestPassed?.valueIndex ?? -1));
  return { floor, ceiling, highestPassed, aboveHighest };
}

/** Returns undefined if the search is finished. The order of `results` does not matter. */
export function selectNextValueIndex(
  { probeIndexes, repeat }: SearchStrategy,
  results: TrialResult[],
): number | undefined {
  const points = groupResultsByValue(results);
  if (points.some(({ standing }) => standing === "halted")) return undefined;
  const { floor, ceiling, highestPassed, aboveHighest } = findBounds(points);

  const bisect = (low?: SearchPoint, high?: SearchPoint) => {
    const lowIndex = low?.valueIndex ?? -1;
    if (!high) return probeIndexes.find((valueIndex) => valueIndex > lowIndex);
    if (!high.standing) return high.valueIndex;
    const middleIndex = Math.floor((lowIndex + high.valueIndex) / 2);
    return middleIndex > lowIndex ? middleIndex : undefined;
  };
  const selectRepeat = (point?: SearchPoint) => {
    if (point?.standing !== "held" && point?.standing !== "failed") return undefined;
    // The second condition bounds the attempts if runs keep being inconclusive.
    const needsRepeat = point.held + point.failed < repeat && point.runs < MAX_ATTEMPTS * repeat;
    return needsRepeat ? point.valueIndex : undefined;
  };

  return bisect(floor, ceiling) ?? selectRepeat(floor) ?? selectRepeat(ceiling) ??
    (ceiling?.standing === "failed"
      ? bisect(highestPassed, aboveHighest) ?? selectRepeat(aboveHighest)
      : undefined);
}

/** Assumes a sharp limit in the middle of the remaining interval. */
export function estimateRemainingRuns(strategy: SearchStrategy, results: TrialResult[]): number {
  const { floor, ceiling } = findBounds(groupResultsByValue(results));
  const highIndex = ceiling?.valueIndex ?? Math.max(...strategy.probeIndexes);
  const limit = ((floor?.valueIndex ?? -1) + highIndex) / 2;
  const simulatedResults = [...results];
  while (true) {
    const valueIndex = selectNextValueIndex(strategy, simulatedResults);
    if (valueIndex === undefined) return simulatedResults.length - results.length;
    simulatedResults.push({ valueIndex, outcome: valueIndex <= limit ? "held" : "failed" });
  }
}
