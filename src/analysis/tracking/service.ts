import type { RecordOf } from "../../history/records.ts";
import { CommonView } from "./common_view.ts";
import type { IdMap } from "./id_collections.ts";
import {
  NOT_LISTED,
  type Provider,
  type Service,
  type StepSet,
  type Subscription,
  UNASSIGNED,
} from "./model.ts";
import type { RetiredProviders } from "./retired_providers.ts";

/** No provider is retired from a service with fewer than this. */
const MIN_SWEEP_SIZE = 8;
/** A shorter `differences` array is cheaper to allocate than to reuse, given V8's write barrier. */
const MIN_POOLED_LENGTH = 64;

/** The state that all services of a tracker share. */
export interface SharedState {
  /** Every service's providers, except those in its `#providersWithSharedId`. */
  providers: IdMap<Provider>;
  /** Unset if no sample is needed, in which case a retired provider is deleted. */
  retired?: RetiredProviders;
  /** The number of subscriptions opened so far, which is the next one's `serial`. */
  subscriptionCount: number;
}

/** Stores the views of one service by provider, in one slot for each subscription. */
export class ServiceState implements Service {
  listedCount = 0;
  hasZeroWeight = false;
  sliceIndex = UNASSIGNED;
  readonly common = new CommonView<Provider>();
  readonly providers: Provider[] = [];
  readonly subscriptions: Subscription[] = [];
  upCount = 0;
  /** The providers whose id another service had already. */
  #providersWithSharedId?: Map<number, Provider>;
  readonly #freeSlots: number[] = [];
  readonly #noDifferences: Provider["differences"] = [];
  readonly #freeDifferences: Provider["differences"][] = [];
  readonly #emptyListing: number[] = [];
  #addressCount = 0;
  #sweepAtSize = MIN_SWEEP_SIZE;

  constructor(readonly name: string, readonly index: number, readonly shared: SharedState) {}

  findProvider(id: number): Provider | undefined {
    const provider = this.shared.providers.get(id);
    return provider?.service === this ? provider : this.#providersWithSharedId?.get(id);
  }

  getProvider(id: number): Provider {
    return this.findProvider(id) ?? this.#addProvider(id);
  }

  addSubscription(
    { t, sub, consumer = -sub, group }: RecordOf<"subscribe">,
    steps: StepSet,
    unreachable: Set<number> | undefined,
    measured: boolean,
  ): Subscription {
    // The fields that every delivery reads come first, for cache locality.
    const subscription: Subscription = {
      id: sub,
      service: this,
      slot: this.#allocateSlot(),
      listedCount: 0,
      ghostCount: 0,
      unreachable,
      firstCallAt: NaN,
      callsMade: 0,
      routeIndex: UNASSIGNED,
      heatRowIndex: UNASSIGNED,
      firstTurn: 0,
      callsReported: 0,
      consumer,
      group,
      openedAt: t,
      steps,
      serial: this.shared.subscriptionCount++,
      neverRemoved: undefined,
      pendingBootstrapCount: 0,
      measured,
    };
    this.subscriptions.push(subscription);
    return subscription;
  }

  allocateDifferences(provider: Provider): void {
    const isPooled = this.#noDifferences.length >= MIN_POOLED_LENGTH;
    provider.differences = isPooled && this.#freeDifferences.pop() || this.#noDifferences.slice();
  }

  releaseDifferences(provider: Provider): void {
    const { differences } = provider;
    if (differences.length >= MIN_POOLED_LENGTH) this.#freeDifferences.push(differences);
    provider.differences = this.#noDifferences;
  }

  removeSubscription(subscription: Subscription): void {
    for (const { listed } of this.providers) listed[subscription.slot] = NOT_LISTED;
    this.listedCount -= subscription.listedCount;
    this.#freeSlots.push(subscription.slot);
    this.subscriptions.splice(this.subscriptions.indexOf(subscription), 1);
  }

  /** Retires the providers that are down and in no view, in amortized batches. */
  retireProviders(t: number, listener?: { onRetire(provider: Provider): void }): void {
    const { providers, shared: { retired, subscriptionCount } } = this;
    if (providers.length < this.#sweepAtSize) return;
    let keptCount = 0;
    for (const provider of providers) {
      const { id, up, differenceCount, servesUntil } = provider;
      const isRetirable = !up && differenceCount === 0 && servesUntil <= t;
      if (isRetirable && retired?.store(provider, subscriptionCount) !== false) {
        if (!this.#providersWithSharedId?.delete(id)) this.shared.providers.delete(id);
        listener?.onRetire(provider);
      } else {
        providers[keptCount++] = provider;
      }
    }
    providers.length = keptCount;
    this.#reindexFrom(0);
    this.#sweepAtSize = Math.ceil(keptCount * 1.25) + MIN_SWEEP_SIZE;
  }

  /** Returns the index of a new subscription in each provider's `listed` and `differences`. */
  #allocateSlot(): number {
    const freeSlot = this.#freeSlots.pop();
    if (freeSlot !== undefined) return freeSlot;
    for (const { listed, differences, differenceCount } of this.providers) {
      listed.push(NOT_LISTED);
      if (differenceCount > 0) differences.push(undefined);
    }
    this.#emptyListing.push(NOT_LISTED);
    this.#noDifferences.push(undefined);
    for (const differences of this.#freeDifferences) differences.push(undefined);
    return this.#emptyListing.length - 1;
  }

  #reindexFrom(start: number): void {
    const { providers } = this;
    for (let index = start; index < providers.length; index++) {
      providers[index].index = index;
      this.common.invalidate(providers[index]);
    }
  }

  #addProvider(id: number): Provider {
    const { providers, shared } = this;
    // The fields that every delivery reads come first, for cache locality.
    const provider: Provider = {
      id,
      service: this,
      listed: this.#emptyListing.slice(),
      differences: this.#noDifferences,
      differenceCount: 0,
      up: false,
      revision: 0,
      group: undefined,
      wasListed: false,
      irregular: false,
      index: 0,
      weight: 1,
      servesUntil: 0,
      order: this.#addressCount,
      otherWeights: undefined,
    };
    let index = providers.length;
    if (shared.retired?.restore(provider)) {
      index = providers.findLastIndex(({ order }) => order < provider.order) + 1;
      providers.splice(index, 0, provider);
    } else {
      this.#addressCount++;
      providers.push(provider);
    }
    this.#reindexFrom(index);
    if (shared.providers.get(id)) (this.#providersWithSharedId ??= new Map()).set(id, provider);
    else shared.providers.add(provider);
    return provider;
  }
}
