import { Buffer } from "node:buffer";
import { type FrameFormat, readUint } from "../framing.ts";

// HTTP/2 frame types, flags and settings, from RFC 9113.
export const FrameType = {
  data: 0,
  headers: 1,
  reset: 3,
  settings: 4,
  ping: 6,
  goAway: 7,
  windowUpdate: 8,
  continuation: 9,
} as const;
export const Flag = { endStream: 1, ack: 1, endHeaders: 4, padded: 8, priority: 32 } as const;
export const Setting = { headerTable: 1, push: 2, streamWindow: 4 } as const;

export const FRAME_HEADER_BYTES = 9;
/** The largest frame body that every peer must accept. */
export const MAX_FRAME_BYTES = 16_384;
export const INITIAL_WINDOW_BYTES = 65_535;
/** Large enough that only the link, not flow control, limits a server's rate. */
export const RECEIVE_WINDOW_BYTES = 2 ** 30;

export const FRAME_FORMAT: FrameFormat = {
  headerBytes: FRAME_HEADER_BYTES,
  readBodyLength: (bytes, offset) => readUint(bytes, offset, 3),
};

/** The prefix of a gRPC message is a compression flag and a 4-byte length. */
export const MESSAGE_FORMAT: FrameFormat = {
  headerBytes: 5,
  readBodyLength: (bytes, offset) => readUint(bytes, offset + 1, 4),
};

/** Concatenates `parts` after an uninitialised header. It costs less than `Buffer.concat`. */
export function concatBytes(headerBytes: number, parts: Uint8Array[]): Buffer {
  const bytes = Buffer.allocUnsafe(parts.reduce((size, { length }) => size + length, headerBytes));
  let offset = headerBytes;
  for (const part of parts) {
    bytes.set(part, offset);
    offset += part.length;
  }
  return bytes;
}

export function encodeFrame(
  type: number,
  flags: number,
  streamId: number,
  ...parts: Uint8Array[]
): Buffer {
  const bytes = concatBytes(FRAME_HEADER_BYTES, parts);
  bytes.writeUIntBE(bytes.length - FRAME_HEADER_BYTES, 0, 3);
  bytes[3] = type;
  bytes[4] = flags;
  bytes.writeUInt32BE(streamId, 5);
  return bytes;
}

function encodeUint(value: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  bytes.writeUIntBE(value, 0, length);
  return bytes;
}

export function encodeWindowUpdate(streamId: number, bytes: number): Buffer {
  return encodeFrame(FrameType.windowUpdate, 0, streamId, encodeUint(bytes, 4));
}

/** Returns a HEADERS frame, and CONTINUATION frames if `block` does not fit into it. */
export function encodeHeaderFrames(streamId: number, block: Uint8Array): Buffer[] {
  const frames = [];
  for (let offset = 0; offset < block.length; offset += MAX_FRAME_BYTES) {
    const end = offset + MAX_FRAME_BYTES;
    const type = offset === 0 ? FrameType.headers : FrameType.continuation;
    const flags = end >= block.length ? Flag.endHeaders : 0;
    frames.push(encodeFrame(type, flags, streamId, block.subarray(offset, end)));
  }
  return frames;
}

/** Prefixes `message` as an uncompressed gRPC message. */
export function encodeMessage(message: Uint8Array): Buffer {
  const bytes = concatBytes(MESSAGE_FORMAT.headerBytes, [message]);
  bytes.writeUIntBE(message.length, 0, MESSAGE_FORMAT.headerBytes);
  return bytes;
}

const CLIENT_SETTINGS = [
  [Setting.headerTable, 0],
  [Setting.push, 0],
  [Setting.streamWindow, RECEIVE_WINDOW_BYTES],
].flatMap(([setting, value]) => [encodeUint(setting, 2), encodeUint(value, 4)]);

export const PREFACE = Buffer.concat([
  Buffer.from("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"),
  encodeFrame(FrameType.settings, 0, 0, ...CLIENT_SETTINGS),
  encodeWindowUpdate(0, RECEIVE_WINDOW_BYTES - INITIAL_WINDOW_BYTES),
]);
