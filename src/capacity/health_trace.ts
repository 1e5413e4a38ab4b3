import { GeneratorLoad } from "../analysis/health/generator.ts";
import type { HistoryRecord, RecordOf } from "../history/records.ts";

/** Collects the history records that describe the health of the servers and the generator. */
export class HealthTrace {
  beginAt?: number;
  endAt = 0;
  /** The indexes of the steps that acted on a server. */
  readonly serverSteps = new Set<number>();
  readonly samples: RecordOf<"server">[] = [];
  readonly usage: RecordOf<"generator">[] = [];
  readonly crashes: RecordOf<"server-died">[] = [];
  readonly invalid: RecordOf<"invalid">[] = [];
  readonly #loadBeforeCrash = new GeneratorLoad();
  readonly #sourcesSeenAfterCrash = new Set<string>();

  addRecord(record: HistoryRecord): void {
    if (record.type === "begin") this.beginAt = record.t;
    if (record.type === "end") this.endAt = record.t;
    if (record.type === "act" && record.servers?.length) this.serverSteps.add(record.step);
    if (record.type === "server") this.samples.push(record);
    if (record.type === "generator") this.usage.push(record);
    if (record.type === "server-died") this.crashes.push(record);
    if (record.type === "invalid") this.invalid.push(record);
    if (record.type !== "lag" || this.#sourcesSeenAfterCrash.has(record.source)) return;
    // Lag is recorded after it occurs, so each source's first record after a crash still counts.
    this.#loadBeforeCrash.addRecord(record);
    if (this.crashes.length > 0) this.#sourcesSeenAfterCrash.add(record.source);
  }

  /** Up to the first server crash, after which client retries overload the generator. */
  get lagP99(): number {
    return this.#loadBeforeCrash.metrics.lag.p99 ?? 0;
  }
}
