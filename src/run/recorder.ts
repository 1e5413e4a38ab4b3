import { ViewTracker } from "../analysis/tracking/tracker.ts";
import { type Clock, roundTimestamp } from "../common/time.ts";
import {
  type Deliveries,
  findDeliveryOffset,
  STRIDE,
  TICKS_PER_MS,
} from "../history/deliveries.ts";
import { RecordMerger } from "../history/record_merger.ts";
import type { RecordOf, Untimed } from "../history/records.ts";
import type { HistoryWriter } from "../history/writer.ts";

const FLUSH_INTERVAL_MS = 1000;

/** Record types that affect the verdict, and so are kept even if they arrive after the end. */
const KEPT_PAST_END = new Set([
  "run",
  "invalid",
  "proof",
  "lag",
  "generator",
  "server-died",
  "session-unverified",
  "clock",
]);

export type RunEnding = Pick<RecordOf<"end">, "settled" | "cause">;

/** Merges the records of all processes into the history, and feeds them to a live `tracker`. */
export class Recorder {
  readonly tracker = new ViewTracker();
  readonly merger = new RecordMerger();
  /** `tracker` has received every record before this time. */
  processedUntil = 0;
  #flushedUntil = 0;
  #ended = false;

  constructor(readonly clock: Clock, readonly writer: HistoryWriter) {}

  record(record: Untimed, t = this.clock.now()): void {
    this.merger.add([{ t: roundTimestamp(t), ...record }]);
  }

  /** Processes the complete records. This process will write none before `localWatermark`. */
  advance(localWatermark: number): void {
    if (this.#ended) return;
    this.processedUntil = Math.min(roundTimestamp(localWatermark), this.merger.completeUntil);
    const deliveries = this.merger.takeDeliveriesBefore(this.processedUntil);
    let offset = 0;
    for (const record of this.merger.takeBefore(this.processedUntil)) {
      const end = findDeliveryOffset(deliveries, record.t, offset);
      this.#processDeliveries(deliveries, offset, end);
      offset = end;
      this.tracker.addRecord(record);
      this.writer.write([record]);
    }
    this.#processDeliveries(deliveries, offset, deliveries.length);
    if (this.processedUntil - this.#flushedUntil < FLUSH_INTERVAL_MS) return;
    this.#flushedUntil = this.processedUntil;
    this.writer.flush();
  }

  /** Ends the run at `processedUntil`, so that the clients' shutdown is not measured. */
  markEnded(): void {
    this.#ended = true;
  }

  close(ending?: RunEnding): Promise<void> {
    const t = this.processedUntil;
    const late = this.merger.takeBefore(Infinity).filter(({ type }) => KEPT_PAST_END.has(type));
    this.writer.write([
      ...late.map((record) => ({ ...record, t })),
      { t, type: "end", ...ending },
    ]);
    return this.writer.close();
  }

  #processDeliveries(deliveries: Deliveries, start: number, end: number): void {
    for (let i = start; i < end; i += STRIDE) {
      const t = deliveries[i] / TICKS_PER_MS;
      this.tracker.addDelivery(t, deliveries[i + 1], deliveries[i + 2], deliveries[i + 3]);
    }
    this.writer.writeDeliveries(deliveries, start, end);
  }
}
