import type { HistoryRecord } from "../../history/records.ts";
import { IdTable } from "../tracking/id_collections.ts";
import type { Touch } from "../tracking/step_attribution.ts";
import type { Window } from "../window.ts";
import type { GateFilter } from "./filter.ts";

interface ActiveInterval extends Window {
  service: string;
  group?: string;
}

type ProviderInterval = ActiveInterval & { id: number };
type SubscriptionInterval = ActiveInterval & { consumer: number };

interface StepTargets extends Window {
  providers: Set<number>;
  /** The subset of `providers` with an operation other than `up`. */
  disturbedProviders: Set<number>;
  consumers: Set<number>;
  server: boolean;
}

/** The provider that a subscription must have had for a spontaneous error to be possible. */
export type Risk = "live provider" | "dead provider" | "any provider";

/** Asks whether any subscription that matches `filter` was exposed to `risk`. */
export interface CoverageQuery {
  risk: Risk;
  filter: GateFilter;
  /** Only subscriptions that are open at the end of the run count. */
  atEnd: boolean;
}

const MIN_PRUNE_SIZE = 64;

/**
 * Records when each provider and subscription existed, to distinguish a gate that passed from one
 * that could not have failed. Intervals that no open query needs are pruned periodically.
 */
export class GateCoverage {
  #providers: ProviderInterval[] = [];
  #subscriptions: SubscriptionInterval[] = [];
  readonly #openProviders = new Map<number, ActiveInterval>();
  readonly #openSubscriptions = new Map<number, ActiveInterval>();
  /** One interval per service and group replaces all that ended before every query's window. */
  readonly #expired: ProviderInterval[] = [];
  /** By provider id: its index in `#expired` plus 1. */
  readonly #expiredNumber = new IdTable();
  /** The same, by service and group. */
  readonly #expiredNumbersByKey = new Map<string, number>();
  /** When each provider first became unreachable from any subscription. */
  readonly #unreachableAt = new Map<number, number>();
  readonly #targetsByStep = new Map<number, StepTargets>();
  #openQueries?: CoverageQuery[];
  /** The steps that `#openQueries` select. */
  #openSteps?: Set<number | undefined>;
  #listedFilters: GateFilter[] = [];
  #pruneAtSize = MIN_PRUNE_SIZE;
  #end = Infinity;

  constructor(readonly horizonMs = Infinity) {}

  /** Declares every later argument of `isCovered` and `listSubscriptions`. */
  setQueries(queries: CoverageQuery[], listedFilters: GateFilter[]): void {
    this.#setOpenQueries(queries);
    this.#listedFilters = listedFilters;
  }

  addRecord(record: HistoryRecord): void {
    const { t } = record;
    const allCovered = this.#openQueries?.length === 0;
    if (allCovered && this.#listedFilters.length === 0) return;
    if (record.type === "up" && !allCovered && !this.#openProviders.has(record.id)) {
      const { id, service, group } = record;
      const interval = { id, service, group, from: t, to: Infinity };
      this.#providers.push(interval);
      this.#openProviders.set(id, interval);
    } else if (record.type === "subscribe") {
      const { sub, consumer = -sub, service, group } = record;
      const interval = { consumer, service, group, from: t, to: Infinity };
      this.#subscriptions.push(interval);
      this.#openSubscriptions.set(sub, interval);
    } else if (record.type === "down" && !allCovered) {
      closeInterval(this.#openProviders, record.id, t);
    } else if (record.type === "unsubscribe") {
      closeInterval(this.#openSubscriptions, record.sub, t);
    } else if (record.type === "unreachable" && !allCovered) {
      for (const id of record.ids) this.#unreachableAt.getOrInsert(id, t);
    } else if (record.type === "end") {
      this.#end = t;
      for (const interval of this.#openSubscriptions.values()) interval.to = t;
    }
    if (this.#openQueries && this.#intervalCount >= this.#pruneAtSize) {
      this.#prune(this.#openQueries, t);
    }
  }

  addTouch({ t, step, operation, providers, consumers, server }: Touch): void {
    if (this.#openSteps?.has(step) === false) return;
    const touched = this.#targetsByStep.getOrInsertComputed(step, () => ({
      from: t,
      to: t,
      providers: new Set(),
      disturbedProviders: new Set(),
      consumers: new Set(),
      server: false,
    }));
    touched.to = t;
    for (const id of providers) {
      touched.providers.add(id);
      if (operation !== "up") touched.disturbedProviders.add(id);
      const number = this.#expiredNumber.get(id);
      if (number > 0) this.#providers.push({ ...this.#expired[number - 1], id });
    }
    for (const id of consumers) touched.consumers.add(id);
    touched.server ||= server;
  }

  listSubscriptions(filter: GateFilter): SubscriptionInterval[] {
    return this.#subscriptions.filter((interval) => matchesFilter(filter, interval));
  }

  isCovered(query: CoverageQuery, now = Infinity): boolean {
    // `#prune` removes a query once it is covered.
    if (this.#openQueries?.includes(query) === false) return true;
    const { risk, filter, atEnd } = query;
    const touched = filter.step === undefined ? undefined : this.#targetsByStep.get(filter.step);
    const start = this.#getStart(filter, Infinity);
    const providers = Map.groupBy(
      [...this.#expired, ...this.#providers].filter(({ group }) => filter.hasProviders(group)),
      ({ service }) => service,
    );
    // Differences are attributed to a step for one horizon after its last action or heal.
    const lastActionAt = touched ? Math.max(touched.to, filter.faultWindow?.to ?? 0) : Infinity;
    const touchedIds = touched?.[risk === "dead provider" ? "disturbedProviders" : "providers"];
    return this.listSubscriptions(filter).some((subscription) => {
      if (atEnd && subscription.to < this.#end) return false;
      const from = Math.max(subscription.from, start);
      const to = Math.min(subscription.to, filter.to, now, lastActionAt + this.horizonMs);
      const allTouched = !touched || touched.server || touched.consumers.has(subscription.consumer);
      return from < to &&
        providers.get(subscription.service)?.some((provider) =>
          (allTouched || touchedIds?.has(provider.id)) &&
          this.#hasRisk(risk, provider, { from, to }, lastActionAt)
        );
    });
  }

  #setOpenQueries(queries: CoverageQuery[]): void {
    this.#openQueries = queries;
    this.#openSteps = new Set(queries.map(({ filter }) => filter.step));
  }

  get #intervalCount(): number {
    return this.#providers.length + this.#subscriptions.length;
  }

  /** The earliest time of exposure. For a step that has not started, that is `now`. */
  #getStart({ from, step }: GateFilter, now: number): number {
    return step === undefined ? from : Math.max(from, this.#targetsByStep.get(step)?.from ?? now);
  }

  #hasRisk(risk: Risk, provider: ProviderInterval, window: Window, lastActionAt: number): boolean {
    const { from, to } = window;
    if (provider.from >= to) return false;
    if (risk === "live provider") return provider.to > from;
    if (risk === "any provider") return true;
    // The ghost of a provider that goes down after the step is attributed to a later step.
    const deadAt = Math.min(provider.to, this.#unreachableAt.get(provider.id) ?? Infinity);
    return deadAt < to && deadAt <= lastActionAt;
  }

  #prune(queries: CoverageQuery[], now: number): void {
    const open = queries.filter((query) => query.atEnd || !this.isCovered(query, now));
    this.#setOpenQueries(open);
    const isNeeded = ({ filter, atEnd }: CoverageQuery, { to }: ActiveInterval) =>
      atEnd ? to >= now : to > this.#getStart(filter, now);
    this.#subscriptions = this.#subscriptions.filter((interval) =>
      this.#listedFilters.some((filter) => matchesFilter(filter, interval)) ||
      open.some((query) => matchesFilter(query.filter, interval) && isNeeded(query, interval))
    );
    this.#providers = this.#providers.filter((interval) => {
      const matchingQueries = open.filter(({ filter }) =>
        filter.hasProviders(interval.group) && filter.hasService(interval.service) &&
        interval.from < filter.to
      );
      if (matchingQueries.length === 0) return false;
      const targets = this.#targetsByStep.values();
      if (targets.some(({ providers }) => providers.has(interval.id))) return true;
      if (matchingQueries.some((query) => isNeeded(query, interval))) return true;
      this.#addExpired(interval);
      return false;
    });
    this.#pruneAtSize = 2 * this.#intervalCount + MIN_PRUNE_SIZE;
  }

  #addExpired({ id, service, group }: ProviderInterval): void {
    const number = this.#expiredNumbersByKey.getOrInsertComputed(
      JSON.stringify([service, group]),
      () => this.#expired.push({ id: NaN, service, group, from: -Infinity, to: -Infinity }),
    );
    this.#expiredNumber.set(id, number);
  }
}

function matchesFilter(filter: GateFilter, { group, service, from, to }: ActiveInterval): boolean {
  return filter.hasConsumers(group) && filter.hasService(service) && from < filter.to &&
    to > filter.from;
}

function closeInterval(open: Map<number, ActiveInterval>, key: number, t: number): void {
  const interval = open.get(key);
  if (interval) interval.to = t;
  open.delete(key);
}
