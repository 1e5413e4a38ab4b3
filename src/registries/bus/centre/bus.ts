import { Buffer } from "node:buffer";
import type { Endpoint } from "../../../network/socket.ts";

/** `connectTo` is the broker's `advertised` address, or a proxy port that leads to it. */
export interface BrokerRoute {
  advertised: Endpoint;
  connectTo: Endpoint;
}

/** A null value is a tombstone: the bus may discard the key. */
export interface BusRecord {
  key: string;
  value: string | null;
}

export interface BusReader {
  /** Delivers each record once, in log order. An empty `records` still signals progress. */
  onRecords(records: BusRecord[]): void;
  /** No more records will be delivered. */
  onError(error: Error): void;
}

/** Resolves when the bus has acknowledged `records`. */
export type BusWriter = (records: BusRecord[]) => Promise<void>;

/** A backend: one ordered log that retains at least the last record of each key. */
export interface Bus {
  /** The maximum size of the keys and values in one write. */
  maxBatchBytes: number;
  /** Each call opens a new connection, which `signal` closes. */
  connect(reader: BusReader, signal: AbortSignal): Promise<BusWriter>;
}

const RECORD_OVERHEAD_BYTES = 20;

/** The unwritten records, in order, with only the latest value of each key. */
export class WriteQueue extends Map<string, BusRecord["value"]> {
  takeBatch(maxRecords: number, maxBytes: number): BusRecord[] {
    const batch = [];
    let bytes = 0;
    for (const [key, value] of this) {
      bytes += Buffer.byteLength(key) + Buffer.byteLength(value ?? "") + RECORD_OVERHEAD_BYTES;
      if (batch.length === maxRecords || (batch.length > 0 && bytes > maxBytes)) break;
      batch.push({ key, value });
      this.delete(key);
    }
    return batch;
  }
}
