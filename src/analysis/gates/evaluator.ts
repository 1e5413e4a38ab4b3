import { isDeepStrictEqual } from "node:util";
import type { CauseCode } from "../../common/causes.ts";
import { formatMs } from "../../common/format.ts";
import type { RecordOf, StepHeader } from "../../history/records.ts";
import {
  type Check,
  isCheckSatisfied,
  isUpperBound,
  parseCheck,
  type TimedMeasure,
} from "../../model/check.ts";
import {
  type Gate,
  getMetricName,
  isUnfiltered,
  listImplicitGates,
  type Rules,
  rulesSchema,
  toGate,
} from "../../model/rules.ts";
import type { RequestFailures } from "../health/generator.ts";
import type { ServerHealth } from "../health/server_health.ts";
import { LockMeasures } from "../locks/lock_measures.ts";
import { getErrorRateWindow } from "../metrics/calls.ts";
import type { Measures } from "../metrics/measures.ts";
import { isPassing, type Reading, selectWorstReading } from "../metrics/reading.ts";
import type { GateResult } from "../report.ts";
import type { SampleContext } from "../tracking/model.ts";
import { toTimelineWindow } from "../window.ts";
import type { CoverageQuery, GateCoverage, Risk } from "./coverage.ts";
import { GateFilter } from "./filter.ts";
import { NO_SAMPLES_NOTE } from "./format.ts";
import { GateSlices, type SliceKey } from "./gate_slices.ts";
import type { KnownNames } from "./known_names.ts";

/** The measures and metrics that a view can worsen without any change in the ground truth. */
const RISKS: Record<string, Risk> = {
  dropout: "live provider",
  missing: "live provider",
  resurrection: "dead provider",
  ghost: "dead provider",
  staleness: "any provider",
  convergence: "any provider",
  "calls.retried": "dead provider",
};

const NO_SAMPLE_REASONS: Record<string, string> = {
  discovery: "no watched provider came up",
  removal: "no watched provider went down",
  update: "no watched provider changed its metadata",
  bootstrap: "no subscription opened on a service with a provider",
  config: "no watched value was published",
  dropout: "no live provider was watched",
  missing: "no live provider was watched",
  resurrection: "no dead provider was watched",
  ghost: "no dead provider was watched",
  staleness: "no provider was watched",
  convergence: "no provider was watched after the last action",
  calls: "no such call was possible",
  servers: "no server reported the metric",
  sessions: "no client had a session",
  clients: "no real client ran",
};

/** The inputs of `GateEvaluator.evaluate` that are known only after the last record. */
export interface RunSummary {
  total: Measures;
  coverage: GateCoverage;
  health: ServerHealth;
  requestFailures: RequestFailures;
  names: KnownNames;
  calls: Rules["calls"];
  lastActionAt?: number;
  hasClients: boolean;
  /** The maximum clock offset between two shards. Undefined if the run had no shards. */
  uncertaintyMs?: number;
  end: RecordOf<"end">;
}

/** Collects the samples that match one gate's filter, and computes the gate's verdict. */
export class GateEvaluator {
  readonly check: Check;
  /** Set for a gate on a `lock` metric. */
  readonly locks?: LockMeasures;
  readonly filter: GateFilter;
  /** The timed measure, or `calls`, to route to it. Unset if the run's totals suffice. */
  readonly sampleSource?: string;
  /** Set if the verdict can depend on coverage. */
  readonly coverageQuery?: CoverageQuery;
  readonly slices: GateSlices;
  #hadPotentialSample = false;

  constructor(
    readonly gate: Gate,
    readonly origin: "written" | "edited" | "restored" | "added" | "implicit",
    readonly begin: number,
    readonly steps: StepHeader[],
  ) {
    this.check = parseCheck(gate.check);
    this.filter = new GateFilter(gate, begin, steps);
    this.slices = new GateSlices(gate.per);
    const { measure } = this.check;
    if (measure === "lock") this.locks = new LockMeasures(begin, this.filter);
    if (gate.per || !isUnfiltered(gate)) {
      const isStaleness = ["ghost", "missing", "convergence"].includes(measure);
      this.sampleSource = isStaleness ? "staleness" : measure;
    }
    const risk = RISKS[this.check.name] ?? RISKS[measure];
    if (risk && origin !== "implicit" && isUpperBound(this.check)) {
      this.coverageQuery = { risk, filter: this.filter, atEnd: measure === "convergence" };
    }
  }

  addPotentialSample(measure: TimedMeasure, context: SampleContext): void {
    this.#hadPotentialSample ||= measure === this.check.measure &&
      this.filter.hasObserver(context.subscription) && this.filter.covers(context, "opening");
  }

  evaluate(run: RunSummary): GateResult {
    const { check, gate, origin } = this;
    const isUpper = isUpperBound(check);
    const readings = this.#getReadings(run);
    const worst = selectWorstReading(check, readings);
    const passes = isPassing(check, worst);
    const window = toTimelineWindow(getErrorRateWindow(this.filter, run.lastActionAt), this.begin);
    const result: GateResult = {
      ...gate,
      value: worst.value === Infinity ? "never" : worst.value,
      verdict: passes ? "pass" : "fail",
      ...origin !== "written" && { [origin]: true },
      ...gate.per && (worst.sampled || !isUpper) &&
        { worst: this.#formatSliceLabel(worst.key, run) },
      ...worst.sampleCount !== undefined &&
        { sampleCount: worst.sampleCount, censoredCount: worst.censoredCount },
      ...check.name === "calls.failedShare" && { window },
    };
    const createInvalidResult = (code: CauseCode, note: string): GateResult => (
      { ...result, verdict: "invalid", code, note }
    );

    const nameProblem = run.names.findProblem(gate);
    if (nameProblem) return createInvalidResult("gate-unknown-name", nameProblem);
    if (check.measure === "sessions" && run.health.hasUnreportedSessions) {
      const note = "cannot be evaluated: some clients have no session, or do not report its loss";
      return createInvalidResult("gate-metric-unknown", note);
    }
    const isRunWideStaleness = check.name === "staleness.never" && isUnfiltered(gate) && isUpper;
    // Views that did not converge within `settle` count as one entry that stayed stale.
    const { settled, cause } = run.end;
    const unsettledValue = Math.max(1, worst.value ?? 0);
    if (settled === false && isRunWideStaleness && !isCheckSatisfied(check, unsettledValue)) {
      return { ...result, verdict: "fail", note: `did not converge${cause ? `: ${cause}` : ""}` };
    }
    const reason = isUpper && origin !== "implicit" && this.#findVacuousReason(readings, run);
    if (reason) {
      const scope = isUnfiltered(gate) ? "" : " in its scope";
      return createInvalidResult("gate-vacuous", `could not have failed: ${reason}${scope}`);
    }
    const uncertainty = this.#describeUncertainty(readings, run.uncertaintyMs);
    if (uncertainty) return createInvalidResult("gate-uncertain", uncertainty);
    // The evidence for run-wide staleness is the horizon for which all views stayed correct.
    if (worst.inconclusive && !isRunWideStaleness) {
      const subject = gate.per ? ` for ${result.worst}` : "";
      const note = `has no completed sample${subject}: every sample was censored by a step`;
      return createInvalidResult("gate-censored", note);
    }
    const firstViolation = !passes && this.locks?.formatFirstViolation(check);
    if (firstViolation) return { ...result, note: `first: ${firstViolation}` };
    if (worst.sampled && worst.value === null) return { ...result, note: "no completed sample" };
    const hasValue = worst.sampled || worst.value === 0 && isUpper;
    return hasValue ? result : { ...result, note: NO_SAMPLES_NOTE };
  }

  /** Returns a note if the shards' clock offsets could reverse the verdict. */
  #describeUncertainty(readings: Reading[], uncertaintyMs = 0): string | undefined {
    const { check } = this;
    if (uncertaintyMs === 0) return undefined;
    const getMargin = ({ summandCount = 0 }: Reading) =>
      check.unit === "ms" ? uncertaintyMs : summandCount * uncertaintyMs / 1000;
    const isClose = (reading: Reading) =>
      reading.sampled && reading.value !== null && getMargin(reading) > 0 &&
      Math.abs(reading.value - check.bound) <= getMargin(reading);
    const close = readings.find(isClose);
    // With `per`, a slice that fails beyond the margin decides the verdict.
    if (!close || readings.some((reading) => !isClose(reading) && !isPassing(check, reading))) {
      return undefined;
    }
    const marginMs = getMargin(close) * (check.unit === "ms" ? 1 : 1000);
    return `is inconclusive: its value is within the shards' clock uncertainty ` +
      `(${formatMs(marginMs)}) of its bound`;
  }

  #getReadings(run: RunSummary): (Reading & { key?: SliceKey })[] {
    const { check, gate, filter } = this;
    if (this.locks) return [this.locks.readMetric(check)];
    if (check.measure === "servers" || check.measure === "sessions") {
      return [run.health.readMetric(check.name, filter, gate.from !== undefined, run.hasClients)];
    }
    if (check.measure === "clients") {
      // Without `from`, failures during warm-up count too.
      const from = gate.from === undefined ? -Infinity : filter.from;
      return [run.requestFailures.readMetric({ from, to: filter.to })];
    }
    if (!this.sampleSource) return [run.total.readMetric(check, run.lastActionAt)];
    // A consumer or service without samples gets an empty slice, which fails a lower bound.
    if (gate.per === "consumer" || gate.per === "service") {
      for (const sub of run.coverage.listSubscriptions(filter)) this.slices.getSlice(sub[gate.per]);
    }
    const read = (slice: Measures) => slice.readMetric(check, run.lastActionAt);
    return this.slices.listSlices().map(([key, slice]) => ({ key, ...read(slice) }));
  }

  /** Returns the reason if this upper bound could not have failed. */
  #findVacuousReason(readings: Reading[], run: RunSummary): string | undefined {
    if (this.locks) return this.locks.findVacuousReason(this.check);
    if (this.check.unit === "share" && isCheckSatisfied(this.check, 1)) {
      return "no error rate is above 100%";
    }
    return this.#couldHaveFailed(readings, run) ? undefined : NO_SAMPLE_REASONS[this.check.measure];
  }

  #couldHaveFailed(readings: Reading[], run: RunSummary): boolean {
    const { name, measure } = this.check;
    if (name === "calls.retried" && run.calls.retries === 0) return false;
    const wasExposed = () =>
      this.coverageQuery !== undefined && run.coverage.isCovered(this.coverageQuery);
    if (measure === "convergence") return run.lastActionAt !== undefined && wasExposed();
    if (name === "calls.retried") return readings.some(({ value }) => value) || wasExposed();
    return this.#hadPotentialSample || readings.some(({ sampled }) => sampled) || wasExposed();
  }

  #formatSliceLabel(key: SliceKey, { coverage }: RunSummary): string {
    const { per } = this.gate;
    if (key === undefined) return `no ${per}`;
    if (per === "consumer" && Number(key) < 0) return `subscription ${-key}`;
    if (per === "step") return `step ${this.steps[Number(key)]?.name ?? key}`;
    const intervals = coverage.listSubscriptions(this.filter);
    const interval = intervals.find(({ consumer }) => consumer === key);
    return interval?.group ? `${per} ${key} of ${interval.group}` : `${per} ${key}`;
  }
}

/**
 * Creates an evaluator for each gate in the scenario file, each recorded gate that the file has
 * lost, each of `addedGates`, and each implicit gate that the scenario does not replace.
 */
export function createEvaluators(
  writtenGates: Rules["gates"],
  addedGates: Rules["gates"],
  begin: number,
  { steps = [], namespace, rules }: RecordOf<"run">,
): GateEvaluator[] {
  const written = writtenGates.map(toGate);
  const recorded = rulesSchema.safeParse(rules).data?.gates.map(toGate) ?? written;
  const edited = written.filter((gate) => !includesGate(recorded, gate));
  // An edited gate replaces the recorded gates on its metric.
  const editedMetrics = edited.map(getMetricName);
  const restored = recorded.filter((gate) =>
    !includesGate(written, gate) && !editedMetrics.includes(getMetricName(gate))
  );
  const implicit = listImplicitGates([...written, ...restored], namespace !== undefined);
  const createEvaluator = (gate: Gate, origin: GateEvaluator["origin"]) =>
    new GateEvaluator(gate, origin, begin, steps);
  return [
    ...written.map((gate) => createEvaluator(gate, edited.includes(gate) ? "edited" : "written")),
    ...restored.map((gate) => createEvaluator(gate, "restored")),
    ...addedGates.map((gate) => createEvaluator(toGate(gate), "added")),
    ...implicit.map((gate) => createEvaluator(gate, "implicit")),
  ];
}

function includesGate(gates: Gate[], gate: Gate): boolean {
  return gates.some((other) => isDeepStrictEqual(other, gate));
}
