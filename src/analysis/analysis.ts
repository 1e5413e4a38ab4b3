import { FORMAT_VERSION, type HistoryRecord, type RecordOf } from "../history/records.ts";
import type { Rules } from "../model/rules.ts";
import { NO_EXPLANATION } from "./explain/explainer.ts";
import { createFindings } from "./explain/findings.ts";
import { listCrashes, observeValidity } from "./explain/run_observations.ts";
import type { Explanation } from "./explanation.ts";
import type { KnownNames } from "./gates/known_names.ts";
import { ShardClocks } from "./health/generator.ts";
import { MeasureSlices } from "./metrics/measures.ts";
import type { Report } from "./report.ts";
import { type Collectors, createCollectors, TimelineAnalysis } from "./timeline.ts";
import { StepAttribution } from "./tracking/step_attribution.ts";
import { ViewTracker } from "./tracking/tracker.ts";
import { RunValidity } from "./validity.ts";
import { computeVerdict } from "./verdict.ts";

/** Computes a `Report` from a history in one pass. It does no I/O. */
export class Analysis {
  readonly #validity = new RunValidity();
  readonly #clocks = new ShardClocks();
  readonly #collectors: Collectors;
  readonly #attribution: StepAttribution;
  readonly #tracker: ViewTracker;
  /** Each receives every record up to `end`, in this order. */
  readonly #consumers: { addRecord(record: HistoryRecord): void }[];
  /** Created by the `begin` record. */
  #timeline?: TimelineAnalysis;
  #end?: RecordOf<"end">;
  #latestRecordAt = 0;

  constructor(
    readonly header: RecordOf<"run">,
    readonly rules: Rules,
    readonly addedGates: Rules["gates"] = [],
  ) {
    this.#collectors = createCollectors(header);
    this.#attribution = new StepAttribution(header);
    const { references, clientEvents, ...others } = this.#collectors;
    this.#tracker = new ViewTracker({
      attribution: this.#attribution,
      onSample: (sample) => this.#timeline?.addSample(sample),
      onPotentialSample: (measure, context) => this.#timeline?.addPotentialSample(measure, context),
      onBeforeChange: (subscription, t) => this.#timeline?.calls.advance(subscription, t),
      onTouch: (touch) => others.coverage.addTouch(touch),
      onUnknownSubscription: (sub, t) => references.checkSubscription(t, "view", sub),
      onSubscribe: (subscription) => {
        clientEvents.addSubscription(subscription.consumer, subscription.group);
        this.#timeline?.explainer.heat.assignRow(subscription);
      },
      onUnsubscribe: (subscription) => {
        this.#timeline?.calls.close(subscription);
        clientEvents.removeSubscription(subscription.consumer);
      },
      onFirstListed: ({ id }, t) => clientEvents.addEvent(id, { t, type: "first-listed" }),
      onRetire: ({ id }) => clientEvents.retireProvider(id),
    });
    // The tracker's callbacks need `references` and `clientEvents` to have the record already.
    this.#consumers = [references, clientEvents, this.#tracker, ...Object.values(others)];
  }

  get knownNames(): KnownNames {
    return this.#collectors.names;
  }

  /** The hot path: one entry of a `view` record, which only the tracker consumes. */
  addDelivery(t: number, sub: number, id: number, revision: number): void {
    if (this.#end) return;
    this.#advance(t);
    this.#tracker.addDelivery(t, sub, id, revision);
  }

  addRecord(record: HistoryRecord): void {
    const { type } = record;
    // `clock`, `invalid` and `proof` records also count after `end`.
    if (type === "clock") this.#clocks.addRecord(record);
    if (type === "invalid" || type === "proof") this.#validity.addRecord(record);
    if (type === "begin" && this.#timeline || type === "end" && this.#end) {
      return this.#validity.addDuplicate(type);
    }
    if (this.#end) return;
    this.#advance(record.t);
    for (const consumer of this.#consumers) consumer.addRecord(record);
    if (type === "end") this.#end = record;
    if (type !== "begin") return;
    this.#attribution.begin = record.t;
    const sources = { ...this.#collectors, tracker: this.#tracker, attribution: this.#attribution };
    const { header, rules, addedGates } = this;
    this.#timeline = new TimelineAnalysis(record.t, header, rules, addedGates, sources);
    // Before the tracker, whose `end` closes the differences that the timeline reports as open.
    this.#consumers.unshift(this.#timeline);
  }

  finish(): Report {
    const end = this.#end ?? { t: this.#latestRecordAt, type: "end" };
    if (!this.#end) {
      this.#validity.addTruncation();
      this.addRecord(end);
    }
    const { header, rules: { maxLag } } = this;
    const { references, health, host, requestFailures } = this.#collectors;
    const [timeline, shards] = [this.#timeline, this.#clocks.metrics];
    const generator = this.#collectors.generator.metrics;
    const causes = this.#validity.listCauses(references.cause, timeline !== undefined);
    const slices = timeline?.slices ?? new MeasureSlices();
    const { total } = slices;
    const convergence = total.getConvergence(timeline?.lastActionAt);
    const lock = timeline?.locks.metrics;
    const measures: Report["measures"] = {
      ...total.viewMetrics,
      convergence: convergence === Infinity ? "never" : convergence,
      calls: { ...total.callMetrics, ...timeline && { window: timeline.errorRateWindow } },
      ...health.getMetrics(timeline?.window ?? { from: Infinity, to: Infinity }),
      ...lock && { lock },
    };
    const [hasClients, uncertaintyMs] = [Boolean(generator.peakClients), shards?.uncertaintyMs];
    const { proofs } = this.#validity;
    const results = {
      gates: timeline?.evaluateGates({ total, end, hasClients, uncertaintyMs }) ?? [],
      steps: (header.steps ?? []).map((step, index) => {
        const { text: proof = null, applied = null, evidence } = proofs.get(index) ?? {};
        const measures = slices.getStepMeasures(index).viewMetrics;
        const name = step.name === undefined ? {} : { name: step.name };
        return { do: step.do, at: step.at, ...name, proof, applied, evidence, measures };
      }),
      servers: { ...health.servers },
      generator,
      // If the timeline never began, the load during warm-up may be the cause.
      host: host.getMetrics(timeline?.window ?? { from: 0, to: Infinity }),
    };
    const { problems, notes } = observeValidity(causes, generator, maxLag);
    const observations = [
      ...problems,
      ...listCrashes(health.deaths, timeline?.explainer.steps),
      ...timeline?.listObservations(measures, results.gates) ?? [],
      ...notes,
    ];
    const { scenario, variant, seed, registry, expect, expectedFailures, namespace } = header;
    return {
      format: FORMAT_VERSION,
      ...{ scenario, variant, seed, registry, expect, expectedFailures, namespace },
      origin: header.origin,
      ...computeVerdict(results, causes, proofs.values(), health.deaths, maxLag),
      notes: header.notes ?? [],
      findings: createFindings(observations, timeline?.explainer.steps),
      failedRequests: requestFailures.all,
      durationMs: timeline ? Math.round(end.t - timeline.window.from) : null,
      horizonMs: header.horizonMs,
      measures,
      consumers: slices.metricsByGroup,
      ...results,
      ...shards && { shards },
    };
  }

  /** Call after `finish`. */
  getExplanation(): Explanation {
    return this.#timeline?.getExplanation() ?? NO_EXPLANATION;
  }

  #advance(t: number): void {
    this.#latestRecordAt = t;
    this.#timeline?.explainer.series.advance(t);
  }
}
