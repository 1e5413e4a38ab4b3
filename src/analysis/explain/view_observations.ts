import type { Observation, ViewObservation } from "../explanation.ts";
import type { CallBatch } from "../metrics/calls.ts";
import { roundToThousandths } from "../health/host_load.ts";
import { isUpFor } from "../tracking/differences.ts";
import type {
  Difference,
  SampleContext,
  Service,
  StepSet,
  Subscription,
} from "../tracking/model.ts";
import type { Sample } from "../tracking/sample.ts";
import { ClientSet } from "./findings.ts";
import type { StepTimeline } from "./step_timeline.ts";

const SLOW_THRESHOLD_MS = 1000;
const MAX_SLOW_OBSERVATIONS = 3;

type LatencyMeasure = "discovery" | "removal" | "update" | "bootstrap" | "config";

/** The clients, start time, maximum duration and steps of some samples. */
class SampleSummary {
  maxMs = 0;
  #from = Infinity;
  readonly #providers = new ClientSet();
  readonly #consumers = new ClientSet();
  /** Sets are interned, so there are few. */
  readonly #stepSets = new Set<StepSet>();
  #lastSteps?: StepSet;
  #longestSteps: StepSet = [];
  #allDead = true;

  constructor(readonly code: ViewObservation["code"]) {}

  add({ subscription, provider, steps, from, to }: SampleContext): void {
    if (provider) this.#providers.add(provider.id, provider.group);
    this.#consumers.add(subscription.consumer, subscription.group);
    if (steps !== this.#lastSteps) this.#stepSets.add(this.#lastSteps = steps);
    this.#from = Math.min(this.#from, from);
    if (provider?.up) this.#allDead = false;
    if (to - from > this.maxMs) this.#longestSteps = steps;
    this.maxMs = Math.max(this.maxMs, to - from);
  }

  /** Empty if no sample was added. */
  toObservations(timeline: StepTimeline, weight: Observation["weight"] = "problem"): Observation[] {
    if (this.#consumers.size === 0) return [];
    const stepSets = [...this.#stepSets];
    const steps = [...new Set(stepSets.flat())].sort((a, b) => a - b);
    const stepRelation = stepSets.some(({ length }) => length === 0) ? "partial" : "attributed";
    const { code } = this;
    const longestSteps = [...this.#longestSteps];
    const namesLongest = (code === "dropout" || code === "resurrection") &&
      longestSteps.length > 0 && longestSteps.length < steps.length;
    return [{
      code,
      weight,
      providers: this.#providers.toCount(),
      consumers: this.#consumers.toCount(),
      maxMs: roundToThousandths(this.maxMs),
      ...namesLongest && { longestSteps },
      ...(code === "ghost-at-end" || code === "resurrection") && { allDead: this.#allDead },
      ...timeline.createContext(this.#from, steps, stepRelation),
    }];
  }
}

class FailedCalls {
  count = 0;
  #from = Infinity;
  #to = -Infinity;
  readonly #consumers = new ClientSet();
  /** The step of the oldest difference that can have made the first call fail. */
  #firstStep?: number;
  /** The latest step of each difference that can have made a call fail. */
  readonly #steps = new Set<number | undefined>();
  #allDead = true;
  /** The last view that was inspected. A view is constant while `callsMade` is. */
  #inspected?: { subscription: Subscription; callsMade: number };

  constructor(readonly code: "calls-no-endpoint" | "calls-dead-endpoint") {}

  add({ subscription, firstAt, intervalMs, count }: CallBatch): void {
    this.count += count;
    const { callsMade } = subscription;
    if (this.#inspected?.subscription !== subscription || this.#inspected.callsMade !== callsMade) {
      this.#inspected = { subscription, callsMade };
      const step = this.#inspectView(subscription);
      if (firstAt < this.#from) this.#firstStep = step;
    }
    this.#from = Math.min(this.#from, firstAt);
    this.#to = Math.max(this.#to, firstAt + (count - 1) * intervalMs);
    this.#consumers.add(subscription.consumer, subscription.group);
  }

  toObservation(timeline: StepTimeline): Observation {
    const { code, count } = this;
    const steps = [this.#firstStep, ...this.#steps];
    return {
      ...code === "calls-no-endpoint" ? { code } : { code, allDead: this.#allDead },
      weight: "problem",
      count,
      consumers: this.#consumers.toCount(),
      ...timeline.createRangeContext(this.#from, this.#to, count, steps),
    };
  }

  /** Records the open differences that can fail a call this way. Returns the oldest one's step. */
  #inspectView({ service, slot, unreachable }: Subscription): number | undefined {
    const kind = this.code === "calls-no-endpoint" ? "missing" : "ghost";
    let oldest: Difference | undefined;
    // `CallModel` has just refreshed `divergent`, which has every provider with a difference.
    for (const { provider: { id, differences } } of service.common.divergent) {
      const difference = differences[slot];
      if (difference?.kind !== kind) continue;
      this.#steps.add(difference.steps.at(-1));
      if (unreachable?.has(id)) this.#allDead = false;
      if (!oldest || difference.since < oldest.since) oldest = difference;
    }
    if (!oldest) this.#steps.add(undefined);
    return oldest?.steps.at(-1);
  }
}

/** Summarizes stale views, high latencies and failed calls. */
export class ViewObserver {
  readonly #dropouts = new SampleSummary("dropout");
  readonly #resurrections = new SampleSummary("resurrection");
  readonly #undeliveredValues = new SampleSummary("config-undelivered");
  readonly #slow = new Map<StepSet, Map<LatencyMeasure, SampleSummary>>();
  readonly #callsWithoutEndpoint = new FailedCalls("calls-no-endpoint");
  readonly #callsToDeadEndpoint = new FailedCalls("calls-dead-endpoint");
  #openAtEnd: SampleSummary[] = [];

  constructor(readonly timeline: StepTimeline) {}

  addSample(sample: Sample): void {
    const { wait, outcome, steps, from, to } = sample;
    if (!wait || wait === "staleness") return;
    if (wait === "dropout") return this.#dropouts.add(sample);
    if (wait === "resurrection") return this.#resurrections.add(sample);
    if (outcome === "never") return void (wait === "config" && this.#undeliveredValues.add(sample));
    if (to - from <= SLOW_THRESHOLD_MS) return;
    let byMeasure = this.#slow.get(steps);
    if (!byMeasure) this.#slow.set(steps, byMeasure = new Map());
    let summary = byMeasure.get(wait);
    if (!summary) byMeasure.set(wait, summary = new SampleSummary(`slow-${wait}`));
    summary.add(sample);
  }

  addCalls(batch: CallBatch): void {
    if (!batch.failed) return;
    (batch.empty ? this.#callsWithoutEndpoint : this.#callsToDeadEndpoint).add(batch);
  }

  /** Summarizes the differences that are open at `endAt`, before the tracker closes them. */
  addOpenDifferences(services: Iterable<Service>, endAt: number): void {
    const [lost, undiscovered, empty, ghost, missing, outdated] = this.#openAtEnd = ([
      ...["provider-lost", "provider-undiscovered", "view-empty"],
      ...["ghost-at-end", "missing-at-end", "outdated-at-end"],
    ] as const).map((code) => new SampleSummary(code));
    for (const { providers, subscriptions } of services) {
      for (const provider of providers) {
        const isListed = provider.listed.some((entry) => entry > 0);
        const absent = isListed ? missing : provider.wasListed ? lost : undiscovered;
        for (const subscription of subscriptions) {
          const difference = provider.differences[subscription.slot];
          if (!difference?.measured) continue;
          const { kind, steps, since: from } = difference;
          const context = { subscription, provider, steps, from, to: endAt };
          (kind === "missing" ? absent : kind === "ghost" ? ghost : outdated).add(context);
          const hasNoLiveEntry = subscription.listedCount === subscription.ghostCount;
          if (hasNoLiveEntry && isUpFor(subscription, provider)) empty.add(context);
        }
      }
    }
  }

  /** Ordered by severity. A high latency is a problem if its measure is in `failedMeasures`. */
  listProblems(failedMeasures: string[]): Observation[] {
    const toObservations = (summary: SampleSummary) => summary.toObservations(this.timeline);
    return [
      ...this.#openAtEnd.flatMap(toObservations),
      ...this.listSlow("problem", failedMeasures),
      ...[this.#undeliveredValues, this.#dropouts, this.#resurrections].flatMap(toObservations),
      ...[this.#callsWithoutEndpoint, this.#callsToDeadEndpoint].filter(({ count }) => count > 0)
        .sort((a, b) => b.count - a.count).map((calls) => calls.toObservation(this.timeline)),
    ];
  }

  listSlow(weight: Observation["weight"], failedMeasures: string[]): Observation[] {
    return [...this.#slow.values()].flatMap((byMeasure) => [...byMeasure])
      .filter(([measure]) => failedMeasures.includes(measure) === (weight === "problem"))
      .sort(([, a], [, b]) => b.maxMs - a.maxMs).slice(0, MAX_SLOW_OBSERVATIONS)
      .flatMap(([, summary]) => summary.toObservations(this.timeline, weight));
  }
}
