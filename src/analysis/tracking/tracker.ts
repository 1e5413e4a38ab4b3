import { emitDeliveries, REMOVAL } from "../../history/block.ts";
import type { HistoryRecord, RecordOf } from "../../history/records.ts";
import type { TimedMeasure } from "../../model/check.ts";
import { ConfigWaits } from "./config_waits.ts";
import { type Change, Differences, isUpFor } from "./differences.ts";
import { IdMap } from "./id_collections.ts";
import {
  type DifferenceKind,
  NO_STEPS,
  NOT_LISTED,
  type Provider,
  REMOVED,
  type SampleContext,
  type Service,
  type StepSet,
  StepSets,
  type Subscription,
} from "./model.ts";
import { RetiredProviders } from "./retired_providers.ts";
import { type Sample, SampleEmitter } from "./sample.ts";
import { ServiceState, type SharedState } from "./service.ts";
import { extractTouch, type StepAttribution, type Touch } from "./step_attribution.ts";

interface TrackerListener {
  attribution: StepAttribution;
  onSample(sample: Sample): void;
  /** A provider changed in a way that would have given a sample, had the view not been ahead. */
  onPotentialSample(measure: TimedMeasure, context: SampleContext): void;
  /** The view, or a provider in it, is about to change, or the subscription is about to end. */
  onBeforeChange(subscription: Subscription, t: number): void;
  onTouch(touch: Touch): void;
  /** A delivery arrived for a subscription that is not open. */
  onUnknownSubscription(sub: number, t: number): void;
  onSubscribe(subscription: Subscription): void;
  onUnsubscribe(subscription: Subscription): void;
  /** The first view has listed `provider` since it came up. */
  onFirstListed(provider: Provider, t: number): void;
  onRetire(provider: Provider): void;
}

/**
 * Compares every view with the ground truth, record by record. A live run uses it without a
 * listener, and it then maintains only `staleEntryCount`, `staleValueCount` and `correctSince`.
 */
export class ViewTracker {
  readonly #services = new Map<string, ServiceState>();
  readonly #shared: SharedState;
  /** Only those that are up. */
  readonly #providers = new IdMap<Provider>();
  readonly #subscriptions = new IdMap<Subscription>();
  /** By `sub`. Not stored in subscriptions, since a partition may be recorded before they open. */
  readonly #unreachable = new Map<number, Set<number>>();
  readonly #stepSets: StepSets;
  /** Reused for each delivery. */
  readonly #viewChange: Change = { t: 0, by: "view", opens: undefined, steps: NO_STEPS };
  readonly #getProvider = (id: number) => this.#providers.get(id);
  readonly #getConsumer = (sub: number) => this.#subscriptions.get(sub)?.consumer;
  readonly #differences: Differences;
  readonly #config: ConfigWaits;

  constructor(readonly listener?: TrackerListener) {
    this.#stepSets = listener?.attribution.stepSets ?? new StepSets();
    const retired = listener && new RetiredProviders();
    this.#shared = { providers: new IdMap(), retired, subscriptionCount: 0 };
    const emitter = new SampleEmitter(listener?.onSample);
    this.#differences = new Differences(emitter);
    this.#config = new ConfigWaits(this.#stepSets, emitter);
  }

  get staleEntryCount(): number {
    return this.#differences.openCount + this.#config.openCount;
  }

  /** Only the differences that opened after `begin`. */
  get staleCountByKind(): Readonly<Record<DifferenceKind, number>> {
    return this.#differences.openByKind;
  }

  get services(): Iterable<Service> {
    return this.#services.values();
  }

  /** The part of `staleEntryCount` that is config values. */
  get staleValueCount(): number {
    return this.#config.openCount;
  }

  /** Since when every view has been correct. Undefined while one is stale. */
  get correctSince(): number | undefined {
    if (this.staleEntryCount > 0) return undefined;
    return Math.max(this.#differences.closedAt, this.#config.closedAt);
  }

  addRecord(record: HistoryRecord): void {
    if (record.type === "view") return emitDeliveries(record, this.addDelivery.bind(this));
    this.#config.addRecord(record);
    const { listener } = this;
    const touch = listener && extractTouch(record, this.#getConsumer);
    if (touch) {
      listener.attribution.recordTouch(touch, this.#getProvider);
      listener.onTouch(touch);
    }
    switch (record.type) {
      case "begin":
        return void (this.#differences.measuring = listener !== undefined);
      case "up":
        return this.#onUp(record);
      case "down":
        return this.#onDown(record);
      case "update":
        return this.#onUpdate(record);
      case "subscribe":
        return this.#onSubscribe(record);
      case "unsubscribe":
        return this.#close(record.sub, record.t, "cancelled");
      case "unreachable":
      case "reachable":
        return this.#onReach(record);
      case "end":
        for (const { id } of this.#subscriptions.listItems().sort((a, b) => a.serial - b.serial)) {
          this.#close(id, record.t, "never");
        }
    }
  }

  #onUp({ t, id, service: name, group, weight, revision = 0, step }: RecordOf<"up">): void {
    const service = this.#getService(name);
    const provider = service.getProvider(id);
    this.#providers.add(provider);
    if (provider.up) return;
    const isListed = this.#prepareChange(provider, t);
    provider.up = true;
    service.upCount++;
    provider.group = group;
    provider.wasListed = isListed;
    setRevision(provider, revision, weight);
    this.#applyChange(provider, t, "discovery", step);
    service.retireProviders(t, this.listener);
  }

  #onDown({ t, id, servesUntil = 0, step }: RecordOf<"down">): void {
    const provider = this.#providers.get(id);
    if (!provider) return;
    this.#providers.delete(id);
    this.#prepareChange(provider, t);
    provider.up = false;
    provider.service.upCount--;
    provider.servesUntil = servesUntil;
    this.#applyChange(provider, t, "removal", step);
  }

  #onUpdate({ t, id, revision, weight, step }: RecordOf<"update">): void {
    const provider = this.#providers.get(id);
    if (!provider) return;
    this.#prepareChange(provider, t);
    setRevision(provider, revision, weight);
    this.#applyChange(provider, t, "update", step);
  }

  /** Call before `provider` changes. Returns whether any view lists it, if there is a listener. */
  #prepareChange({ service, listed }: Provider, t: number): boolean {
    if (!this.listener) return false;
    let isListed = false;
    for (const subscription of service.subscriptions) {
      if (listed[subscription.slot] <= 0) continue;
      isListed = true;
      this.listener.onBeforeChange(subscription, t);
    }
    return isListed;
  }

  /** Call after `provider` has changed. */
  #applyChange(provider: Provider, t: number, opens: TimedMeasure, step: number | undefined): void {
    provider.irregular = false;
    provider.service.common.invalidate(provider);
    const steps = this.#stepSets.getSingleton(step);
    const change: Required<Change> = { t, by: "truth", opens, steps };
    for (const subscription of provider.service.subscriptions) {
      if (subscription.unreachable?.has(provider.id)) provider.irregular = true;
      else this.#applyTruthChange(subscription, provider, change);
    }
  }

  #applyTruthChange(subscription: Subscription, provider: Provider, change: Required<Change>) {
    const { t, opens, steps } = change;
    if (opens === "discovery" && provider.listed[subscription.slot] === REMOVED) {
      provider.listed[subscription.slot] = NOT_LISTED;
    }
    this.#differences.reconcile(subscription, provider, change);
    if (!this.listener || !this.#differences.measuring) return;
    if (provider.differences[subscription.slot]?.wait === opens) return;
    this.listener.onPotentialSample(opens, { subscription, provider, steps, from: t, to: t });
  }

  #onReach({ t, type, subs, ids, step }: RecordOf<"reachable" | "unreachable">): void {
    const steps = this.#stepSets.getSingleton(step);
    for (const sub of subs) {
      const unreachable = this.#unreachable.getOrInsertComputed(sub, () => new Set());
      const subscription = this.#subscriptions.get(sub);
      if (subscription) {
        this.listener?.onBeforeChange(subscription, t);
        subscription.unreachable = unreachable;
      }
      for (const id of ids) {
        if (unreachable.has(id) === (type === "unreachable")) continue;
        if (!unreachable.delete(id)) unreachable.add(id);
        const provider = subscription?.service.findProvider(id);
        if (!subscription || !provider?.up) continue;
        const opens = type === "reachable" ? "discovery" : "removal";
        this.#applyTruthChange(subscription, provider, { t, by: "reach", opens, steps });
      }
    }
  }

  #onSubscribe(record: RecordOf<"subscribe">): void {
    const { t, sub } = record;
    const steps = this.#stepSets.getSingleton(record.step);
    this.#close(sub, t, "cancelled");
    const service = this.#getService(record.service);
    const [unreachable, { measuring }] = [this.#unreachable.get(sub), this.#differences];
    const subscription = service.addSubscription(record, steps, unreachable, measuring);
    this.#subscriptions.add(subscription);
    this.listener?.onSubscribe(subscription);
    for (const id of record.view ?? []) {
      this.#setEntry(subscription, service.getProvider(id), (record.revisions?.[id] ?? 0) + 1, t);
    }
    const change = { t, by: "truth", opens: "bootstrap", steps } as const;
    for (const provider of service.providers) {
      this.#differences.reconcile(subscription, provider, change);
    }
    if (subscription.pendingBootstrapCount > 0) return;
    const outcome = subscription.listedCount > 0 ? "closed" : "trivial";
    this.#differences.emitBootstrapSample(subscription, t, outcome);
  }

  #close(sub: number, t: number, outcome: "cancelled" | "never"): void {
    const subscription = this.#subscriptions.get(sub);
    if (!subscription) return;
    this.listener?.onBeforeChange(subscription, t);
    this.#differences.closeAll(subscription, t, outcome);
    this.#subscriptions.delete(sub);
    if (subscription.unreachable?.size === 0) this.#unreachable.delete(sub);
    subscription.service.removeSubscription(subscription);
    this.listener?.onUnsubscribe(subscription);
  }

  /** Applies one entry of a `view` record. See `OnDelivery`. */
  addDelivery(t: number, sub: number, id: number, revision: number): void {
    const subscription = this.#subscriptions.get(sub);
    if (!subscription) return this.listener?.onUnknownSubscription(sub, t);
    this.listener?.onBeforeChange(subscription, t);
    const entry = revision === REMOVAL ? REMOVED : revision + 1;
    const provider = subscription.service.getProvider(id);
    const before = provider.listed[subscription.slot];
    if (entry === REMOVED && before <= 0) return;
    this.#setEntry(subscription, provider, entry, t);
    const change = this.#viewChange;
    change.t = t;
    change.opens = entry === REMOVED ? "dropout" : before === REMOVED ? "resurrection" : undefined;
    change.steps = this.#attributeDelivery(subscription, provider, entry, t);
    this.#differences.reconcile(subscription, provider, change);
  }

  /** The steps of the difference that the view opens by setting `entry`, if it opens one. */
  #attributeDelivery(
    subscription: Subscription,
    provider: Provider,
    entry: number,
    t: number,
  ): StepSet {
    const attribution = this.listener?.attribution;
    if (!attribution) return NO_STEPS;
    const isUp = isUpFor(subscription, provider);
    if (entry === REMOVED) {
      return isUp ? attribution.attributeDropout(provider, subscription, t) : NO_STEPS;
    }
    if (provider.differences[subscription.slot]?.openedBy === "dropout") {
      attribution.recordRecovery(provider, subscription);
    }
    const isCorrect = isUp && entry > provider.revision;
    return isCorrect ? NO_STEPS : attribution.findRecentSteps(provider, subscription, t);
  }

  #setEntry(subscription: Subscription, provider: Provider, entry: number, t: number): void {
    const { slot } = subscription;
    const delta = Number(entry > 0) - Number(provider.listed[slot] > 0);
    subscription.listedCount += delta;
    subscription.service.listedCount += delta;
    provider.listed[slot] = entry;
    if (entry <= 0 || provider.wasListed) return;
    provider.wasListed = true;
    this.listener?.onFirstListed(provider, t);
  }

  #getService(name: string): ServiceState {
    const services = this.#services;
    return services.get(name) ??
      services.getOrInsert(name, new ServiceState(name, services.size, this.#shared));
  }
}

function setRevision(provider: Provider, revision: number, weight = provider.weight): void {
  if (revision !== provider.revision) {
    (provider.otherWeights ??= [])[provider.revision] = provider.weight;
  }
  provider.revision = revision;
  provider.weight = weight;
  if (weight === 0) provider.service.hasZeroWeight = true;
}
