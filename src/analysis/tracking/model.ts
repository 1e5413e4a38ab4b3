import type { TimedMeasure } from "../../model/check.ts";
import type { CommonView } from "./common_view.ts";
import type { IdSet } from "./id_collections.ts";

/** A service, or the key of a config value. */
export interface ObservedService {
  readonly name: string;
  /** A dense index that `SampleRouter` assigns, after `begin`. */
  sliceIndex: number;
}

/** The providers and the open subscriptions of one service. */
export interface Service extends ObservedService {
  /** Its rank among the services, by first appearance in the history. */
  readonly index: number;
  /** Sorted by `order`, without the retired ones. */
  readonly providers: Provider[];
  /** In the order in which they opened. */
  readonly subscriptions: Subscription[];
  readonly common: CommonView<Provider>;
  upCount: number;
  /** Summed over all views. */
  listedCount: number;
  /** Whether any provider has ever had weight 0. */
  hasZeroWeight: boolean;
  findProvider(id: number): Provider | undefined;
  /** Adds an unknown `id` as a provider that is down. */
  getProvider(id: number): Provider;
  /** Only a provider with an open difference has a `differences` array of its own. */
  allocateDifferences(provider: Provider): void;
  releaseDifferences(provider: Provider): void;
  removeSubscription(subscription: Subscription): void;
}

export interface Provider {
  id: number;
  /** Its rank among the addresses of its service, by first appearance in the history. */
  order: number;
  /** In `Service.providers`. */
  index: number;
  service: Service;
  group?: string;
  up: boolean;
  /** While it is down: the end of its drain. */
  servesUntil: number;
  revision: number;
  /** At `revision`. */
  weight: number;
  /** By revision. The entry at `revision` is not valid. Unset until `revision` changes. */
  otherWeights?: number[];
  /** Some view has listed it since it last came up. */
  wasListed: boolean;
  /** Both by subscription slot. Stored per provider, since its deliveries arrive together. */
  listed: number[];
  differences: (Difference | undefined)[];
  /** The number of open `differences`. */
  differenceCount: number;
  /** A view may diverge without a difference: it cannot reach the provider, or is ahead of it. */
  irregular: boolean;
}

/** In `Provider.listed`; a positive entry is the listed revision plus one. */
export const NOT_LISTED = 0;
/** Not listed, because the view removed it since it last came up. */
export const REMOVED = -1;

/** The initial value of `sliceIndex`, `routeIndex` and `heatRowIndex`. */
export const UNASSIGNED = -1;

/** The state of `CallModel` for one subscription. */
interface CallerState {
  /** NaN until the first `CallModel.advance`. */
  firstCallAt: number;
  /** A signed 32-bit integer, which V8 stores inline. */
  firstTurn: number;
  callsMade: number;
  /** The calls after these all succeeded on the first attempt, and are reported in one batch. */
  callsReported: number;
}

export interface Subscription extends CallerState {
  /** The `sub` of its records. */
  id: number;
  /** `-id` if the `subscribe` record has no `consumer`. */
  consumer: number;
  group?: string;
  service: Service;
  openedAt: number;
  /** The step that opened it. */
  steps: StepSet;
  /** Unique among the open subscriptions of its service. */
  slot: number;
  serial: number;
  /** The `order` of each retired provider that this view had not removed. */
  neverRemoved?: IdSet;
  listedCount: number;
  ghostCount: number;
  unreachable?: Set<number>;
  /** The differences from its start that are still open. */
  pendingBootstrapCount: number;
  measured: boolean;
  /** Lookups that `SampleRouter` and `HeatMapRecorder` cache here, after `begin`. */
  routeIndex: number;
  heatRowIndex: number;
}

export type DifferenceKind = "missing" | "ghost" | "outdated";

/**
 * What opened or closed a difference: the change that a measure times, any other change of the view,
 * a change of reachability, or the end of the subscription or the run.
 */
export type ChangeCause = TimedMeasure | "view" | "reach" | "unsubscribe" | "end";

export interface WaitStart {
  since: number;
  /** The steps that it is attributed to. */
  steps: StepSet;
}

/** A wait that a newer revision has censored. It lasts until the view has `revision` or a later one. */
export interface SupersededWait extends WaitStart {
  revision: number;
}

/** Immutable except for `superseded`, since views share the object. */
export interface Difference extends WaitStart {
  kind: DifferenceKind;
  openedBy: ChangeCause;
  /** The wait that it is a sample of, besides staleness. */
  wait?: TimedMeasure;
  /** Set if the wait began later than the difference did. */
  waitStart?: WaitStart;
  /** Oldest first. A difference that has any belongs to one view. */
  superseded?: SupersededWait[];
  /** It opened between `begin` and `end`. */
  measured: boolean;
}

/**
 * How a sample ended. A `cancelled` one is censored: a step ended it before the view was correct. A
 * `trivial` one is the bootstrap of a subscription that had no provider to find.
 */
export type Outcome = "closed" | "cancelled" | "never" | "trivial";

/** A subscription, or the watcher of a config value. */
export type Observer = Pick<Subscription, "consumer" | "group" | "routeIndex"> & {
  service: ObservedService;
};

/** The fields of a sample that a gate's filter selects by. */
export interface SampleContext {
  subscription: Observer;
  provider?: Provider;
  steps: StepSet;
  from: number;
  to: number;
}

/** Step indexes in ascending order. Equal sets from one `StepSets` are the same array. */
export type StepSet = readonly number[];

export const NO_STEPS: StepSet = [];

/** Interns sets of steps, so that samples can be grouped by the identity of their set. */
export class StepSets {
  readonly #singletons = new Map<number, StepSet>();
  readonly #byKey = new Map<string, StepSet>();

  getSingleton(step: number | undefined): StepSet {
    if (step === undefined) return NO_STEPS;
    return this.#singletons.get(step) ?? this.#singletons.getOrInsert(step, [step]);
  }

  /** `steps` may be unordered, and may hold duplicates. */
  getSet(steps: number[]): StepSet {
    if (steps.every((step) => step === steps[0])) return this.getSingleton(steps.at(0));
    const sorted = [...new Set(steps)].sort((a, b) => a - b);
    return this.#byKey.getOrInsert(sorted.join(), sorted);
  }
}
