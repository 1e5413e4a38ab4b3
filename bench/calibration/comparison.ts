import type { Report } from "../../src/analysis/report.ts";
import { formatMs } from "../../src/common/format.ts";
import { computeMedian, formatSpread } from "../metrics.ts";
import { GATES, getConsumerGroup, type Side, SIDES } from "./scenario.ts";
import type { Pair } from "./trials.ts";

/** The maximum relative difference between a preset's `removal.p50` and its real client's. */
export const TOLERANCE = 0.2;

const PERCENT = new Intl.NumberFormat("en", { style: "percent", signDisplay: "exceptZero" });

export interface Comparison {
  verdicts: string[];
  removals: string[];
  gap: string;
  agrees: boolean;
}

const INVALID: Comparison = {
  verdicts: ["invalid", "invalid"],
  removals: ["", ""],
  gap: "",
  agrees: false,
};

function getOutcome(report: Report, pair: Pair, side: Side) {
  const gates = report.gates.filter(({ consumers }) =>
    [consumers].flat().includes(getConsumerGroup(pair, side))
  );
  const findGate = (check: string) => gates.find((gate) => gate.check === check);
  const faults = Object.entries(GATES)
    .filter(([, check]) => findGate(check)?.verdict === "fail").map(([fault]) => fault);
  const removal = findGate(GATES.slow)!.value;
  return {
    verdict: faults.length > 0 ? `fail: ${faults.join(", ")}` : "pass",
    // Without a sample, no crashed provider was ever listed.
    removalMs: removal === "never" ? Infinity : removal ?? NaN,
  };
}

function formatRemoval(ms: number): string {
  if (Number.isNaN(ms)) return "none listed";
  return ms === Infinity ? "never" : formatMs(ms);
}

/** The sides agree if they fail the same gates in every round, with similar removal latency. */
export function compareSides(rounds: Report[], pair: Pair): Comparison {
  if (rounds.some(({ verdict }) => verdict === "invalid")) return INVALID;
  const outcomes = SIDES.map((side) => rounds.map((report) => getOutcome(report, pair, side)));
  const verdicts = outcomes.map((side) => side.map(({ verdict }) => verdict));
  const removals = outcomes.map((side) => side.map(({ removalMs }) => removalMs));
  const [presetMs, realMs] = removals.map(computeMedian);
  const gap = Object.is(presetMs, realMs) ? 0 : presetMs / realMs - 1;
  const hasTimings = Number.isFinite(presetMs) && Number.isFinite(realMs);
  return {
    verdicts: verdicts.map((side) => [...new Set(side)].join(" or ")),
    removals: removals.map((side) => formatSpread(side, formatRemoval)),
    gap: hasTimings ? PERCENT.format(gap) : "",
    agrees: verdicts[0].every((verdict, round) => verdict === verdicts[1][round]) &&
      Math.abs(gap) <= TOLERANCE,
  };
}
