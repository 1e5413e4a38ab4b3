import type { Buffer } from "node:buffer";
import hpack from "hpack.js";

// Without an HPACK dynamic table, a block has the same meaning on every connection, so it is
// encoded or decoded once per process.
const NO_TABLE = { table: { maxSize: 0 } };

/** Header values by lower-case name. */
export type Metadata = Record<string, string>;

const decodedBlocks = new Map<string, Metadata>();

export function encodeHeaders(headers: Metadata): Buffer {
  const compressor = hpack.compressor.create(NO_TABLE);
  compressor.write(
    Object.entries(headers).map(([name, value]) => ({ name, value, incremental: false })),
  );
  return compressor.read();
}

/** Throws if `block` is not valid HPACK. */
export function decodeHeaders(block: Buffer): Metadata {
  return decodedBlocks.getOrInsertComputed(block.toString("latin1"), () => {
    const decompressor = hpack.decompressor.create(NO_TABLE);
    decompressor.write(block);
    decompressor.execute();
    const headers: Metadata = {};
    for (let field; (field = decompressor.read());) headers[field.name] = field.value;
    return headers;
  });
}

/** The headers that many calls share. It caches one block per path, so share the instance too. */
export class RequestHeaders {
  readonly #blocks = new Map<string, Buffer>();

  constructor(readonly authority: string, readonly metadata: Metadata = {}) {}

  encode(path: string): Buffer {
    return this.#blocks.getOrInsertComputed(path, () =>
      encodeHeaders({
        ":method": "POST",
        ":scheme": "http",
        ":path": path,
        ":authority": this.authority,
        "content-type": "application/grpc",
        "te": "trailers",
        ...this.metadata,
      }));
  }
}
