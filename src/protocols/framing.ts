/** A length-prefixed wire format. Define it once per protocol, not per connection. */
export interface FrameFormat {
  headerBytes: number;
  /** Reads the unsigned body length from the header that starts at `offset`. */
  readBodyLength(bytes: Uint8Array, offset: number): number;
}

/** The body is `bytes[start, end)`, directly after its header. It is valid only during the call. */
type FrameHandler = (bytes: Uint8Array, start: number, end: number) => void;

/** Reads a big-endian unsigned integer of up to 4 bytes. */
export function readUint(bytes: Uint8Array, offset: number, byteCount: number): number {
  let value = 0;
  for (let index = 0; index < byteCount; index++) value = value << 8 | bytes[offset + index];
  return value >>> 0;
}

/** Splits a byte stream into frames. It copies only a frame that spans two reads. */
export class FrameDecoder {
  /** An incomplete frame, at its full size; only the header until that is complete. */
  #partial?: Uint8Array;
  #filledBytes = 0;

  constructor(
    readonly format: FrameFormat,
    readonly onFrame: FrameHandler,
    readonly maxBodyBytes?: number,
  ) {}

  /** Returns false if a header exceeds `maxBodyBytes`. The stream is then unusable. */
  push(bytes: Uint8Array, offset = 0, end = bytes.length): boolean {
    const { headerBytes, readBodyLength } = this.format;
    while (offset < end) {
      const start = offset + headerBytes;
      if (!this.#partial && start <= end) {
        const length = readBodyLength(bytes, offset);
        if (this.#exceedsLimit(length)) return false;
        if (start + length <= end) {
          offset = start + length;
          this.onFrame(bytes, start, offset);
          continue;
        }
      }
      const partial = this.#partial ??= new Uint8Array(headerBytes);
      const count = Math.min(end - offset, partial.length - this.#filledBytes);
      partial.set(bytes.subarray(offset, offset + count), this.#filledBytes);
      this.#filledBytes += count;
      offset += count;
      if (this.#filledBytes === partial.length && !this.#advancePartial(partial)) return false;
    }
    return true;
  }

  #exceedsLimit(length: number): boolean {
    return length > (this.maxBodyBytes ?? Infinity);
  }

  /** Grows a complete header to its frame's size, or emits a complete frame. */
  #advancePartial(partial: Uint8Array): boolean {
    const { headerBytes, readBodyLength } = this.format;
    const length = readBodyLength(partial, 0);
    if (this.#exceedsLimit(length)) return false;
    if (partial.length < headerBytes + length) {
      this.#partial = new Uint8Array(headerBytes + length);
      this.#partial.set(partial);
    } else {
      this.#partial = undefined;
      this.#filledBytes = 0;
      this.onFrame(partial, headerBytes, partial.length);
    }
    return true;
  }
}
