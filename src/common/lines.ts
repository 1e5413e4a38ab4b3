import { Buffer } from "node:buffer";

export const NEWLINE = 10;

export class LineTooLongError extends Error {
  constructor(readonly line: string) {
    super("A line exceeds the maximum length.");
  }
}

/**
 * Yields the complete lines of each chunk as one batch, to save an await per line. A final line
 * without a newline, which a killed writer can leave, is yielded only with `includeUnterminated`.
 */
export async function* readLineBatches(
  chunks: AsyncIterable<Uint8Array>,
  { includeUnterminated = false, maxLineLength = Infinity } = {},
): AsyncGenerator<string[]> {
  const decoder = new TextDecoder();
  let remainder = "";
  for await (const chunk of chunks) {
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = remainder + lines[0];
    remainder = lines.pop() ?? "";
    if (lines.length > 0) yield lines;
    if (remainder.length > maxLineLength) throw new LineTooLongError(remainder);
  }
  if (includeUnterminated) yield [remainder];
}

/**
 * Yields blocks of bytes that each end with a newline, which is appended to the last if missing.
 * Throws `LineTooLongError`, with an empty `line`, for a line that spans chunks and exceeds
 * `maxLineBytes`.
 */
export async function* readLineBlocks(
  chunks: AsyncIterable<Uint8Array>,
  maxLineBytes: number,
): AsyncGenerator<Uint8Array> {
  let remainder: Uint8Array[] = [];
  let remainderBytes = 0;
  for await (const chunk of chunks) {
    const [first, last] = [chunk.indexOf(NEWLINE) + 1, chunk.lastIndexOf(NEWLINE) + 1];
    if (remainderBytes + (first || chunk.length) > maxLineBytes) throw new LineTooLongError("");
    if (first > 0) {
      yield Buffer.concat([...remainder, chunk.subarray(0, first)]);
      yield chunk.subarray(first, last);
      [remainder, remainderBytes] = [[], 0];
    }
    remainder.push(chunk.subarray(last));
    remainderBytes += chunk.length - last;
  }
  yield Buffer.concat([...remainder, Uint8Array.of(NEWLINE)]);
}
