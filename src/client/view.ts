import type { RecordBuffer } from "./record_buffer.ts";
import { RevisionMap } from "./revision_map.ts";

/** The providers that one subscription would call now. Every change is recorded. */
export class View {
  readonly #revisions = new RevisionMap();
  /** The subscription's id in the history. Absent while the consumer is down or paused. */
  sub?: number;

  constructor(readonly service: string, readonly records: RecordBuffer) {}

  has(id: number, revision: number): boolean {
    return this.#revisions.get(id) === revision;
  }

  set(id: number, revision: number): void {
    if (this.#revisions.set(id, revision) && this.sub !== undefined) {
      this.records.recordAddition(this.sub, id, revision);
    }
  }

  delete(id: number): void {
    if (this.#revisions.delete(id) && this.sub !== undefined) {
      this.records.recordRemoval(this.sub, id);
    }
  }

  retainOnly(ids: { has(id: number): boolean }): void {
    for (const id of this.#revisions.filterIds((id) => !ids.has(id))) this.delete(id);
  }

  replaceAll(revisions: ReadonlyMap<number, number>): void {
    revisions.forEach((revision, id) => this.set(id, revision));
    this.retainOnly(revisions);
  }

  /** The cached list that a new subscription starts from. */
  getSnapshot(): { view?: number[]; revisions?: Record<string, number> } {
    const view = this.#revisions.filterIds(() => true);
    if (view.length === 0) return {};
    const entries = view.map((id) => [id, this.#revisions.get(id)]);
    return { view, revisions: Object.fromEntries(entries.filter(([, revision]) => revision)) };
  }
}

/** The revision of one configuration key that a client would use now. Every change is recorded. */
export class ConfigView {
  /** 0 until it has a value. */
  revision = 0;
  /** Absent while the client is down or paused. */
  consumer?: number;

  constructor(readonly key: string, readonly records: RecordBuffer) {}

  set(revision: number): void {
    if (revision === this.revision) return;
    this.revision = revision;
    const { consumer, key } = this;
    if (consumer !== undefined) this.records.write({ type: "config", consumer, key, revision });
  }
}
