import type { HistoryRecord, RecordOf } from "./records.ts";

/** Consecutive history records, in a form that is cheap to transfer between threads. */
export interface Block {
  /** The time of each delivery. Its subscription, provider and revision are in `fields`. */
  times: Float64Array<ArrayBuffer>;
  fields: Int32Array<ArrayBuffer>;
  /** The other records. `after` is the number of deliveries that precede each. */
  records: { after: number; record: HistoryRecord }[];
}

const FIELD_COUNT = 3;

export class BlockBuilder {
  #times = new Float64Array(1024);
  #fields = new Int32Array(1024 * FIELD_COUNT);
  #count = 0;
  #records: Block["records"] = [];

  readonly addDelivery: OnDelivery = (t, sub, id, revision) => {
    if (this.#count === this.#times.length) this.#grow();
    const offset = this.#count * FIELD_COUNT;
    this.#times[this.#count++] = t;
    this.#fields[offset] = sub;
    this.#fields[offset + 1] = id;
    this.#fields[offset + 2] = revision;
  };

  addRecord(record: HistoryRecord): void {
    this.#records.push({ after: this.#count, record });
  }

  /** Returns the deliveries and records that were added since the previous call. */
  takeBlock(): Block {
    const [count, records] = [this.#count, this.#records];
    [this.#count, this.#records] = [0, []];
    return {
      times: this.#times.slice(0, count),
      fields: this.#fields.slice(0, count * FIELD_COUNT),
      records,
    };
  }

  #grow(): void {
    const [times, fields] = [this.#times, this.#fields];
    (this.#times = new Float64Array(2 * times.length)).set(times);
    (this.#fields = new Int32Array(2 * fields.length)).set(fields);
  }
}

export function replayBlock(
  { times, fields, records }: Block,
  onRecord: (record: HistoryRecord) => void,
  onDelivery: OnDelivery,
): void {
  let next = 0;
  for (let index = 0; index <= records.length; index++) {
    const isLast = index === records.length;
    for (const end = isLast ? times.length : records[index].after; next < end; next++) {
      const offset = next * FIELD_COUNT;
      onDelivery(times[next], fields[offset], fields[offset + 1], fields[offset + 2]);
    }
    if (!isLast) onRecord(records[index].record);
  }
}

/** The `revision` of a delivery that removes a provider. */
export const REMOVAL = -1;

/** Receives one entry of a `view` record: subscription `sub` lists provider `id` at `revision`. */
export type OnDelivery = (t: number, sub: number, id: number, revision: number) => void;

export function emitDeliveries(record: RecordOf<"view">, onDelivery: OnDelivery): void {
  const { t, sub, add = [], remove = [], revisions } = record;
  for (const id of remove) onDelivery(t, sub, id, REMOVAL);
  for (const id of add) onDelivery(t, sub, id, revisions?.[id] ?? 0);
}
