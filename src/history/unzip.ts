import { Buffer } from "node:buffer";
import { createReadStream } from "node:fs";
import { finished } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { getErrorMessage, InputError } from "../common/errors.ts";

/** A history file cannot be read or decoded, for a reason other than truncation. */
export class HistoryDamageError extends InputError {}

const CHUNK_BYTES = 256 * 1024;
/** A gzip file ends with its length, whose high bytes are often zero: fewer than this many. */
const MAX_TRAILING_ZEROS = 16;

/**
 * Yields the decompressed content of `path`, up to a truncation, and returns whether the file is
 * complete. Trailing zeros are not decompressed: after a power failure, a file system may return
 * zeros for data that never reached the disk.
 */
export async function* readGzipChunks(path: string): AsyncGenerator<Uint8Array, boolean> {
  const { size, dataSize } = readSizes(path);
  if (dataSize === 0) return false;
  const gunzip = createGunzip({ chunkSize: CHUNK_BYTES });
  const output: Uint8Array[] = [];
  gunzip.on("data", (chunk) => output.push(chunk));
  const isComplete = finished(gunzip).then(() => true, () => false);
  try {
    for await (const chunk of createReadStream(path, { end: dataSize - 1 })) {
      await new Promise((resolve, reject) => {
        gunzip.once("error", reject).write(chunk, () => resolve(gunzip.off("error", reject)));
      });
      // A failed write calls its callback without an error.
      if (gunzip.errored) throw gunzip.errored;
      yield* output.splice(0);
    }
    gunzip.end(new Uint8Array(Math.min(size - dataSize, MAX_TRAILING_ZEROS)));
    return await isComplete;
  } catch (error) {
    const cause = gunzip.errored ? "it is damaged, or is not gzip: " : "";
    throw new HistoryDamageError(`Cannot read ${path}: ${cause}${getErrorMessage(error)}.`);
  } finally {
    gunzip.destroy();
  }
}

/** Whether the file is empty or contains only zeros. */
export function isBlank(path: string): boolean {
  return readSizes(path).dataSize === 0;
}

/** `dataSize` is the file's size without its trailing zeros. */
function readSizes(path: string): { size: number; dataSize: number } {
  try {
    using file = Deno.openSync(path);
    const { size } = file.statSync();
    const zeros = Buffer.alloc(CHUNK_BYTES);
    for (let end = size; end > 0; end -= CHUNK_BYTES) {
      const chunk = new Uint8Array(Math.min(CHUNK_BYTES, end));
      const start = file.seekSync(end - chunk.length, Deno.SeekMode.Start);
      file.readSync(chunk);
      if (zeros.subarray(0, chunk.length).equals(chunk)) continue;
      return { size, dataSize: start + chunk.findLastIndex((byte) => byte !== 0) + 1 };
    }
    return { size, dataSize: 0 };
  } catch (error) {
    throw new HistoryDamageError(`Cannot read ${path}: ${getErrorMessage(error)}.`);
  }
}
