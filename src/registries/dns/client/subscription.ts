import { applyTransition, NO_PROVIDERS } from "../../../client/list_transition.ts";
import { scheduleRetry } from "../../../client/retry.ts";
import type { View } from "../../../client/view.ts";
import { getCacheLifetimeMs } from "../timing.ts";
import type { Cancellable } from "./resolver.ts";
import type { ComponentContext, Listing } from "./service_lookup.ts";

const WARM_UP_POLL_MS = 500;

/** A consumer's cache of one service. It is always in use, so it is refreshed when it expires. */
export class Subscription {
  #applied = NO_PROVIDERS;
  #failureCount = 0;
  #pending?: Cancellable;

  constructor(
    readonly context: ComponentContext,
    readonly view: View,
    readonly isWarmingUp: () => boolean,
    readonly onReady: () => void,
  ) {
    this.#resolve();
  }

  stop(): void {
    this.#pending?.cancel();
  }

  #resolve(): void {
    const { lookup, resolver } = this.context;
    const onResult = (listing?: Listing) => listing ? this.#onAnswer(listing) : this.#onFailure();
    this.#pending = lookup.resolve(resolver, onResult);
  }

  #onAnswer({ revisions, ttlMs }: Listing): void {
    const { host, settings } = this.context;
    this.#failureCount = 0;
    this.#apply(revisions);
    const setting = revisions.size > 0 ? settings.cache : settings.negativeCache;
    const lifetimeMs = getCacheLifetimeMs(setting, ttlMs);
    // Randomises the first expiry: a real fleet's caches do not expire at the same time.
    if (this.isWarmingUp()) this.#scheduleRefreshAfterWarmUp(lifetimeMs * (1 - host.random()));
    else this.#scheduleRefresh(lifetimeMs);
    this.onReady();
  }

  #onFailure(): void {
    const { host, settings } = this.context;
    if (settings.whenUnreachable === "empty") this.#apply(NO_PROVIDERS);
    this.#pending = scheduleRetry(host, settings, this.#failureCount++, () => this.#resolve());
  }

  #scheduleRefresh(delayMs: number): void {
    if (delayMs === Infinity) return;
    this.#pending = this.context.host.schedule(delayMs, () => this.#resolve());
  }

  /** Polls during the warm-up, so that an incomplete list is not cached for `delayMs`. */
  #scheduleRefreshAfterWarmUp(delayMs: number): void {
    if (delayMs <= WARM_UP_POLL_MS) return this.#scheduleRefresh(delayMs);
    this.#pending = this.context.host.schedule(
      WARM_UP_POLL_MS,
      () => this.isWarmingUp() ? this.#resolve() : this.#scheduleRefresh(delayMs - WARM_UP_POLL_MS),
    );
  }

  #apply(revisions: Listing["revisions"]): void {
    applyTransition(this.view, this.#applied, revisions);
    this.#applied = revisions;
  }
}
