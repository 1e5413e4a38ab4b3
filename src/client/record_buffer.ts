import { type Clock, roundTimestamp } from "../common/time.ts";
import { REMOVAL } from "../history/block.ts";
import { type Deliveries, TICKS_PER_MS } from "../history/deliveries.ts";
import type { HistoryRecord, Untimed } from "../history/records.ts";

/** Consecutive changes to one view within 0.05 ms get the same time, and so share a record. */
const COALESCE_WINDOW_TICKS = 5;

/** Buffers the history records of one process until `drain`. */
export class RecordBuffer {
  #records: HistoryRecord[] = [];
  #deliveries: Deliveries = [];
  /** The subscription of the latest delivery, unless a record has been written since. */
  #openSub = -1;
  #openTicks = 0;

  constructor(readonly clock: Clock) {}

  write(record: Untimed, t = this.clock.now()): void {
    this.#openSub = -1;
    this.#records.push({ t: roundTimestamp(t), ...record });
  }

  recordAddition(sub: number, id: number, revision: number): void {
    const ticks = Math.round(this.clock.now() * TICKS_PER_MS);
    if (sub !== this.#openSub || ticks - this.#openTicks >= COALESCE_WINDOW_TICKS) {
      this.#openSub = sub;
      this.#openTicks = ticks;
    }
    this.#deliveries.push(this.#openTicks, sub, id, revision);
  }

  recordRemoval(sub: number, id: number): void {
    this.recordAddition(sub, id, REMOVAL);
  }

  drain(): { records: HistoryRecord[]; deliveries: Deliveries } {
    const drained = { records: this.#records, deliveries: this.#deliveries };
    this.#records = [];
    this.#deliveries = [];
    this.#openSub = -1;
    return drained;
  }
}
