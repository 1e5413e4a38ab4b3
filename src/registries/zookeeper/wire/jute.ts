import type { FrameFormat } from "../../../protocols/framing.ts";

const SLAB_BYTES = 64 * 1024;
const encoder = new TextEncoder();
const decoder = new TextDecoder();

export function readIntAt(bytes: Uint8Array, offset: number): number {
  return bytes[offset] << 24 | bytes[offset + 1] << 16 | bytes[offset + 2] << 8 | bytes[offset + 3];
}

/** A 4-byte length prefix. It is read as unsigned, so a negative length exceeds every limit. */
export const FRAME_FORMAT: FrameFormat = {
  headerBytes: 4,
  readBodyLength: (bytes, offset) => readIntAt(bytes, offset) >>> 0,
};

/** A zero-copy cursor over bytes in Jute, ZooKeeper's serialization format. */
export class JuteReader {
  constructor(
    public bytes: Uint8Array = new Uint8Array(),
    public offset = 0,
    public end = bytes.length,
  ) {}

  reset(bytes: Uint8Array, offset: number, end: number): this {
    this.bytes = bytes;
    this.offset = offset;
    this.end = end;
    return this;
  }

  readInt(): number {
    return readIntAt(this.bytes, (this.offset += 4) - 4);
  }

  readLong(): bigint {
    return BigInt(this.readInt()) << 32n | BigInt(this.readInt() >>> 0);
  }

  readBool(): boolean {
    return this.bytes[this.offset++] !== 0;
  }

  skip(length: number): void {
    this.offset += length;
  }

  /** Skips a length-prefixed field, and returns the offset of its content. */
  skipField(): number {
    const length = Math.max(0, this.readInt());
    return (this.offset += length) - length;
  }

  /** `start` is the result of the preceding `skipField`. */
  hashSkippedField(start: number): number {
    const { bytes, offset } = this;
    let hash = 0;
    for (let i = start; i < offset; i++) hash = (hash * 31 + bytes[i]) & 0xffffff;
    return hash;
  }

  /** Whether the field that was skipped from `start` equals `expected`, from `expectedStart` on. */
  isSkippedField(start: number, expected: Uint8Array, expectedStart = 0): boolean {
    const { bytes, offset } = this;
    if (offset - start !== expected.length - expectedStart) return false;
    for (let i = start, j = expectedStart; i < offset; i++, j++) {
      if (bytes[i] !== expected[j]) return false;
    }
    return true;
  }

  /** Returns a view of `bytes`, not a copy. */
  readBuffer(): Uint8Array {
    return this.bytes.subarray(this.skipField(), this.offset);
  }

  readString(): string {
    return decoder.decode(this.readBuffer());
  }
}

/** Builds frames in slabs that are never reused, so a socket may retain `takeBytes` results. */
export class JuteWriter {
  #slab = new Uint8Array(SLAB_BYTES);
  #pendingStart = 0;
  #offset = 0;
  /** Relative to `#pendingStart`, so it stays valid when pending bytes move to a new slab. */
  #frameStart = 0;

  beginFrame(): this {
    this.#frameStart = this.#offset - this.#pendingStart;
    return this.writeInt(0);
  }

  endFrame(): void {
    const start = this.#pendingStart + this.#frameStart;
    this.#putInt(start, this.#offset - start - 4);
  }

  writeInt(value: number): this {
    this.#reserve(4);
    this.#putInt((this.#offset += 4) - 4, value);
    return this;
  }

  writeLong(value: bigint): this {
    return this.writeInt(Number(BigInt.asIntN(32, value >> 32n)))
      .writeInt(Number(BigInt.asIntN(32, value)));
  }

  writeBool(value: boolean): this {
    this.#reserve(1);
    this.#slab[this.#offset++] = value ? 1 : 0;
    return this;
  }

  writeBuffer(bytes: Uint8Array): this {
    this.writeInt(bytes.length).#reserve(bytes.length);
    this.#slab.set(bytes, this.#offset);
    this.#offset += bytes.length;
    return this;
  }

  /** Writes `head` and `tail` as one length-prefixed field. */
  writeConcatenated(head: Uint8Array, tail: Uint8Array): this {
    if (head.length === 0) return this.writeBuffer(tail);
    this.writeInt(head.length + tail.length).#reserve(head.length + tail.length);
    this.#slab.set(head, this.#offset);
    this.#slab.set(tail, this.#offset + head.length);
    this.#offset += head.length + tail.length;
    return this;
  }

  writeString(text: string): this {
    return this.writeBuffer(encoder.encode(text));
  }

  /** Returns the frames written since the last call. */
  takeBytes(): Uint8Array {
    const bytes = this.#slab.subarray(this.#pendingStart, this.#offset);
    this.#pendingStart = this.#offset;
    return bytes;
  }

  #putInt(offset: number, value: number): void {
    const slab = this.#slab;
    slab[offset] = value >> 24;
    slab[offset + 1] = value >> 16;
    slab[offset + 2] = value >> 8;
    slab[offset + 3] = value;
  }

  #reserve(length: number): void {
    if (this.#offset + length <= this.#slab.length) return;
    const pending = this.#slab.subarray(this.#pendingStart, this.#offset);
    this.#slab = new Uint8Array(Math.max(SLAB_BYTES, 2 * (pending.length + length)));
    this.#slab.set(pending);
    this.#pendingStart = 0;
    this.#offset = pending.length;
  }
}
