import { toMicroseconds } from "../../common/time.ts";
import { getMeasureIndex, type TimedMeasure } from "../../model/check.ts";
import {
  type ChangeCause,
  type Difference,
  type DifferenceKind,
  NO_STEPS,
  type Observer,
  type Outcome,
  type Provider,
  type SampleContext,
  type Subscription,
  type WaitStart,
} from "./model.ts";

/**
 * An interval that counts as a wait, as staleness or, most often, as both. There is one for every
 * delivery, so the object is reused: a consumer that keeps a sample must copy it.
 */
export class Sample implements SampleContext {
  subscription!: Observer;
  provider?: Provider;
  steps = NO_STEPS;
  from = 0;
  to = 0;
  microseconds = 0;
  outcome: Outcome = "closed";
  wait?: TimedMeasure;
  /** In `TIMED_MEASURES`. */
  waitIndex = 0;
  /** Set if it counts as staleness. `openedBy` and `closedBy` are valid only then. */
  kind?: DifferenceKind;
  openedBy?: ChangeCause;
  closedBy?: ChangeCause;

  fill(
    wait: TimedMeasure | undefined,
    subscription: Observer,
    provider: Provider | undefined,
    { since, steps }: WaitStart,
    to: number,
    outcome: Outcome,
  ): this {
    this.subscription = subscription;
    this.provider = provider;
    this.steps = steps;
    this.from = since;
    this.to = to;
    this.microseconds = toMicroseconds(to - since);
    this.outcome = outcome;
    this.wait = wait;
    if (wait) this.waitIndex = getMeasureIndex(wait);
    this.kind = undefined;
    return this;
  }
}

export type DifferenceSample =
  & Sample
  & Required<Pick<Sample, "provider" | "kind" | "openedBy" | "closedBy">>
  & { subscription: Subscription };

export function isDifferenceSample(sample: Sample): sample is DifferenceSample {
  return sample.kind !== undefined;
}

/** Keeps the `Sample` in V8's young generation, where storing a reference needs no write barrier. */
const MAX_SAMPLE_USES = 1024;

/** Fills one reused `Sample` and passes it to `onSample`. */
export class SampleEmitter {
  #sample = new Sample();
  #useCount = 0;

  constructor(readonly onSample?: (sample: Sample) => void) {}

  getSample(): Sample {
    if (++this.#useCount < MAX_SAMPLE_USES) return this.#sample;
    this.#useCount = 0;
    return this.#sample = new Sample();
  }

  emitWait(...fields: Parameters<Sample["fill"]>): void {
    this.onSample?.(this.getSample().fill(...fields));
  }

  /** Removes the `superseded` waits for `revision` and older ones, and emits them as censored. */
  emitSuperseded(
    measure: "update" | "config",
    observer: Observer,
    provider: Provider | undefined,
    { superseded }: Pick<Difference, "superseded">,
    to: number,
    revision: number,
  ): void {
    while (superseded?.length && superseded[0].revision <= revision) {
      this.emitWait(measure, observer, provider, superseded[0], to, "cancelled");
      superseded.shift();
    }
  }
}
