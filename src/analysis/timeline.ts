import type { HistoryRecord, RecordOf } from "../history/records.ts";
import type { TimedMeasure } from "../model/check.ts";
import type { Rules } from "../model/rules.ts";
import { ClientEventLog } from "./explain/client_event_log.ts";
import { Explainer, type ExplainerSources } from "./explain/explainer.ts";
import type { Explanation, Observation } from "./explanation.ts";
import { GateCoverage } from "./gates/coverage.ts";
import { createEvaluators, type GateEvaluator, type RunSummary } from "./gates/evaluator.ts";
import { KnownNames } from "./gates/known_names.ts";
import { SampleRouter } from "./gates/sample_router.ts";
import { GateSaturation } from "./gates/saturation.ts";
import { GeneratorLoad, RequestFailures } from "./health/generator.ts";
import { HostLoad } from "./health/host_load.ts";
import { ServerHealth } from "./health/server_health.ts";
import { LockMeasures } from "./locks/lock_measures.ts";
import { CallModel, getErrorRateWindow } from "./metrics/calls.ts";
import { MeasureSlices } from "./metrics/measures.ts";
import type { GateResult, Report } from "./report.ts";
import type { SampleContext } from "./tracking/model.ts";
import type { Sample } from "./tracking/sample.ts";
import { ReferenceCheck } from "./validity.ts";
import { toTimelineWindow, type Window } from "./window.ts";

/** The records from which `convergence` and the error rate's window are timed. */
const ACTION_TYPES = new Set<HistoryRecord["type"]>([
  ...["up", "down", "update", "subscribe", "unsubscribe"] as const,
  ...["unreachable", "reachable", "publish", "act"] as const,
]);

/** The record consumers that also read the warm-up, and so exist before the timeline. */
export function createCollectors(header: RecordOf<"run">) {
  return {
    references: new ReferenceCheck(),
    clientEvents: new ClientEventLog(),
    names: new KnownNames(header),
    coverage: new GateCoverage(header.horizonMs),
    health: new ServerHealth(header.sessionsUntold),
    generator: new GeneratorLoad(),
    host: new HostLoad(),
    requestFailures: new RequestFailures(header.hasRealClients),
  };
}

export type Collectors = ReturnType<typeof createCollectors>;

/** The part of the analysis that starts at `begin`: samples, calls, locks, gates and series. */
export class TimelineAnalysis {
  readonly window: Window;
  readonly slices = new MeasureSlices();
  readonly explainer: Explainer;
  readonly calls: CallModel;
  readonly locks: LockMeasures;
  lastActionAt?: number;
  readonly #gates: GateEvaluator[];
  readonly #router: SampleRouter;
  readonly #saturation: GateSaturation;

  constructor(
    begin: number,
    header: RecordOf<"run">,
    readonly rules: Rules,
    addedGates: Rules["gates"],
    readonly sources: Collectors & ExplainerSources,
  ) {
    this.window = { from: begin, to: Infinity };
    const gates = this.#gates = createEvaluators(rules.gates, addedGates, begin, header);
    const selectFilters = (predicate: (evaluator: GateEvaluator) => boolean) =>
      gates.filter(predicate).map(({ filter }) => filter);
    sources.health.setWindows([
      this.window,
      ...selectFilters(({ check }) => check.measure === "servers" || check.measure === "sessions"),
    ]);
    sources.coverage.setQueries(
      gates.flatMap(({ coverageQuery }) => coverageQuery ?? []),
      selectFilters(({ gate }) => gate.per === "consumer" || gate.per === "service"),
    );
    this.explainer = new Explainer(begin, header.steps ?? [], sources);
    this.#router = new SampleRouter(this.slices, gates);
    this.#saturation = new GateSaturation(gates, sources.host, sources.health);
    this.locks = new LockMeasures(begin, this.window);
    this.calls = new CallModel(rules.calls, header.seed, begin, (batch) => {
      this.#router.getRoute(batch.subscription).addCalls(batch);
      this.explainer.addCalls(batch);
    });
  }

  /** In timeline time. */
  get errorRateWindow(): Window {
    return toTimelineWindow(getErrorRateWindow(this.window, this.lastActionAt), this.window.from);
  }

  addRecord(record: HistoryRecord): void {
    this.explainer.addRecord(record);
    if (ACTION_TYPES.has(record.type)) this.lastActionAt = record.t;
    if (record.type === "end") this.#projectCalls(record.t);
    if ("lock" in record || record.type === "end") {
      this.locks.addRecord(record);
      for (const gate of this.#gates) gate.locks?.addRecord(record);
    }
  }

  addSample(sample: Sample): void {
    this.#router.getRoute(sample.subscription).addSample(sample);
    this.explainer.addSample(sample);
    this.#saturation.addSample(sample);
  }

  addPotentialSample(measure: TimedMeasure, context: SampleContext): void {
    for (const gate of this.#gates) gate.addPotentialSample(measure, context);
  }

  evaluateGates(totals: Omit<RunSummary, keyof Collectors | "calls">): GateResult[] {
    const { sources, rules: { calls }, lastActionAt } = this;
    const run = { ...sources, ...totals, calls, lastActionAt };
    return this.#gates.map((gate) =>
      this.#saturation.annotateResult(gate, gate.evaluate(run), run)
    );
  }

  /** `results` comes from `evaluateGates`. */
  listObservations(measures: Report["measures"], results: GateResult[]): Observation[] {
    const failed = this.#gates.filter((_, index) => results[index].verdict === "fail");
    return this.explainer.listObservations(measures, failed.map(({ check }) => check.measure));
  }

  getExplanation(): Explanation {
    return this.explainer.getExplanation({ ...this.slices.total.curves, ...this.locks.curves });
  }

  /** Extends or trims the calls of each open subscription to every error rate's window. */
  #projectCalls(endAt: number): void {
    for (const { subscriptions } of this.sources.tracker.services) {
      for (const subscription of subscriptions) {
        this.calls.advance(subscription, endAt);
        const tail = this.calls.createTail(subscription);
        this.#router.getRoute(subscription).addCallTail(tail, this.window, this.lastActionAt);
      }
    }
  }
}
