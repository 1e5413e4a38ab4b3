import { MemoizingMap } from "../../common/collections.ts";
import { roundTimestamp } from "../../common/time.ts";
import type { DifferenceTrace } from "../explanation.ts";
import type { StepSet } from "../tracking/model.ts";
import type { DifferenceSample } from "../tracking/sample.ts";
import type { ClientEventLog } from "./client_event_log.ts";
import type { StepTimeline } from "./step_timeline.ts";
import { formatTraceEvents, type TraceInput } from "./trace_format.ts";

const MAX_TRACES = 10;

/** Differences with the same steps, kind, opening cause, outcome and provider group. */
interface DifferenceClass extends Pick<DifferenceSample, "kind" | "openedBy" | "outcome"> {
  longestMs: number;
  worst: TraceInput;
  /** The provider's group at the time: its address may be reused by another group. */
  group?: string;
  count: number;
}

/** Keeps the longest difference of each `DifferenceClass`. */
export class TraceRecorder {
  readonly #byStep = new MemoizingMap<StepSet, DifferenceClass[]>(() => []);

  constructor(readonly clientEvents: ClientEventLog, readonly steps: StepTimeline) {}

  addSample(sample: DifferenceSample): void {
    const classes = this.#byStep.get(sample.steps);
    const { group } = sample.provider;
    const { kind, openedBy, outcome } = sample;
    const longestMs = sample.to - sample.from;
    for (const other of classes) {
      const isSameClass = other.openedBy === openedBy && other.group === group &&
        other.kind === kind && other.outcome === outcome;
      if (!isSameClass) continue;
      other.count++;
      if (longestMs <= other.longestMs) return;
      return void Object.assign(other, { longestMs, worst: this.#captureInput(sample) });
    }
    const worst = this.#captureInput(sample);
    classes.push({ kind, openedBy, outcome, group, longestMs, worst, count: 1 });
  }

  get worst(): DifferenceTrace[] {
    return [...this.#byStep.map.values()].flat()
      .filter(({ longestMs, outcome }) => longestMs > 0 || outcome === "never")
      .map((differenceClass) => this.#createTrace(differenceClass))
      .sort((a, b) => Number(b.never) - Number(a.never) || b.lengthMs - a.lengthMs)
      .slice(0, MAX_TRACES);
  }

  #captureInput(sample: DifferenceSample): TraceInput {
    const [providerEvents, consumerEvents] = [sample.provider.id, sample.subscription.consumer]
      .map((id) => this.clientEvents.getClient(id)?.events ?? []);
    return { sample: { ...sample }, providerEvents, consumerEvents };
  }

  #createTrace({ worst, group, count, longestMs }: DifferenceClass): DifferenceTrace {
    const { kind, provider, subscription, from, outcome, steps } = worst.sample;
    return {
      kind,
      service: subscription.service.name,
      provider: { id: provider.id, group },
      consumer: { id: subscription.consumer, group: subscription.group },
      from: this.steps.toTimelineTime(from),
      lengthMs: roundTimestamp(longestMs),
      never: outcome === "never",
      steps,
      alike: count - 1,
      events: formatTraceEvents(worst, this.steps),
    };
  }
}
