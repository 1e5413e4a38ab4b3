import { type Deliveries, findDeliveryOffset, mergeDeliveries } from "./deliveries.ts";
import type { HistoryRecord } from "./records.ts";

/**
 * The order of records with equal `t`: run markers, then ground truth, then config values.
 * Subscriptions close before provider changes and open after them. Otherwise clients that stop
 * together would leave zero-length samples, which lower every percentile.
 */
const TIE_ORDER: Partial<Record<HistoryRecord["type"], number>> = {
  run: -4,
  begin: -3,
  unsubscribe: -2,
  unwatch: -2,
  unreachable: -1,
  reachable: -1,
  subscribe: 1,
  watch: 1,
  config: 2,
};

function getSubscriptionKey(record: { sub: number } | { consumer: number; key: string }) {
  return "sub" in record ? record.sub : `${record.consumer} ${record.key}`;
}

function sortRecords(records: HistoryRecord[]): HistoryRecord[] {
  const openedAt = new Map<number | string, number>();
  const zeroLengthEnds = new Set<HistoryRecord>();
  for (const record of records) {
    const { type, t } = record;
    if (type === "subscribe" || type === "watch") openedAt.set(getSubscriptionKey(record), t);
    if (type !== "unsubscribe" && type !== "unwatch") continue;
    if (openedAt.get(getSubscriptionKey(record)) === t) zeroLengthEnds.add(record);
  }
  const getRank = (record: HistoryRecord) =>
    TIE_ORDER[zeroLengthEnds.has(record) ? "subscribe" : record.type] ?? 0;
  return records.sort((a, b) => a.t - b.t || getRank(a) - getRank(b));
}

/** Merges the records of several sources in time order, up to the lowest watermark. */
export class RecordMerger {
  readonly #watermarks = new Map<string, number>();
  #pending: HistoryRecord[] = [];
  readonly #deliveriesBySource = new Map<string, Deliveries>();

  add(records: readonly HistoryRecord[]): void {
    for (const record of records) this.#pending.push(record);
  }

  /** `deliveries` are not earlier than those that `source` has added before. */
  addDeliveries(source: string, deliveries: Deliveries): void {
    const pending = this.#deliveriesBySource.get(source) ?? [];
    this.#deliveriesBySource.set(
      source,
      pending.length > 0 ? pending.concat(deliveries) : deliveries,
    );
  }

  /** Declares that `source` will add no record earlier than `t`. */
  setWatermark(source: string, t: number): void {
    this.#watermarks.set(source, t);
  }

  /** Every record before this time has been added. */
  get completeUntil(): number {
    return Math.min(...this.#watermarks.values());
  }

  takeBefore(t: number): HistoryRecord[] {
    const ready = this.#pending.filter((record) => record.t < t);
    this.#pending = this.#pending.filter((record) => record.t >= t);
    return sortRecords(ready);
  }

  /** A delivery follows the records of the same time. */
  takeDeliveriesBefore(t: number): Deliveries {
    let merged: Deliveries = [];
    for (const pending of this.#deliveriesBySource.values()) {
      merged = mergeDeliveries(merged, pending.splice(0, findDeliveryOffset(pending, t)));
    }
    return merged;
  }
}
