import type { Cause, CauseCode } from "../common/causes.ts";
import type { Origin, StepEvidence } from "../history/records.ts";
import type { Gate } from "../model/rules.ts";
import type { Finding } from "./explanation.ts";
import type { FailedRequests, GeneratorMetrics, ShardMetrics } from "./health/generator.ts";
import type { HostMetrics, HostSaturation } from "./health/host_load.ts";
import type { HealthMetrics, ServerSummary } from "./health/server_health.ts";
import type { LockMetrics } from "./locks/lock_measures.ts";
import type { CallMetrics, ViewMetrics } from "./metrics/measures.ts";
import type { Window } from "./window.ts";

export type Verdict = "pass" | "fail" | "invalid";

export interface GateResult extends Gate {
  value: number | "never" | null;
  verdict: Verdict;
  /** Every run has this gate. */
  implicit?: true;
  /** The gate was added when the run was evaluated again. */
  added?: true;
  /** The run directory's scenario file has the gate, and the history does not. */
  edited?: true;
  /** The history has the gate, and the run directory's scenario file does not. */
  restored?: true;
  /** With `per`: the consumer, service or step that has `value`. */
  worst?: string;
  /** For a metric that is computed from samples. With `per`, it counts those of `worst`. */
  sampleCount?: number;
  /** The part of `sampleCount` that a step ended before the view was correct. */
  censoredCount?: number;
  /** For `calls.failedShare`: the window of its denominator, in timeline time. */
  window?: Window;
  /** Set if `verdict` is `invalid`. */
  code?: CauseCode;
  /** Set on a duration gate that failed while the host was saturated. */
  hostSaturation?: HostSaturation;
  note?: string;
}

export interface StepResult {
  do: string;
  at: number;
  name?: string;
  /** Both are null if the run ended before the step's proof was recorded. */
  proof: string | null;
  applied: boolean | null;
  /** The numbers behind `proof`, if the history has them. */
  evidence?: StepEvidence;
  /** Computed from the differences that are attributed to the step. */
  measures: ViewMetrics;
}

/** `report.json`. Times are in milliseconds, unless a key says otherwise. */
export interface Report {
  format: number;
  scenario: string;
  variant?: string;
  seed: number;
  registry?: string;
  /** `fail` marks a control. */
  expect?: "pass" | "fail";
  /** If a control lists them: the gates that must fail, each by its `name` or `check`. */
  expectedFailures?: string[];
  /** Only on an existing cluster. */
  namespace?: string;
  origin?: Origin;
  verdict: Verdict;
  reasons: string[];
  /** The entries of `reasons`, in the same order, each with its code. */
  causes: Cause[];
  notes: string[];
  /** Ordered by severity. */
  findings: Finding[];
  /** Only real clients have these. */
  failedRequests: FailedRequests[];
  /** From `begin` to `end`; null if the timeline never began. */
  durationMs: number | null;
  horizonMs?: number;
  measures: ViewMetrics & HealthMetrics & {
    convergence: number | "never" | null;
    /** `window` holds the calls that are the denominator of `failedShare`, in timeline time. */
    calls: CallMetrics & { window?: Window };
    /** Set if a contender requested a lock. */
    lock?: LockMetrics;
  };
  /** The view and call metrics by consumer group. */
  consumers: Record<string, ViewMetrics & { calls: CallMetrics }>;
  gates: GateResult[];
  steps: StepResult[];
  servers: Record<string, ServerSummary>;
  generator: GeneratorMetrics;
  /** Covers the timeline, or the whole run if it ended in warm-up. */
  host: HostMetrics;
  /** Set for a sharded run. */
  shards?: ShardMetrics;
}
