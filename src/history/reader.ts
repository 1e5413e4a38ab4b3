import { on } from "node:events";
import { Worker } from "node:worker_threads";
import { InputError } from "../common/errors.ts";
import { type Block, type OnDelivery, replayBlock } from "./block.ts";
import { parseBlocks, type ParseRequest } from "./parser.ts";
import type { ParserResponse } from "./parser_thread.ts";
import type { HistoryRecord } from "./records.ts";
import { HistoryDamageError } from "./unzip.ts";

/** Files of at least this size are decompressed and parsed in a worker thread. */
export const THREAD_BYTES = 1024 * 1024;
const BLOCKS_AHEAD = 4;
/** A small young generation makes GC frequent, and only GC frees the buffers. */
const THREAD_LIMITS = { maxYoungGenerationSizeMb: 4 };

export interface ReadOptions {
  /** Called instead of `onRecord` for most `view` records, which is much faster. */
  onDelivery?: OnDelivery;
  signal?: AbortSignal;
}

/**
 * Calls `onRecord` for each record of a known type, in order. A truncated file is read up to the
 * truncation. Other damage throws, since a skipped record could turn a fail into a pass.
 */
export async function readHistory(
  path: string,
  onRecord: (record: HistoryRecord) => void,
  { onDelivery, signal }: ReadOptions = {},
): Promise<{ isComplete: boolean }> {
  const source = Deno.statSync(path).size < THREAD_BYTES ? parseBlocks : parseBlocksInThread;
  await using blocks = source({ path, deliveries: onDelivery !== undefined });
  while (true) {
    const { done, value } = await blocks.next();
    signal?.throwIfAborted();
    if (done) return { isComplete: value };
    replayBlock(value, onRecord, onDelivery!);
  }
}

async function* parseBlocksInThread(workerData: ParseRequest): AsyncGenerator<Block, boolean> {
  const url = new URL("./parser_thread.ts", import.meta.url);
  const thread = new Worker(url, { workerData, resourceLimits: THREAD_LIMITS });
  try {
    const responses = on(thread, "message", { close: ["exit"] });
    for (let index = 0; index < BLOCKS_AHEAD; index++) thread.postMessage("next");
    while (true) {
      const response: ParserResponse | undefined = (await responses.next()).value?.[0];
      if (!response) {
        throw new Error(
          `The thread that read ${workerData.path} exited before the end of the file.`,
        );
      }
      if ("problem" in response) {
        throw new (response.isDamage ? HistoryDamageError : InputError)(response.problem);
      }
      if ("isComplete" in response) return response.isComplete;
      thread.postMessage("next");
      yield { ...response, records: JSON.parse(response.records) };
    }
  } finally {
    await thread.terminate();
  }
}
