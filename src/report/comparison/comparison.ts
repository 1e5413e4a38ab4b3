import { formatGateLabel } from "../../analysis/gates/format.ts";
import type { Report } from "../../analysis/report.ts";
import { InputError } from "../../common/errors.ts";
import type { Batch, Comparison } from "../batch.ts";
import {
  type EvaluatedRun,
  filterValidReports,
  groupGatesByLabel,
  type RunGroup,
  summarizeGroups,
} from "../batch_builder.ts";
import { extractGate } from "../command_line.ts";
import { evaluateOutcome, summarizeRunFailure } from "../outcome.ts";
import { readRun } from "../read_run.ts";
import { comparePair } from "./pairing.ts";
import { listRunDifferences } from "./run_settings.ts";

/**
 * Returns the reports of the valid `runs`, extended by the gates that only the `baseline` of the
 * same scenario has, so that removing or relaxing a gate cannot hide a regression.
 */
async function addRemovedGates(baseline: Report[], runs: EvaluatedRun[], signal?: AbortSignal) {
  const reports: Report[] = [];
  const invalidReasons = new Set<string>();
  for (const { directory, report } of runs) {
    const labels = new Set(report.gates.map(formatGateLabel));
    const sameScenario = baseline.filter(({ scenario }) => scenario === report.scenario);
    const addedGates = [...groupGatesByLabel(sameScenario)]
      .filter(([label, [gate]]) => !gate.implicit && !labels.has(label))
      .map(([, [gate]]) => extractGate(gate));
    let extended = report;
    try {
      if (addedGates.length > 0) {
        extended = (await readRun(directory, { addedGates, signal })).report;
      }
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      invalidReasons.add(error.message);
    }
    if (extended.verdict === "invalid") invalidReasons.add(extended.reasons[0]);
    reports.push(extended.verdict === "invalid" ? report : extended);
  }
  const prefix = "a gate of the baseline cannot be evaluated.";
  return { reports, invalidReasons: [...invalidReasons].map((reason) => `${prefix} ${reason}`) };
}

/** One of the directories that are compared. */
export interface ComparisonSide {
  /** Unique among the sides. */
  label: string;
  groups: RunGroup[];
  missingRunReasons: string[];
}

const UNKNOWN_NOISE_WARNING = "With one run per side, the noise is unknown. Use --repeat 3.";

/** Compares each of `sides` with the first, as a batch to be saved in `rootDirectory`. */
export async function compareSides(
  sides: ComparisonSide[],
  tolerance: number,
  rootDirectory: string,
  signal?: AbortSignal,
): Promise<Omit<Batch, "command">> {
  const [baseline, ...candidates] = sides;
  const getQualifiedTitle = ({ label }: ComparisonSide, { title }: RunGroup) =>
    label === title ? title : `${label}: ${title}`;
  const groups = sides.flatMap((side) =>
    side.groups.map((group) => ({ ...group, title: getQualifiedTitle(side, group) }))
  );
  const { runs, spreads } = summarizeGroups(groups, rootDirectory);
  const invalidReasons = [
    ...sides.flatMap(({ label, missingRunReasons }) =>
      missingRunReasons.map((reason) => `${label}: ${reason}`)
    ),
    ...runs.filter(({ report }) => report.verdict === "invalid").flatMap(summarizeRunFailure),
  ];
  const comparison: Comparison = { tolerance, pairings: [], regressions: [], warnings: [] };
  const { pairings, regressions, warnings } = comparison;

  for (const side of candidates) {
    const pairs = matchGroups(baseline.groups, side.groups);
    if (pairs.length === 0) {
      invalidReasons.push(`${side.label}: no scenario or variant has a match in the baseline.`);
    }
    const isUnmatched = (group: RunGroup) => !pairs.flat().includes(group);
    for (const group of baseline.groups.filter(isUnmatched)) {
      invalidReasons.push(`${getQualifiedTitle(baseline, group)} has no match in ${side.label}.`);
    }
    for (const group of side.groups.filter(isUnmatched)) {
      const unmatched = `${getQualifiedTitle(side, group)} has no match in ${baseline.label}`;
      const failure = group.runs.map(({ report }) => evaluateOutcome(report))
        .find(({ verdict }) => verdict === "fail");
      if (failure) {
        regressions.push(`${unmatched}, and fails. ${failure.reasons[0].split("\n")[0]}`);
      } else warnings.push(`${unmatched}, and is not compared.`);
    }
    for (const [from, to] of pairs) {
      const [before, after] = [from, to].map(({ runs }) =>
        filterValidReports(runs.map((run) => run.report))
      );
      if (before.length === 0 || after.length === 0) continue;
      const candidate = getQualifiedTitle(side, to);
      const addPrefix = (messages: string[]) => messages.map((text) => `${candidate}: ${text}`);
      const validRuns = to.runs.filter(({ report }) => after.includes(report));
      const extended = await addRemovedGates(before, validRuns, signal);
      const { changes, ...pair } = comparePair(before, extended.reports, tolerance);
      pairings.push({ baseline: getQualifiedTitle(baseline, from), candidate, changes });
      regressions.push(...addPrefix(pair.regressions));
      invalidReasons.push(...addPrefix([...pair.invalidReasons, ...extended.invalidReasons]));
      warnings.push(...addPrefix([...await listRunDifferences(from, to), ...pair.warnings]));
      if (before.length + after.length === 2 && !warnings.includes(UNKNOWN_NOISE_WARNING)) {
        warnings.push(UNKNOWN_NOISE_WARNING);
      }
    }
  }
  const title = `${candidates.map(({ label }) => label).join(", ")} against ${baseline.label}`;
  const verdict = invalidReasons.length > 0 ? "invalid" : regressions.length > 0 ? "fail" : "pass";
  const reasons = [...invalidReasons, ...regressions];
  return { title, verdict, reasons, runs, spreads, comparison };
}

/** Matches by title. If each side has only one scenario, or one group, its name may differ. */
function matchGroups(baseline: RunGroup[], candidate: RunGroup[]): RunGroup[][] {
  if (baseline.length === 1 && candidate.length === 1) return [[baseline[0], candidate[0]]];
  const getFirstReport = ({ runs }: RunGroup) => runs[0].report;
  const isSingleScenario = [baseline, candidate].every((groups) =>
    new Set(groups.map((group) => getFirstReport(group).scenario)).size === 1
  );
  const getMatchKey = (group: RunGroup) =>
    group.title.slice(isSingleScenario ? getFirstReport(group).scenario.length : 0);
  return candidate.flatMap((to) =>
    baseline.filter((from) => getMatchKey(from) === getMatchKey(to)).map((from) => [from, to])
  );
}
