import { range } from "../../common/collections.ts";
import { addMs } from "../../common/time.ts";
import type { Column } from "../explanation.ts";
import { roundToThousandths } from "../health/host_load.ts";

const MAX_BUCKETS = 240;
/** Doubling it reaches 1 s, the interval at which servers are sampled. */
const INITIAL_WIDTH_MS = 62.5;

/** Combines two values that fall into one bucket. */
type Merge = (earlier: number, later: number) => number;

export const SUM: Merge = (earlier, later) => earlier + later;
export const LAST: Merge = (_earlier, later) => later;

/** A value for each bucket. */
export class Track {
  /** NaN marks a bucket without a value. */
  readonly values = new Float64Array(MAX_BUCKETS).fill(NaN);

  constructor(readonly merge: Merge) {}

  addValue(index: number, value: number): void {
    if (Number.isNaN(value)) return;
    const existing = this.values[index];
    this.values[index] = Number.isNaN(existing) ? value : this.merge(existing, value);
  }

  /** A faster `addValue` for a track that merges by `SUM`. */
  addToSum(index: number, value: number): void {
    this.values[index] = (this.values[index] || 0) + value;
  }

  halve(): void {
    const before = this.values.slice();
    this.values.fill(NaN);
    before.forEach((value, index) => this.addValue(index >> 1, value));
  }
}

/** Divides a timeline of unknown length into at most `MAX_BUCKETS` buckets of equal width. */
export class Buckets {
  widthMs = INITIAL_WIDTH_MS;
  /** The index of the bucket that contains the latest record. */
  current = 0;
  currentEnd = 0;
  /** In history time, by index. */
  readonly #starts = new Float64Array(MAX_BUCKETS + 1);
  readonly tracks = new Set<Track>();
  readonly onClose: (() => void)[] = [];

  constructor(readonly begin: number) {
    this.#computeStarts();
    this.currentEnd = this.getStart(1);
  }

  createTrack(merge: Merge): Track {
    const track = new Track(merge);
    this.tracks.add(track);
    return track;
  }

  /** In history time. */
  getStart(index: number): number {
    return this.#starts[index];
  }

  getIndex(t: number): number {
    return Math.min(this.current, Math.floor(addMs(t, -this.begin) / this.widthMs));
  }

  openNext(): void {
    for (const close of this.onClose) close();
    if (++this.current === MAX_BUCKETS) {
      for (const track of this.tracks) track.halve();
      this.current /= 2;
      this.widthMs *= 2;
      this.#computeStarts();
    }
    this.currentEnd = this.getStart(this.current + 1);
  }

  map<T>(getValue: (index: number) => T): T[] {
    return range(this.current + 1).map(getValue);
  }

  toColumn({ values }: Track, absent: number | null = null): Column {
    return this.map((index) => Number.isNaN(values[index]) ? absent : values[index]);
  }

  toRatioColumn(numerator: Track, { values }: Track): Column {
    return this.toColumn(numerator).map((sum, i) => sum && roundToThousandths(sum / values[i]));
  }

  #computeStarts(): void {
    this.#starts.set(this.#starts.map((_, index) => addMs(this.begin, index * this.widthMs)));
  }
}
