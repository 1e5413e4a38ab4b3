// Worker thread that responds to each message with the next block of a history.
import { parentPort, workerData } from "node:worker_threads";
import { InputError } from "../common/errors.ts";
import type { Block } from "./block.ts";
import { parseBlocks } from "./parser.ts";
import { HistoryDamageError } from "./unzip.ts";

/** `records` is sent as JSON, which is faster to deserialize than a structured clone. */
export type ParserResponse =
  | Omit<Block, "records"> & { records: string }
  | { isComplete: boolean }
  | { problem: string; isDamage: boolean };

function sendResponse(response: ParserResponse, ...transferred: ArrayBuffer[]): void {
  parentPort!.postMessage(response, transferred);
}

const blocks = parseBlocks(workerData);
parentPort!.on("message", () =>
  blocks.next().then(({ done, value }) => {
    if (done) return sendResponse({ isComplete: value });
    const { times, fields, records } = value;
    sendResponse({ times, fields, records: JSON.stringify(records) }, times.buffer, fields.buffer);
  }, (error) => {
    if (!(error instanceof InputError)) throw error;
    sendResponse({ problem: error.message, isDamage: error instanceof HistoryDamageError });
  }));
