import type { HistoryRecord, StepHeader } from "../../history/records.ts";
import type { Explanation, Observation } from "../explanation.ts";
import type { ServerHealth } from "../health/server_health.ts";
import type { CallBatch } from "../metrics/calls.ts";
import type { Report } from "../report.ts";
import { isDifferenceSample, type Sample } from "../tracking/sample.ts";
import type { StepAttribution } from "../tracking/step_attribution.ts";
import type { ViewTracker } from "../tracking/tracker.ts";
import { Buckets } from "./buckets.ts";
import type { ClientEventLog } from "./client_event_log.ts";
import { HeatMapRecorder } from "./heat_map.ts";
import { listLockViolations, RegistryObserver } from "./run_observations.ts";
import { NO_HOST_SERIES, SeriesRecorder } from "./series.ts";
import { StepTimeline } from "./step_timeline.ts";
import { TraceRecorder } from "./traces.ts";
import { ViewObserver } from "./view_observations.ts";

/** For a run that ended in warm-up. */
export const NO_EXPLANATION: Explanation = {
  series: {
    bucketMs: 1000,
    at: [],
    providersUp: [],
    providersListed: [],
    wrong: { missing: [], ghost: [], outdated: [] },
    oldestMs: [],
    calls: [],
    failedCalls: [],
    lagMs: [],
    servers: {},
    host: NO_HOST_SERIES,
  },
  bands: [],
  curves: {},
  heat: { bucketMs: 1000, rows: [] },
  worst: [],
};

export interface ExplainerSources {
  tracker: ViewTracker;
  attribution: StepAttribution;
  clientEvents: ClientEventLog;
  health: ServerHealth;
}

/** Collects the series, heat map, traces and observations of a run, from `begin` on. */
export class Explainer {
  readonly steps: StepTimeline;
  readonly series: SeriesRecorder;
  readonly heat: HeatMapRecorder;
  readonly #traces: TraceRecorder;
  readonly #views: ViewObserver;
  readonly #registry: RegistryObserver;

  constructor(begin: number, steps: StepHeader[], readonly sources: ExplainerSources) {
    const { tracker, attribution, clientEvents } = sources;
    const buckets = new Buckets(begin);
    this.steps = new StepTimeline(steps, begin);
    this.series = new SeriesRecorder(buckets, tracker);
    this.heat = new HeatMapRecorder(buckets);
    this.#traces = new TraceRecorder(clientEvents, this.steps);
    this.#views = new ViewObserver(this.steps);
    this.#registry = new RegistryObserver(this.steps, clientEvents, attribution);
    for (const { subscriptions } of tracker.services) {
      for (const subscription of subscriptions) this.heat.assignRow(subscription);
    }
  }

  /** Call before the tracker gets `record`. `view` records may be omitted. */
  addRecord(record: HistoryRecord): void {
    this.steps.addRecord(record);
    this.series.addRecord(record);
    this.#registry.addRecord(record);
    if (record.type !== "end") return;
    this.#views.addOpenDifferences(this.sources.tracker.services, record.t);
  }

  addSample(sample: Sample): void {
    this.#views.addSample(sample);
    if (!isDifferenceSample(sample)) return;
    this.heat.addSample(sample);
    this.#traces.addSample(sample);
  }

  addCalls(batch: CallBatch): void {
    this.series.addCalls(batch);
    this.#views.addCalls(batch);
  }

  /** Ordered by severity. `failedMeasures` has the measure of each failed gate. */
  listObservations(measures: Report["measures"], failedMeasures: string[]): Observation[] {
    return [
      ...listLockViolations(measures, this.steps),
      ...this.#views.listProblems(failedMeasures),
      ...this.#registry.listNotes(this.sources.health.outages, measures),
      ...this.#views.listSlow("note", failedMeasures),
    ];
  }

  getExplanation(curves: Explanation["curves"]): Explanation {
    const heat = this.heat.heatMap;
    const oldestMs = this.heat.buckets.map((index) =>
      heat.rows.reduce((oldest, row) => Math.max(oldest, row.oldestMs[index]), 0)
    );
    const series = this.series.getSeries(oldestMs);
    return { series, bands: this.steps.bands, curves, heat, worst: this.#traces.worst };
  }
}
