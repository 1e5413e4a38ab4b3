import type { Explanation } from "../analysis/explanation.ts";
import type { Report, Verdict } from "../analysis/report.ts";
import type { Unit } from "../model/check.ts";

/** The value of a metric in its unit: `"never"` if it is infinite, and null without samples. */
export type MetricValue = number | "never" | null;

export interface RunResult {
  /** Unique within a batch: `storm / naive #2`. */
  title: string;
  /** The run directory, relative to that of the batch. */
  folder: string;
  /** `fail` marks a control. */
  expect: "pass" | "fail";
  /** The verdict combined with `expect`: `pass` for a control that failed as expected. */
  outcome: Verdict;
  report: Report;
}

export interface ExplainedRunResult extends RunResult {
  explanation: Explanation;
}

/** The distribution of one metric over the repeats that have a value for it. */
export interface MetricRange {
  min: MetricValue;
  median: MetricValue;
  max: MetricValue;
}

export interface MetricSummary extends MetricRange {
  /** As a gate names it: `discovery.p99`. */
  name: string;
  unit: Unit;
}

/** Its `name` is the gate's label, including its filters. */
export interface GateSummary extends MetricSummary {
  /** The number of valid repeats in which the gate passed. */
  held: number;
  holds: "always" | "sometimes" | "never";
}

/** Statistics over the valid repeats of one scenario or variant. */
export interface RepeatSummary {
  /** `storm / naive`. */
  title: string;
  runs: number;
  valid: number;
  gates: GateSummary[];
  figures: MetricSummary[];
}

/** One metric of a scenario or variant, compared with the baseline. */
export interface Change {
  name: string;
  unit: Unit;
  baseline: MetricRange;
  candidate: MetricRange;
  /** `unsure`: worse beyond the tolerance, but noise could explain it. Only `regression` fails. */
  outcome: "regression" | "unsure" | "same" | "improvement";
  /** For display: `+38%`, `+38%, which noise could explain`. */
  text: string;
}

/** A scenario or variant with its repeats, compared with its match in the baseline. */
export interface Pairing {
  baseline: string;
  candidate: string;
  changes: Change[];
}

export interface Comparison {
  /** The share by which a metric may increase. */
  tolerance: number;
  pairings: Pairing[];
  /** One message per metric or gate that regressed. */
  regressions: string[];
  /** Reasons why the runs may not be comparable. */
  warnings: string[];
}

/** The evaluated runs of one command. */
export interface Batch {
  title: string;
  /** The shell command that reproduces the batch. */
  command: string;
  /** Determines the exit code. A control that fails as expected leaves it `pass`. */
  verdict: Verdict;
  /** Why `verdict` is not `pass`, including any regressions. */
  reasons: string[];
  runs: ExplainedRunResult[];
  /** One per scenario or variant that was run more than once. */
  spreads: RepeatSummary[];
  /** Set only by `compare`. The baseline's runs come first in `runs`. */
  comparison?: Comparison;
}

/** The output of `--json`, the content of `batch.json`, and the library's return value. */
export interface Result extends Omit<Batch, "runs"> {
  format: number;
  /** The directory that contains the reports. */
  folder: string;
  runs: RunResult[];
}
