import type { CentreSettings } from "../settings.ts";
import { type Change, compareChanges } from "../wire/change.ts";

interface StoreEntry {
  change: Change;
  appliedAt: number;
  /** Set while the key's last record on the bus is not `change`, which compaction would then lose. */
  divergedSince?: number;
}

/** The highest change of each key that a centre has read from the bus. */
export class ChangeStore {
  readonly entries = new Map<string, StoreEntry>();

  constructor(readonly applies: "newer" | "all") {}

  get(key: string): Change | undefined {
    return this.entries.get(key)?.change;
  }

  /** Returns whether `change` replaced the stored one. */
  apply(key: string, change: Change, now: number): boolean {
    const entry = this.entries.get(key);
    const order = entry ? compareChanges(change, entry.change) : 1;
    if (!entry || order > 0 || (order < 0 && this.applies === "all")) {
      this.entries.set(key, { change, appliedAt: now, divergedSince: undefined });
      return true;
    }
    entry.divergedSince = order === 0 ? undefined : entry.divergedSince ?? now;
    return false;
  }

  /** Deletes a removal, but not a newer registration that the tombstone was written after. */
  applyTombstone(key: string, now: number): void {
    const entry = this.entries.get(key);
    if (entry?.change.removed) this.entries.delete(key);
    else if (entry) entry.divergedSince ??= now;
  }

  /** Call it before a replay: an entry that is not replayed is no longer on the bus. */
  markAllDiverged(now: number): void {
    for (const entry of this.entries.values()) entry.divergedSince ??= now;
  }
}

/** The state of a centre that has just caught up. */
export interface RepairContext {
  now: number;
  id: string;
  settings: Pick<CentreSettings, "orphans" | "repair" | "forgetAfter">;
  isLeased(key: string): boolean;
  getSilentSince(centre: string): number;
  /** The later of `since` and the time of the catch-up. */
  getAttachedSince(since: number): number;
}

/** Selects what a centre must publish so that the bus reflects the true state of an entry. */
export function selectRepairAction(
  key: string,
  { change, appliedAt, divergedSince }: StoreEntry,
  context: RepairContext,
): "tombstone" | "expiry" | "republish" | undefined {
  const { now, settings } = context;
  const { removed, lease, owner } = change;
  if (removed && now - appliedAt >= settings.forgetAfter) return "tombstone";
  const needsRepair = settings.repair && divergedSince !== undefined;
  if (lease === 0) return needsRepair ? "republish" : undefined;
  if (owner === context.id) {
    if (context.isLeased(key)) return needsRepair ? "republish" : undefined;
    // Its provider may have moved during an outage, to a centre that has not yet published that.
    return now - context.getAttachedSince(-Infinity) > lease ? "expiry" : undefined;
  }
  // Only its owner may republish a leased entry: this centre may have missed its removal.
  if (needsRepair && now - context.getAttachedSince(divergedSince) > lease) return "expiry";
  if (settings.orphans === "expire" && now - context.getSilentSince(owner) > lease) return "expiry";
}
