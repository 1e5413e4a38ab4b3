import { sum } from "../../common/collections.ts";
import { toMicroseconds } from "../../common/time.ts";
import type { HistoryRecord, RecordOf } from "../../history/records.ts";
import { Distribution } from "../metrics/distribution.ts";
import type { Reading } from "../metrics/reading.ts";
import { isInWindow, type Window } from "../window.ts";

export interface GeneratorMetrics {
  /** The maximum over all steps and workers, so that sources without lag cannot dilute it. */
  lag: { p99: number | null; max: number | null; source?: string };
  cpuSeconds: number | null;
  peakMemoryBytes: number | null;
  processes: number | null;
  /** The clients that were running at the end. */
  clients: number | null;
  peakClients: number | null;
  connectRetries: number | null;
}

/** The load generator's lag and resource usage. */
export class GeneratorLoad {
  readonly #lag = new Map<string, Distribution>();
  #latest?: RecordOf<"generator">;
  #peakMemoryBytes: number | null = null;
  #peakClients: number | null = null;

  addRecord(record: HistoryRecord): void {
    if (record.type === "lag") {
      const lag = this.#lag.getOrInsertComputed(record.source, () => new Distribution());
      for (const ms of record.ms) lag.add(toMicroseconds(ms));
    } else if (record.type === "generator") {
      this.#latest = record;
      this.#peakMemoryBytes = Math.max(this.#peakMemoryBytes ?? 0, record.memoryBytes);
      this.#peakClients = Math.max(this.#peakClients ?? 0, record.clients);
    }
  }

  get metrics(): GeneratorMetrics {
    const findWorstLag = (share: number) =>
      [...this.#lag].map(([source, lag]) => ({ source, ms: lag.getPercentiles([share])[0] ?? 0 }))
        .sort((a, b) => b.ms - a.ms).at(0);
    const p99 = findWorstLag(0.99);
    return {
      lag: { p99: p99?.ms ?? null, max: findWorstLag(1)?.ms ?? null, source: p99?.source },
      cpuSeconds: this.#latest?.cpuSeconds ?? null,
      peakMemoryBytes: this.#peakMemoryBytes,
      processes: this.#latest?.processes ?? null,
      clients: this.#latest?.clients ?? null,
      peakClients: this.#peakClients,
      connectRetries: this.#latest?.connectRetries ?? null,
    };
  }
}

export interface ShardMetrics {
  count: number;
  /** The maximum error of a duration between two shards' records. */
  uncertaintyMs: number;
}

/** The clock uncertainty of a sharded run. Shard 1 is the reference clock. */
export class ShardClocks {
  readonly #uncertaintyMs = new Map<number, number>();

  addRecord({ shard, uncertaintyMs }: RecordOf<"clock">): void {
    const worst = Math.max(this.#uncertaintyMs.get(shard) ?? 0, uncertaintyMs);
    this.#uncertaintyMs.set(shard, worst).set(1, 0);
  }

  /** Undefined if the run had no shards. */
  get metrics(): ShardMetrics | undefined {
    const worstFirst = [...this.#uncertaintyMs.values()].sort((a, b) => b - a);
    if (worstFirst.length === 0) return undefined;
    return { count: worstFirst.length, uncertaintyMs: sum(worstFirst.slice(0, 2)) };
  }
}

export interface FailedRequests {
  request: string;
  count: number;
  firstReason: string;
}

/** The requests to which real clients responded with an error, by request type. */
export class RequestFailures {
  readonly #byRequest = new Map<string, FailedRequests>();
  readonly #times: number[] = [];

  constructor(readonly hasRealClients = false) {}

  addRecord(record: HistoryRecord): void {
    if (record.type !== "request-failed") return;
    const { t, request, reason } = record;
    this.#times.push(t);
    this.#byRequest.getOrInsert(request, { request, count: 0, firstReason: reason }).count++;
  }

  /** `clients.failedRequests` within `window`. */
  readMetric(window: Window): Reading {
    const value = this.#times.filter((t) => isInWindow(window, t)).length;
    return { value, sampled: this.hasRealClients || value > 0 };
  }

  get all(): FailedRequests[] {
    return [...this.#byRequest.values()];
  }
}
