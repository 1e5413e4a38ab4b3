import { sum } from "../../common/collections.ts";
import { formatCountWithNoun } from "../../common/format.ts";
import { roundTimestamp } from "../../common/time.ts";
import type { HeatMap } from "../explanation.ts";
import { IdTable } from "../tracking/id_collections.ts";
import type { Subscription } from "../tracking/model.ts";
import type { DifferenceSample } from "../tracking/sample.ts";
import type { Buckets, Track } from "./buckets.ts";

/** Exceeded only if there are more groups than this, since a row never mixes groups. */
const MAX_ROWS = 48;

interface RowMembers {
  consumers: number;
  lowestId: number;
  highestId: number;
}

interface HeatRow extends RowMembers {
  /** In `HeatMapRecorder.#allRows`. */
  index: number;
  /** Both cover the differences that closed in each bucket. All ages are derived from them. */
  longestMs: Track;
  earliestFrom: Track;
  /** The same two for the current bucket, as plain fields for the hot path. */
  currentLongestMs: number;
  currentEarliestFrom: number;
  mergedInto?: HeatRow;
}

interface HeatGroup {
  /** By consumer id: 1 for the first to subscribe, and so on. */
  ranks: IdTable;
  size: number;
  consumersPerRow: number;
  rows: HeatRow[];
}

/** The age of the oldest stale entry, by consumer and time. Rows merge beyond `MAX_ROWS`. */
export class HeatMapRecorder {
  readonly #groups = new Map<string | undefined, HeatGroup>();
  /** By `Subscription.heatRowIndex`. It includes the rows that were merged into others. */
  readonly #allRows: HeatRow[] = [];

  constructor(readonly buckets: Buckets) {
    buckets.onClose.push(() => this.#closeBucket());
  }

  assignRow(subscription: Subscription): void {
    const { consumer } = subscription;
    const group = this.#groups.getOrInsertComputed(
      subscription.group,
      () => ({ ranks: new IdTable(), size: 0, consumersPerRow: 1, rows: [] }),
    );
    if (group.ranks.get(consumer) === 0) this.#addConsumer(group, consumer);
    const rank = group.ranks.get(consumer) - 1;
    subscription.heatRowIndex = group.rows[Math.floor(rank / group.consumersPerRow)].index;
  }

  /** `sample` must close in the current bucket. */
  addSample({ subscription, from, to }: DifferenceSample): void {
    let row = this.#allRows[subscription.heatRowIndex];
    while (row.mergedInto) subscription.heatRowIndex = (row = row.mergedInto).index;
    if (to - from > row.currentLongestMs) row.currentLongestMs = to - from;
    if (from < row.currentEarliestFrom) row.currentEarliestFrom = from;
  }

  get heatMap(): HeatMap {
    this.#closeBucket();
    const rows = [...this.#groups].flatMap(([group, { rows }]) =>
      rows.map((row) => {
        const oldestMs = this.#computeAges(row);
        return { label: formatRowLabel(row), group, consumers: row.consumers, oldestMs };
      })
    );
    return { bucketMs: this.buckets.widthMs, rows };
  }

  #closeBucket(): void {
    for (const { rows } of this.#groups.values()) {
      for (const row of rows) {
        row.longestMs.addValue(this.buckets.current, row.currentLongestMs);
        row.earliestFrom.addValue(this.buckets.current, row.currentEarliestFrom);
        row.currentLongestMs = 0;
        row.currentEarliestFrom = Infinity;
      }
    }
  }

  #computeAges({ longestMs, earliestFrom }: HeatRow): number[] {
    const ages = [];
    let openSince = Infinity;
    for (let index = this.buckets.current; index >= 0; index--) {
      const openAgeMs = this.buckets.getStart(index + 1) - openSince;
      ages.push(roundTimestamp(Math.max(longestMs.values[index] || 0, openAgeMs)));
      if (earliestFrom.values[index] < openSince) openSince = earliestFrom.values[index];
    }
    return ages.reverse();
  }

  #addConsumer(group: HeatGroup, id: number): void {
    const row = group.rows[Math.floor(group.size / group.consumersPerRow)] ??= {
      index: this.#allRows.length,
      consumers: 0,
      lowestId: id,
      highestId: id,
      longestMs: this.buckets.createTrack(Math.max),
      earliestFrom: this.buckets.createTrack(Math.min),
      currentLongestMs: 0,
      currentEarliestFrom: Infinity,
      mergedInto: undefined,
    };
    this.#allRows[row.index] = row;
    mergeMembers(row, { consumers: 1, lowestId: id, highestId: id });
    group.ranks.set(id, ++group.size);
    if (row.consumers > 1) return;
    const groups = [...this.#groups.values()];
    if (sum(groups.map(({ rows }) => rows.length)) <= MAX_ROWS) return;
    const largest = groups.reduce((a, b) => b.rows.length > a.rows.length ? b : a);
    if (largest.rows.length > 1) this.#halve(largest);
  }

  #halve(group: HeatGroup): void {
    this.#closeBucket();
    group.consumersPerRow *= 2;
    for (let index = 1; index < group.rows.length; index += 2) {
      const [into, row] = [group.rows[index - 1], group.rows[index]];
      row.mergedInto = into;
      mergeMembers(into, row);
      for (const key of ["longestMs", "earliestFrom"] as const) {
        row[key].values.forEach((value, bucket) => into[key].addValue(bucket, value));
        this.buckets.tracks.delete(row[key]);
      }
    }
    group.rows = group.rows.filter(({ mergedInto }) => !mergedInto);
  }
}

function mergeMembers(row: RowMembers, other: RowMembers): void {
  row.consumers += other.consumers;
  row.lowestId = Math.min(row.lowestId, other.lowestId);
  row.highestId = Math.max(row.highestId, other.highestId);
}

function formatRowLabel({ consumers, lowestId, highestId }: HeatRow): string {
  if (consumers === 1) return lowestId < 0 ? `subscription ${-lowestId}` : `consumer ${lowestId}`;
  return lowestId < 0
    ? formatCountWithNoun(consumers, "subscription")
    : `${formatCountWithNoun(consumers, "consumer")}, ${lowestId} to ${highestId}`;
}
