import type { Histogram } from "hdr-histogram-js";
// Deferred: its evaluation takes 30 ms, and a small run needs no histogram.
import defer * as hdr from "hdr-histogram-js";
import { MICROSECONDS_PER_MS } from "../../common/time.ts";

/** The maximum width of a histogram bucket relative to its values, at three significant digits. */
const MAX_RELATIVE_BUCKET_WIDTH = 1 / 1024;
/** Histogram buckets have width 1 below this. From it on, the width doubles at each power of 2. */
const EXACT_LIMIT = 2048;
/**
 * Values are buffered up to this count. Most slices of a run have fewer, and never need a histogram.
 * The others record in bursts, which keeps one histogram at a time in the CPU cache.
 */
const MAX_BUFFERED = { dense: 8192, sparse: 4096 };
/** About 71 minutes, in microseconds. */
const MAX_BUFFERED_VALUE = 2 ** 32 - 1;
const EMPTY_BUFFER = new Uint32Array();

const histogramFinalizer = new FinalizationRegistry<Histogram>((histogram) => histogram.destroy());
/** Reused to sum the parts of a distribution when its percentiles are read. */
let scratchHistogram: Histogram | undefined;

/** Durations in bounded memory. The maximum is exact, and percentiles are within 0.1%. */
export class Distribution {
  count = 0;
  #max = 0;
  #buffer = EMPTY_BUFFER;
  #bufferedCount = 0;
  #histogram?: Histogram;
  #merged?: Distribution[];

  /** `sparse` saves memory where there are thousands of distributions, and costs time. */
  constructor(readonly sparse = false) {}

  static combine(...parts: Distribution[]): Distribution {
    const combined = new Distribution();
    for (const part of parts) combined.merge(part);
    return combined;
  }

  /** `microseconds` must be an integer. */
  add(microseconds: number): void {
    this.count++;
    if (microseconds > this.#max) this.#max = microseconds;
    if (microseconds > MAX_BUFFERED_VALUE) return this.#getHistogram().recordValue(microseconds);
    if (this.#bufferedCount === this.#buffer.length) this.#growOrFlushBuffer();
    this.#buffer[this.#bufferedCount++] = microseconds;
  }

  /** Nothing may be added to `other` afterwards. */
  merge(other: Distribution): void {
    if (other.count === 0) return;
    this.count += other.count;
    this.#max = Math.max(this.#max, other.#max);
    (this.#merged ??= []).push(other);
  }

  /** Nearest-rank values in ms, with `infiniteCount` extra infinite samples. Empty without samples. */
  getPercentiles(shares: number[], infiniteCount = 0): number[] {
    const total = this.count + infiniteCount;
    if (total === 0) return [];
    let getBucketEnd: ((rank: number) => number) | undefined;
    const max = this.#max;
    return shares.map((share) => {
      const rank = Math.max(1, Math.ceil(share * total - 1e-9));
      if (rank > this.count) return Infinity;
      if (rank === this.count) return max / MICROSECONDS_PER_MS;
      const high = (getBucketEnd ??= this.#createRankLookup())(rank);
      // Every value in the bucket is equally accurate; the roundest implies the least precision.
      return findRoundestValue(high * (1 - MAX_RELATIVE_BUCKET_WIDTH), Math.min(high, max)) /
        MICROSECONDS_PER_MS;
    });
  }

  /** Returns a function from a rank to the highest value in that sample's histogram bucket. */
  #createRankLookup(): (rank: number) => number {
    const parts = this.#listParts([]);
    // Without a histogram to merge, sorting is faster than clearing and scanning one.
    if (this.count <= MAX_BUFFERED.dense && parts.every((part) => !part.#histogram)) {
      const values = new Uint32Array(this.count);
      let offset = 0;
      for (const part of parts) {
        values.set(part.#buffer.subarray(0, part.#bufferedCount), offset);
        offset += part.#bufferedCount;
      }
      values.sort();
      return (rank) => computeBucketEnd(values[rank - 1]);
    }
    const histogram = scratchHistogram ??= createHistogram(false);
    histogram.reset();
    for (const part of parts) {
      part.#recordBuffer(histogram);
      if (part.#histogram) histogram.add(part.#histogram);
    }
    return (rank) => histogram.getValueAtPercentile(100 * (rank - 0.5) / this.count);
  }

  /** Appends this distribution and all that were merged into it to `parts`. */
  #listParts(parts: Distribution[]): Distribution[] {
    parts.push(this);
    for (const part of this.#merged ?? []) part.#listParts(parts);
    return parts;
  }

  #recordBuffer(histogram: Histogram): void {
    for (let index = 0; index < this.#bufferedCount; index++) {
      histogram.recordValue(this.#buffer[index]);
    }
  }

  #growOrFlushBuffer(): void {
    const previous = this.#buffer;
    if (previous.length < MAX_BUFFERED[this.sparse ? "sparse" : "dense"]) {
      this.#buffer = new Uint32Array(Math.max(16, 2 * previous.length));
      return this.#buffer.set(previous);
    }
    this.#recordBuffer(this.#getHistogram());
    this.#bufferedCount = 0;
  }

  #getHistogram(): Histogram {
    if (!this.#histogram) {
      histogramFinalizer.register(this, this.#histogram = createHistogram(this.sparse));
    }
    return this.#histogram;
  }
}

/** The highest value in the histogram bucket of `value`, which must fit in 32 bits. */
function computeBucketEnd(value: number): number {
  const width = 2 ** (32 - Math.clz32(value / EXACT_LIMIT));
  return value - value % width + width - 1;
}

function createHistogram(sparse: boolean): Histogram {
  // The library's WebAssembly build records three times as fast, but needs an explicit `destroy`.
  hdr.initWebAssemblySync();
  const bitBucketSize = sparse ? "packed" : 64;
  return hdr.build({ useWebAssembly: true, bitBucketSize, numberOfSignificantValueDigits: 3 });
}

function findRoundestValue(low: number, high: number): number {
  let step = 1e9;
  while (high - high % step < low) step /= 10;
  return high - high % step;
}
