import { addMs } from "../../common/time.ts";
import type { HistoryRecord, RecordOf, StepHeader } from "../../history/records.ts";
import { IdMap } from "./id_collections.ts";
import { type Provider, type StepSet, StepSets, type Subscription } from "./model.ts";

/** The clients and servers that one record shows a step to have acted on. */
export interface Touch {
  t: number;
  step: number;
  /** The `op` of an `act` record, or the `type` of any other record. */
  operation: string;
  providers: readonly number[];
  consumers: readonly number[];
  server: boolean;
}

const NO_IDS: readonly number[] = [];

/** Returns undefined for a record without a step, or one that cannot affect a view. */
export function extractTouch(
  record: HistoryRecord,
  getConsumer: (sub: number) => number | undefined,
): Touch | undefined {
  if (!("step" in record) || record.step === undefined || record.type === "proof") return undefined;
  const { t, step, type: operation } = record;
  const touch: Touch = { t, step, operation, providers: NO_IDS, consumers: NO_IDS, server: false };
  switch (record.type) {
    case "up":
    case "down":
    case "update":
      touch.providers = [record.id];
      return touch;
    case "act": {
      const { op: operation, clients = [], servers = [] } = record;
      const server = servers.length > 0;
      return { ...touch, operation, providers: clients, consumers: clients, server };
    }
    case "subscribe":
      return { ...touch, consumers: [record.consumer ?? -record.sub] };
    case "publish":
    case "watch":
    case "unwatch":
      return undefined;
    case "unsubscribe":
      return { ...touch, consumers: [record.sub].flatMap((sub) => getConsumer(sub) ?? []) };
    case "unreachable":
    case "reachable": {
      const consumers = record.subs.flatMap((sub) => getConsumer(sub) ?? []);
      return { ...touch, providers: record.ids, consumers };
    }
  }
}

/** A partition expires no session before this share of its timeout, given a recent heartbeat. */
const EARLIEST_EXPIRY_SHARE = 0.5;
/** Steps that leave every connection and process as it is. */
const NON_DISRUPTIVE_STEPS = ["delay", "throttle", "update", "skew"];
const MIN_PRUNE_SIZE = 1024;

/** When one step acted on one client, or on the servers. */
interface TouchInterval {
  step: number;
  from: number;
  /** While a network rule is active: the step's last heal. */
  to: number;
  /** The number of the step's network rules that are active on the target. */
  ruleCount: number;
}

const NO_INTERVALS: readonly TouchInterval[] = [];

/** The recent touches of one client, the latest last. */
interface ClientTouches {
  id: number;
  intervals: TouchInterval[];
}

/** An action that suffices to remove a live provider from the registry. */
interface SufficientCause {
  /** Its `to` is the last time at which the action can have removed the provider. */
  interval: TouchInterval;
  /** The earliest time at which it can have done so. */
  effectiveFrom: number;
  /** The subscriptions whose dropout it explained. It explains only one of each. */
  explainedSubs: Set<number>;
  /** A view listed the provider again after such a dropout, so it has registered again. */
  recovered: boolean;
}

/** Attributes a difference to steps, if a change of the view opened it and not one of a provider. */
export class StepAttribution {
  readonly stepSets = new StepSets();
  readonly #horizonMs: number;
  readonly #steps: StepHeader[];
  readonly #byProvider = new IdMap<ClientTouches>();
  readonly #byConsumer = new IdMap<ClientTouches>();
  #onServers: TouchInterval[] = [];
  readonly #causesByProvider = new Map<number, SufficientCause[]>();
  #pruneAtSize = MIN_PRUNE_SIZE;
  /** Timeline time 0, in history time. */
  begin = 0;

  constructor({ steps = [], horizonMs = Infinity }: Pick<RecordOf<"run">, "steps" | "horizonMs">) {
    this.#steps = steps;
    this.#horizonMs = horizonMs;
  }

  /** `getProvider` returns only providers that are up. */
  recordTouch(touch: Touch, getProvider: (id: number) => Provider | undefined): void {
    for (const id of touch.providers) {
      const intervals = this.#addClientTouch(this.#byProvider, id, touch);
      this.#recordCause(touch, getProvider(id), intervals[intervals.length - 1]);
    }
    for (const id of touch.consumers) this.#addClientTouch(this.#byConsumer, id, touch);
    if (touch.server) this.#onServers = this.#addTouch(this.#onServers, touch);
    if (this.#size >= this.#pruneAtSize) this.#prune(touch.t);
  }

  /** To be called when `subscription` lists `provider` again after a dropout. */
  recordRecovery(provider: Provider, subscription: Subscription): void {
    for (const cause of this.#causesByProvider.get(provider.id) ?? []) {
      cause.recovered ||= cause.explainedSubs.has(subscription.id);
    }
  }

  /** Every step that touched the provider, the consumer or a server in the horizon before `t`. */
  findRecentSteps(provider: Provider, subscription: Subscription, t: number): StepSet {
    const onProvider = this.#byProvider.get(provider.id)?.intervals ?? [];
    const recent = this.#selectRecent([...onProvider, ...this.#listPathTouches(subscription)], t);
    return this.stepSets.getSet(recent.map(({ step }) => step));
  }

  /** The steps that suffice to cause a dropout that opens at `t`, or else the recent steps. */
  attributeDropout(provider: Provider, subscription: Subscription, t: number): StepSet {
    const causes = this.#findCauses(provider, subscription, t);
    if (causes.length === 0) return this.findRecentSteps(provider, subscription, t);
    for (const { explainedSubs } of causes) explainedSubs.add(subscription.id);
    const intervals = causes.map(({ interval }) => interval);
    const steps = intervals.map(({ step }) => step);
    if (this.#selectRecent(intervals, t).length === 0) {
      return this.stepSets.getSet([...steps, ...this.findRecentSteps(provider, subscription, t)]);
    }
    // The provider may have recovered unobserved, so later disruptions share the dropout.
    const lastEffectAt = Math.max(...intervals.map(({ to }) => to));
    const onProvider = this.#byProvider.get(provider.id)?.intervals ?? [];
    const disruptions = [
      ...onProvider.filter(({ from }) => from > lastEffectAt),
      ...this.#listPathTouches(subscription).filter(({ to }) => to > lastEffectAt || to >= t),
    ].filter((interval) => this.#isDisruptive(interval));
    return this.stepSets.getSet([...steps, ...disruptions.map(({ step }) => step)]);
  }

  /** The recent step that is likeliest to have ended the session of the client `id` at `t`. */
  findSessionLossStep(id: number, t: number): number | undefined {
    const onClient = [this.#byProvider, this.#byConsumer].flatMap((map) =>
      map.get(id)?.intervals ?? []
    );
    const recent = this.#selectRecent([...onClient, ...this.#onServers], t)
      .sort((a, b) => a.from - b.from);
    return (recent.findLast((interval) => this.#isDisruptive(interval)) ?? recent.at(-1))?.step;
  }

  /** The touches on the path from a registration to the view: the consumer and the servers. */
  #listPathTouches({ consumer }: Subscription): TouchInterval[] {
    return [...this.#byConsumer.get(consumer)?.intervals ?? [], ...this.#onServers];
  }

  #isDisruptive({ step }: TouchInterval): boolean {
    return !NON_DISRUPTIVE_STEPS.includes(this.#steps[step]?.do);
  }

  #findCauses(provider: Provider, subscription: Subscription, t: number): SufficientCause[] {
    const all = this.#causesByProvider.get(provider.id);
    if (!all) return [];
    const faults = this.#selectRecent(this.#listPathTouches(subscription), t);
    const causes = all.filter(({ interval, effectiveFrom, explainedSubs, recovered }) => {
      if (t < effectiveFrom || explainedSubs.has(subscription.id)) return false;
      const deadline = interval.to + this.#horizonMs;
      // A fault on the consumer or a server can delay the removal by more than a horizon.
      return t <= deadline || !recovered && faults.some(({ from }) => from <= deadline);
    });
    const pending = causes.filter(({ recovered }) => !recovered);
    return pending.length > 0 ? pending : causes;
  }

  #recordCause(touch: Touch, provider: Provider | undefined, interval: TouchInterval): void {
    if (!provider) return;
    const { t, step, operation } = touch;
    const outlasted = operation === "impose" ? this.#steps[step]?.sessionsOutlasted : undefined;
    const sessionMs = outlasted?.find(({ group }) => group === provider.group)?.sessionMs;
    if (sessionMs === undefined && operation !== "expire" && operation !== "evict") return;
    const earlier = this.#causesByProvider.get(provider.id) ?? [];
    const effectiveFrom = t + (sessionMs ?? 0) * EARLIEST_EXPIRY_SHARE;
    this.#causesByProvider.set(provider.id, [
      ...earlier.filter((cause) => t <= cause.interval.to + this.#horizonMs),
      { interval, effectiveFrom, explainedSubs: new Set(), recovered: false },
    ]);
  }

  #addClientTouch(byClient: IdMap<ClientTouches>, id: number, touch: Touch): TouchInterval[] {
    const client = byClient.get(id);
    const intervals = this.#addTouch(client?.intervals ?? NO_INTERVALS, touch);
    if (client) client.intervals = intervals;
    else byClient.add({ id, intervals });
    return intervals;
  }

  /** Returns the intervals within the horizon, with that of `touch` last. */
  #addTouch(intervals: readonly TouchInterval[], { t, step, operation }: Touch): TouchInterval[] {
    const previous = intervals.find((interval) => interval.step === step);
    const ruleChange = operation === "impose" ? 1 : operation === "lift" ? -1 : 0;
    const interval = previous?.ruleCount ? previous : { step, from: t, to: t, ruleCount: 0 };
    // A client that starts under a rule inherits it, and may have had it before a restart.
    const minRuleCount = operation === "inherit" ? 1 : 0;
    interval.ruleCount = Math.max(minRuleCount, interval.ruleCount + ruleChange);
    // A client that is down at the heal gets no `lift`, so the header bounds the rule.
    interval.to = interval.ruleCount > 0
      ? addMs(this.begin, this.#steps[step]?.until ?? Infinity)
      : t;
    // One array is kept for each client, and neither a literal nor `concat` has spare capacity.
    if (intervals.length === (previous ? 1 : 0)) return [interval];
    return intervals.filter((other) => other !== previous && this.#isRecent(other, t))
      .concat(interval);
  }

  #isRecent({ to }: TouchInterval, t: number): boolean {
    return t <= to + this.#horizonMs;
  }

  #selectRecent(intervals: TouchInterval[], t: number): TouchInterval[] {
    return intervals.filter((interval) => this.#isRecent(interval, t));
  }

  get #size(): number {
    return this.#byProvider.size + this.#byConsumer.size;
  }

  /** Deletes what no later difference can be attributed to, so that memory follows the fleet size. */
  #prune(t: number): void {
    for (const byClient of [this.#byProvider, this.#byConsumer]) {
      for (const { id, intervals } of byClient.listItems()) {
        if (!intervals.some((interval) => this.#isRecent(interval, t))) byClient.delete(id);
      }
    }
    for (const [id, causes] of this.#causesByProvider) {
      const isExpired = !this.#byProvider.get(id) && causes.every(({ recovered }) => recovered);
      if (isExpired) this.#causesByProvider.delete(id);
    }
    this.#pruneAtSize = 2 * this.#size + MIN_PRUNE_SIZE;
  }
}
