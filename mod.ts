/// <reference types="@types/node" />
/** Rollcall as a library. See docs/guides/library.md. */

export { type RunOptions, runScenarios as run } from "./src/library/run.ts";
export {
  evaluateDirectory as judge,
  type EvaluateOptions as JudgeOptions,
} from "./src/library/evaluate.ts";
export { type CompareOptions, compareRuns as compare } from "./src/library/compare.ts";
export { InputError, RunError } from "./src/common/errors.ts";

export type { GateInput, ScenarioInput } from "./src/library/scenario_input.ts";
export type {
  Change,
  Comparison,
  RepeatSummary as Spread,
  Result,
  RunResult,
} from "./src/report/batch.ts";
export type { GateResult, Report, Verdict } from "./src/analysis/report.ts";
export type { Progress } from "./src/run/progress.ts";
