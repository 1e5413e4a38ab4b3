import { formatGateLabel, formatGateResult } from "../analysis/gates/format.ts";
import type { GateResult, Report, Verdict } from "../analysis/report.ts";
import { getMetricName, isUnfiltered } from "../model/rules.ts";
import { findReferencedGates } from "../scenario/expectation.ts";
import type { Batch, RunResult } from "./batch.ts";

const VERDICTS_BY_SEVERITY: Verdict[] = ["pass", "fail", "invalid"];

const VERDICT_DESCRIPTIONS: Record<Verdict, string> = {
  pass: "all gates passed",
  fail: "a gate failed",
  invalid: "the run is inconclusive",
};

/** One way in which a valid control run differs from its `expect`. */
export interface ControlMismatch {
  code: "control-passed" | "gate-held" | "gate-missing" | "gate-unlisted" | "server-crashed";
  reason: string;
  gate?: GateResult;
}

/** A run's verdict combined with its `expect`. */
export interface Outcome {
  /** Determines the exit code: `pass` for a control that failed as expected. */
  verdict: Verdict;
  /** A clause that follows `verdict` in a headline. */
  description: string;
  /** The mismatches of a control, and otherwise the report's own reasons. */
  reasons: string[];
  mismatches: ControlMismatch[];
}

/** The only place that decides whether a control failed as expected. */
export function evaluateOutcome(report: Report): Outcome {
  const { verdict, reasons, expect } = report;
  if (expect !== "fail" || verdict === "invalid") {
    return { verdict, description: VERDICT_DESCRIPTIONS[verdict], reasons, mismatches: [] };
  }
  const mismatches = findControlMismatches(report);
  if (mismatches.length === 0) {
    // The expected failures make the run valid, but say nothing about a gate that must pass.
    const undecided = report.expectedFailures &&
      report.gates.find((gate) => gate.verdict === "invalid");
    if (undecided) {
      const reasons = [`The control's gate ${formatGateLabel(undecided)} ${undecided.note}.`];
      return { verdict: "invalid", description: VERDICT_DESCRIPTIONS.invalid, reasons, mismatches };
    }
    return { verdict: "pass", description: "the control failed as expected", reasons, mismatches };
  }
  const description = "the control did not fail as expected";
  return { verdict: "fail", description, reasons: mismatches.map((m) => m.reason), mismatches };
}

function findControlMismatches({ gates, causes, expectedFailures }: Report): ControlMismatch[] {
  const mismatches: ControlMismatch[] = [];
  // A gate from `report --gate` is not part of the control, so its failure is never the expected one.
  const ownGates = gates.filter(({ added }) => !added);
  const isFailed = ({ verdict }: GateResult) => verdict === "fail";
  if (!ownGates.some(isFailed)) {
    const reason = "It is a control and should fail, but none of its gates failed.";
    mismatches.push({ code: "control-passed", reason });
  }

  const listedGates = (expectedFailures ?? []).flatMap((reference) => {
    const matches = findReferencedGates(reference, ownGates);
    if (matches.length === 0) {
      const reason = `The control must fail "${reference}", but the run has no such gate.`;
      mismatches.push({ code: "gate-missing", reason });
    }
    return matches;
  });
  for (const gate of listedGates.filter((gate) => !isFailed(gate))) {
    const [label, result] = [formatGateLabel(gate), formatGateResult(gate)];
    const reason = `The control must fail ${label}, which passed: ${result}.`;
    mismatches.push({ code: "gate-held", reason, gate });
  }

  // A crash is accepted only with `expectedFailures`, if it lists a crash gate or the scenario has one.
  const acceptsCrash = expectedFailures &&
    ownGates.some((gate) =>
      getMetricName(gate) === "servers.deaths" && (!gate.implicit || listedGates.includes(gate))
    );
  for (const { code, reason } of acceptsCrash ? [] : causes) {
    if (code !== "server-crashed") continue;
    mismatches.push({ code, reason: `The control does not expect a server crash: ${reason}` });
  }

  const mayFail = (gate: GateResult) => {
    if (gate.added) return false;
    if (!expectedFailures) return getMetricName(gate) !== "servers.deaths";
    return listedGates.includes(gate) ||
      getMetricName(gate) === "staleness.never" && isUnfiltered(gate);
  };
  for (const gate of gates.filter((gate) => isFailed(gate) && !mayFail(gate))) {
    const [label, result] = [formatGateLabel(gate), formatGateResult(gate)];
    const reason = `The control does not expect ${label} to fail: ${result}.`;
    mismatches.push({ code: "gate-unlisted", reason, gate });
  }
  return mismatches;
}

export function getWorstVerdict(verdicts: Verdict[]): Verdict {
  return VERDICTS_BY_SEVERITY.findLast((verdict) => verdicts.includes(verdict)) ?? "invalid";
}

/** Formats the text that follows a control's own verdict in a table of runs. */
export function formatControlSuffix(report: Report): string {
  if (report.expect !== "fail" || report.verdict === "invalid") return "";
  if (report.verdict === "pass") return ", but should fail";
  return evaluateOutcome(report).verdict === "pass" ? " as expected" : ", but not as expected";
}

/** Returns the first line of the run's first reason, or nothing if it ended as expected. */
export function summarizeRunFailure({ title, report }: RunResult): string[] {
  const { verdict, reasons } = evaluateOutcome(report);
  return verdict === "pass" ? [] : [`${title}: ${reasons[0].split("\n")[0]}`];
}

export function describeBatchVerdict({ verdict, comparison }: Omit<Batch, "runs">): string {
  const descriptions = comparison
    ? ["no regression was found", "there is a regression", "the comparison is inconclusive"]
    : ["every run ended as expected", "a run did not end as expected", "a run is inconclusive"];
  return descriptions[VERDICTS_BY_SEVERITY.indexOf(verdict)];
}
