import type { TimedMeasure } from "../../model/check.ts";
import type {
  ChangeCause,
  Difference,
  DifferenceKind,
  Outcome,
  Provider,
  StepSet,
  Subscription,
} from "./model.ts";
import type { SampleEmitter } from "./sample.ts";

/** A change to one provider's entry in one view, or to the provider itself. */
export interface Change {
  t: number;
  by: "truth" | "reach" | "view";
  /** The measure of a difference that this change opens, if the difference's kind matches it. */
  opens?: TimedMeasure;
  steps: StepSet;
}

function getWaitKind(measure?: TimedMeasure): DifferenceKind | undefined {
  if (measure === "discovery" || measure === "dropout") return "missing";
  if (measure === "removal" || measure === "resurrection") return "ghost";
  return measure === "update" ? "outdated" : undefined;
}

export function isUpFor(subscription: Subscription, provider: Provider): boolean {
  return provider.up && !subscription.unreachable?.has(provider.id);
}

function getKind(subscription: Subscription, provider: Provider): DifferenceKind | undefined {
  const listed = provider.listed[subscription.slot];
  if (!isUpFor(subscription, provider)) return listed > 0 ? "ghost" : undefined;
  if (listed <= 0) return "missing";
  return listed - 1 < provider.revision ? "outdated" : undefined;
}

/** Opens and closes differences between views and the ground truth, and emits their samples. */
export class Differences {
  openCount = 0;
  /** Only those that opened after `begin`. */
  readonly openByKind: Record<DifferenceKind, number> = { missing: 0, ghost: 0, outdated: 0 };
  /** When the last difference closed. */
  closedAt = 0;
  /** Set from `begin` on, if samples are needed. */
  measuring = false;

  /** A change to a provider opens the same difference in every view, so the object is shared. */
  #latest?: Difference;

  constructor(readonly emitter: SampleEmitter) {}

  reconcile(subscription: Subscription, provider: Provider, change: Change): void {
    const { slot } = subscription;
    const kind = getKind(subscription, provider);
    const existing = provider.differences[slot];
    if (existing !== undefined) {
      if (existing.kind === kind) return this.#extend(subscription, provider, existing, change);
      // A view that drops a provider has not received its update.
      const isResolved = change.by === "view" && kind !== "missing";
      const outcome = isResolved ? "closed" : "cancelled";
      this.closedAt = change.t;
      this.#close(subscription, provider, existing, outcome, getChangeCause(change));
      if (existing.openedBy === "bootstrap" && --subscription.pendingBootstrapCount === 0) {
        this.emitBootstrapSample(subscription, change.t, outcome);
      }
    }
    if (kind) return this.#open(subscription, provider, this.#getDifference(kind, change));
    if (provider.up && provider.listed[slot] !== provider.revision + 1) {
      provider.irregular = true;
      provider.service.common.invalidate(provider);
    }
  }

  /** Closes all differences of `subscription`, because it or the run has ended. */
  closeAll(subscription: Subscription, t: number, outcome: "cancelled" | "never"): void {
    const cause = outcome === "never" ? "end" : "unsubscribe";
    for (const provider of subscription.service.providers) {
      const difference = provider.differenceCount > 0 && provider.differences[subscription.slot];
      if (!difference) continue;
      this.closedAt = t;
      this.#close(subscription, provider, difference, outcome, cause);
    }
    if (subscription.pendingBootstrapCount > 0) this.emitBootstrapSample(subscription, t, outcome);
  }

  emitBootstrapSample(subscription: Subscription, to: number, outcome: Outcome): void {
    const { openedAt: since, steps, measured } = subscription;
    if (!measured) return;
    this.emitter.emitWait("bootstrap", subscription, undefined, { since, steps }, to, outcome);
  }

  /** Applies a change that leaves the kind of `existing` as it is. */
  #extend(subscription: Subscription, provider: Provider, existing: Difference, change: Change) {
    const { t, opens, steps } = change;
    const { slot } = subscription;
    const listedRevision = provider.listed[slot] - 1;
    this.emitter.emitSuperseded("update", subscription, provider, existing, t, listedRevision);
    // A second update starts a new wait, but the staleness interval continues.
    if (opens !== "update" || existing.kind !== "outdated") return;
    const { waitStart = existing, superseded = [] } = existing;
    const revision = provider.revision - 1;
    if (existing.wait) {
      superseded.push({ since: waitStart.since, steps: waitStart.steps, revision });
    }
    const [wait, newStart] = [this.measuring ? opens : undefined, { since: t, steps }];
    provider.differences[slot] = { ...existing, wait, waitStart: newStart, superseded };
  }

  #getDifference(kind: DifferenceKind, change: Change): Difference {
    const { t: since, opens, steps } = change;
    const { measuring: measured } = this;
    const wait = measured && getWaitKind(opens) === kind ? opens : undefined;
    const openedBy = getChangeCause(change);
    const latest = this.#latest;
    if (
      latest?.since === since && latest.kind === kind && latest.openedBy === openedBy &&
      latest.steps === steps && latest.measured === measured && latest.wait === wait
    ) return latest;
    return this.#latest = {
      kind,
      openedBy,
      since,
      steps,
      wait,
      waitStart: undefined,
      superseded: undefined,
      measured,
    };
  }

  #open(subscription: Subscription, provider: Provider, difference: Difference): void {
    if (provider.differenceCount++ === 0) {
      provider.service.allocateDifferences(provider);
      provider.service.common.invalidate(provider);
    }
    provider.differences[subscription.slot] = difference;
    if (difference.openedBy === "bootstrap") subscription.pendingBootstrapCount++;
    this.#updateCounts(subscription, difference, 1);
  }

  /** Closes `difference` at `closedAt`. */
  #close(
    subscription: Subscription,
    provider: Provider,
    difference: Difference,
    outcome: Outcome,
    closedBy: ChangeCause,
  ): void {
    provider.differences[subscription.slot] = undefined;
    if (--provider.differenceCount === 0) provider.service.releaseDifferences(provider);
    this.#updateCounts(subscription, difference, -1);
    const { emitter, closedAt: to } = this;
    if (!emitter.onSample) return;
    const { wait, waitStart } = difference;
    // Only a second update sets `waitStart` and `superseded`.
    if (waitStart) {
      emitter.emitSuperseded("update", subscription, provider, difference, to, Infinity);
      if (wait) emitter.emitWait(wait, subscription, provider, waitStart, to, outcome);
    }
    if (!difference.measured) return;
    const sharedWait = waitStart ? undefined : wait;
    const sample = emitter.getSample().fill(
      sharedWait,
      subscription,
      provider,
      difference,
      to,
      outcome,
    );
    sample.kind = difference.kind;
    sample.openedBy = difference.openedBy;
    sample.closedBy = closedBy;
    emitter.onSample(sample);
  }

  #updateCounts(subscription: Subscription, { kind, measured }: Difference, by: number): void {
    this.openCount += by;
    if (kind === "ghost") subscription.ghostCount += by;
    if (!measured) return;
    // A computed key would be slower on the hot path.
    if (kind === "missing") this.openByKind.missing += by;
    else if (kind === "ghost") this.openByKind.ghost += by;
    else this.openByKind.outdated += by;
  }
}

function getChangeCause({ by, opens }: Change): ChangeCause {
  return by === "reach" ? by : opens ?? "view";
}
