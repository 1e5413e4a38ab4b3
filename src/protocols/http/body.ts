import { Buffer } from "node:buffer";
import { gunzipSync } from "node:zlib";

const GZIP_FIRST_BYTE = 0x1f;
const EMPTY = Buffer.alloc(0);
/** A server has one current body per request, but slow links still deliver earlier ones. */
const MAX_RECENT_BODIES = 12;

/**
 * Assembles a response body. Thousands of clients receive the same bytes, so a body that equals a
 * recent one is compared chunk by chunk, never copied, and `finish` returns the cached buffer.
 */
export class BodyReader {
  readonly #recent: Buffer[];
  /** The recent bodies that start with the bytes received so far. */
  #matches: Buffer[];
  readonly #chunks: Buffer[] = [];
  #length = 0;

  /** New bodies are added to `recent`. */
  constructor(recent: Buffer[]) {
    this.#recent = this.#matches = recent;
  }

  add(chunk: Buffer): void {
    const [start, end] = [this.#length, this.#length += chunk.length];
    const [previousMatch] = this.#matches;
    this.#matches = this.#matches.filter((body) =>
      body.length >= end && chunk.compare(body, start, end) === 0
    );
    if (this.#matches.length > 0) return;
    if (previousMatch) this.#chunks.push(previousMatch.subarray(0, start));
    this.#chunks.push(Buffer.from(chunk));
  }

  finish(): Buffer {
    const length = this.#length;
    if (length === 0) return EMPTY;
    const [match] = this.#matches;
    const body = match?.subarray(0, length) ?? Buffer.concat(this.#chunks);
    const identical = this.#matches.find((other) => other.length === length) ??
      // Another client may have finished the same body meanwhile.
      this.#recent.find((other) => other.length === length && other.equals(body));
    if (identical) return identical;
    if (this.#recent.unshift(body) > MAX_RECENT_BODIES) this.#recent.pop();
    return body;
  }
}

/** Decompresses `body` if it starts with gzip's magic byte, which no JSON text does. */
export function parseJsonBody(body: Buffer): unknown {
  return JSON.parse((body[0] === GZIP_FIRST_BYTE ? gunzipSync(body) : body).toString());
}
