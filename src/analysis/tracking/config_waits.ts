import type { HistoryRecord } from "../../history/records.ts";
import {
  type ObservedService,
  type Observer,
  type Outcome,
  type StepSets,
  type SupersededWait,
  UNASSIGNED,
  type WaitStart,
} from "./model.ts";
import type { SampleEmitter } from "./sample.ts";

interface Watch extends Observer {
  revision: number;
  /** `measured` is true if the wait opened after `begin`. */
  wait?: WaitStart & { measured: boolean };
  /** Oldest first. */
  superseded: SupersededWait[];
}

interface ConfigKey extends ObservedService {
  revision: number;
  /** The step that published the latest value. */
  step?: number;
  watches: Map<number, Watch>;
}

/** Measures each interval in which a watcher has an older value than the latest published. */
export class ConfigWaits {
  openCount = 0;
  /** When the last wait closed. */
  closedAt = 0;
  #measuring = false;
  readonly #keys = new Map<string, ConfigKey>();

  constructor(readonly stepSets: StepSets, readonly emitter: SampleEmitter) {}

  addRecord(record: HistoryRecord): void {
    const { t } = record;
    if (record.type === "begin") this.#measuring = true;
    if (record.type === "end") {
      for (const { watches } of this.#keys.values()) {
        for (const watch of watches.values()) this.#close(watch, t, "never");
      }
    }
    if (!("key" in record)) return;
    const key = this.#keys.getOrInsertComputed(
      record.key,
      (name) => ({ name, sliceIndex: UNASSIGNED, revision: 0, watches: new Map() }),
    );
    if (record.type === "publish") {
      const { revision } = key;
      key.revision = record.revision;
      key.step = record.step;
      for (const watch of key.watches.values()) {
        if (watch.wait?.measured) watch.superseded.push({ ...watch.wait, revision });
        if (watch.wait) this.openCount--;
        watch.wait = undefined;
        this.#reconcile(key, watch, t, key.step);
      }
      return;
    }
    const existing = key.watches.get(record.consumer);
    if (record.type === "config") {
      if (!existing) return;
      existing.revision = record.revision;
      this.emitter.emitSuperseded("config", existing, undefined, existing, t, existing.revision);
      return this.#reconcile(key, existing, t, key.step);
    }
    if (existing) this.#close(existing, t, "cancelled");
    if (record.type === "unwatch") return void key.watches.delete(record.consumer);
    const { consumer, group, revision } = record;
    const watch = {
      consumer,
      group,
      revision,
      service: key,
      routeIndex: UNASSIGNED,
      superseded: [],
    };
    key.watches.set(consumer, watch);
    this.#reconcile(key, watch, t, record.step);
  }

  #reconcile(key: ConfigKey, watch: Watch, t: number, step?: number): void {
    if (watch.revision >= key.revision) return this.#close(watch, t, "closed");
    if (watch.wait) return;
    watch.wait = { since: t, steps: this.stepSets.getSingleton(step), measured: this.#measuring };
    this.openCount++;
  }

  #close(watch: Watch, to: number, outcome: Outcome): void {
    this.emitter.emitSuperseded("config", watch, undefined, watch, to, Infinity);
    if (!watch.wait) return;
    if (watch.wait.measured) {
      this.emitter.emitWait("config", watch, undefined, watch.wait, to, outcome);
    }
    watch.wait = undefined;
    this.openCount--;
    this.closedAt = to;
  }
}
