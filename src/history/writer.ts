import { Buffer } from "node:buffer";
import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { constants, createGzip } from "node:zlib";
import { getErrorMessage, RunError } from "../common/errors.ts";
import type { Deliveries } from "./deliveries.ts";
import type { HistoryRecord } from "./records.ts";
import { HISTORY_FILE } from "./run_directory.ts";
import { formatViewLines } from "./view_formatter.ts";

export class HistoryWriter {
  // Flushed at each write, so that the history of a killed run can still be read.
  readonly #gzip = createGzip({ level: 1, flush: constants.Z_SYNC_FLUSH });
  readonly #written: Promise<void>;
  /** Encoded at once, because concatenated strings would outlive the young generation. */
  readonly #unflushed: Buffer[] = [];

  constructor(path: string, onError: (error: RunError) => void) {
    this.#written = pipeline(this.#gzip, createWriteStream(path)).catch((error) => {
      throw new RunError("write-failed", `Cannot write ${HISTORY_FILE}: ${getErrorMessage(error)}`);
    });
    this.#written.catch(onError);
  }

  write(records: readonly HistoryRecord[]): void {
    for (const record of records) this.#unflushed.push(Buffer.from(JSON.stringify(record) + "\n"));
  }

  /** Writes the deliveries from offset `start` to `end`. */
  writeDeliveries(deliveries: Deliveries, start: number, end: number): void {
    if (start < end) this.#unflushed.push(Buffer.from(formatViewLines(deliveries, start, end)));
  }

  flush(): void {
    if (this.#unflushed.length > 0) this.#gzip.write(Buffer.concat(this.#unflushed.splice(0)));
  }

  /** Rejects if any write failed, since the history cannot record that. */
  close(): Promise<void> {
    this.flush();
    this.#gzip.end();
    return this.#written;
  }
}
