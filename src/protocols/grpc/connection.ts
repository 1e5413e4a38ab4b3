import { Buffer } from "node:buffer";
import { FrameDecoder, readUint } from "../framing.ts";
import {
  concatBytes,
  encodeFrame,
  encodeHeaderFrames,
  encodeMessage,
  encodeWindowUpdate,
  Flag,
  FRAME_FORMAT,
  FRAME_HEADER_BYTES,
  FrameType,
  INITIAL_WINDOW_BYTES,
  MAX_FRAME_BYTES,
  MESSAGE_FORMAT,
  PREFACE,
  RECEIVE_WINDOW_BYTES,
  Setting,
} from "./frames.ts";
import { decodeHeaders, encodeHeaders, type Metadata, type RequestHeaders } from "./headers.ts";

const PRIORITY_BYTES = 5;
const SETTING_BYTES = 6;
/** HTTP/2's error code `CANCEL`. */
const CANCEL = Buffer.from([0, 0, 0, 8]);

export const StatusCode = {
  ok: 0,
  cancelled: 1,
  deadlineExceeded: 4,
  notFound: 5,
  permissionDenied: 7,
  unavailable: 14,
  unauthenticated: 16,
} as const;

export interface Status {
  code: number;
  message: string;
}

const STREAM_RESET = { code: StatusCode.unavailable, message: "the server reset the stream" };
const GOING_AWAY = { code: StatusCode.unavailable, message: "the server sent GOAWAY" };

export interface Method<Request, Reply> {
  path: string;
  encode(request: Request): Uint8Array;
  /** The next read overwrites `bytes`. */
  decode(bytes: Uint8Array): Reply;
}

export interface CallHandler<Reply> {
  onReply(reply: Reply): void;
  onEnd(status: Status): void;
}

interface Transport {
  write(bytes: Uint8Array): void;
  /** The server's first SETTINGS frame has arrived. */
  onHandshake(): void;
}

/** The flow-control state of a stream, or with `id` 0 of the connection. */
interface FlowWindow {
  id: number;
  /** The bytes that may still be sent. */
  sendCredit: number;
  /** Since the last WINDOW_UPDATE that was sent. */
  receivedBytes: number;
}

interface Stream extends FlowWindow {
  messages: FrameDecoder;
  onEnd(status: Status): void;
}

/** gRPC calls over one HTTP/2 connection. It owns no socket and no timer. */
export class GrpcConnection {
  readonly #streams = new Map<number, Stream>();
  readonly #window: FlowWindow = { id: 0, sendCredit: INITIAL_WINDOW_BYTES, receivedBytes: 0 };
  readonly #frames = new FrameDecoder(
    FRAME_FORMAT,
    (bytes, start, end) => this.#onFrame(bytes, start, end),
  );
  #nextStreamId = 1;
  #streamWindow = INITIAL_WINDOW_BYTES;
  #hasHandshake = false;
  /** The fragments of trailers that await a CONTINUATION. No other frame may come between. */
  #trailerFragments?: Buffer[];
  /** Messages, or their remainders, that flow control holds back. */
  #unsent: { stream: Stream; bytes: Buffer; isLast: boolean }[] = [];
  #outgoing: Buffer[] = [];
  #isReceiving = false;

  constructor(readonly transport: Transport) {
    transport.write(PREFACE);
  }

  /** Returns a function that sends one message on the new call; `isLast` half-closes it. */
  openCall<Request, Reply>(
    method: Method<Request, Reply>,
    { onReply, onEnd }: CallHandler<Reply>,
    headers: RequestHeaders,
    metadata?: Metadata,
  ): (request: Request, isLast?: boolean) => void {
    const id = this.#nextStreamId;
    this.#nextStreamId += 2;
    const messages = new FrameDecoder(MESSAGE_FORMAT, (bytes, start, end) => {
      if (this.#streams.has(id)) onReply(method.decode(toBuffer(bytes, start, end)));
    });
    const stream = { id, sendCredit: this.#streamWindow, receivedBytes: 0, messages, onEnd };
    this.#streams.set(id, stream);
    const shared = headers.encode(method.path);
    const block = metadata ? Buffer.concat([shared, encodeHeaders(metadata)]) : shared;
    this.#outgoing.push(...encodeHeaderFrames(id, block));
    return (request, isLast = false) => {
      this.#unsent.push({ stream, bytes: encodeMessage(method.encode(request)), isLast });
      if (!this.#isReceiving) this.#flush();
    };
  }

  get lastStreamId(): number {
    return this.#nextStreamId - 2;
  }

  /** Resets the call's stream. Its handler is not called again. */
  cancelCall(streamId: number): void {
    if (!this.#streams.delete(streamId)) return;
    this.#outgoing.push(encodeFrame(FrameType.reset, 0, streamId, CANCEL));
    if (!this.#isReceiving) this.#flush();
  }

  /** Everything that is sent in response to `bytes` is batched into one write. */
  receive(bytes: Uint8Array): void {
    this.#isReceiving = true;
    this.#frames.push(bytes);
    this.#isReceiving = false;
    this.#flush();
  }

  /** No handler is called again, not even for the rest of the current read. */
  discardCalls(): void {
    this.#streams.clear();
  }

  #onFrame(bytes: Uint8Array, start: number, end: number): void {
    const header = start - FRAME_HEADER_BYTES;
    const [type, flags] = [bytes[header + 3], bytes[header + 4]];
    const id = readUint(bytes, header + 5, 4);
    const stream = this.#streams.get(id);
    if (type === FrameType.data) {
      // Padding counts against the windows.
      this.#consume(this.#window, end - start);
      if (stream) this.#consume(stream, end - start);
    }
    // Only DATA and HEADERS frames define this flag.
    if (type <= FrameType.headers && flags & Flag.padded) end -= bytes[start++];
    switch (type) {
      case FrameType.data:
        return void stream?.messages.push(bytes, start, end);
      case FrameType.headers:
        if (flags & Flag.priority) start += PRIORITY_BYTES;
        if (flags & Flag.endStream) this.#trailerFragments = [];
        return this.#onHeaderFragment(id, flags, bytes.subarray(start, end));
      case FrameType.continuation:
        return this.#onHeaderFragment(id, flags, bytes.subarray(start, end));
      case FrameType.reset:
        return this.#endCall(id, STREAM_RESET);
      case FrameType.settings:
        return flags & Flag.ack ? undefined : this.#onSettings(toBuffer(bytes, start, end));
      case FrameType.ping:
        this.#outgoing.push(encodeFrame(type, Flag.ack, 0, bytes.subarray(start, end)));
        return;
      case FrameType.windowUpdate: {
        const window = id === 0 ? this.#window : stream;
        if (window) window.sendCredit += readUint(bytes, start, 4);
        return;
      }
      case FrameType.goAway:
        // A server that shuts down waits for open calls, and a streaming call never ends.
        for (const streamId of this.#streams.keys()) this.#endCall(streamId, GOING_AWAY);
    }
  }

  /** Response headers are skipped: only trailers carry the status. */
  #onHeaderFragment(id: number, flags: number, fragment: Uint8Array): void {
    const fragments = this.#trailerFragments;
    if (!fragments) return;
    if (!(flags & Flag.endHeaders)) return void fragments.push(Buffer.from(fragment));
    this.#trailerFragments = undefined;
    this.#endCall(id, parseStatus(concatBytes(0, [...fragments, fragment])));
  }

  #onSettings(settings: Buffer): void {
    for (let offset = 0; offset < settings.length; offset += SETTING_BYTES) {
      if (settings.readUInt16BE(offset) !== Setting.streamWindow) continue;
      const delta = settings.readUInt32BE(offset + 2) - this.#streamWindow;
      this.#streamWindow += delta;
      for (const stream of this.#streams.values()) stream.sendCredit += delta;
    }
    this.#outgoing.push(encodeFrame(FrameType.settings, Flag.ack, 0));
    if (!this.#hasHandshake) this.transport.onHandshake();
    this.#hasHandshake = true;
  }

  #consume(window: FlowWindow, bytes: number): void {
    window.receivedBytes += bytes;
    if (window.receivedBytes < RECEIVE_WINDOW_BYTES / 2) return;
    this.#outgoing.push(encodeWindowUpdate(window.id, window.receivedBytes));
    window.receivedBytes = 0;
  }

  #endCall(id: number, status: Status): void {
    const stream = this.#streams.get(id);
    this.#streams.delete(id);
    stream?.onEnd(status);
  }

  #flush(): void {
    while (this.#unsent.length > 0) {
      const next = this.#unsent[0];
      const { stream, bytes, isLast } = next;
      if (this.#streams.has(stream.id)) {
        const credit = Math.min(stream.sendCredit, this.#window.sendCredit);
        const size = Math.min(bytes.length, MAX_FRAME_BYTES, credit);
        if (size <= 0) break;
        stream.sendCredit -= size;
        this.#window.sendCredit -= size;
        const flags = isLast && size === bytes.length ? Flag.endStream : 0;
        this.#outgoing.push(encodeFrame(FrameType.data, flags, stream.id, bytes.subarray(0, size)));
        next.bytes = bytes.subarray(size);
        if (size < bytes.length) continue;
      }
      this.#unsent.shift();
    }
    if (this.#outgoing.length === 0) return;
    const frames = this.#outgoing.splice(0);
    this.transport.write(frames.length === 1 ? frames[0] : concatBytes(0, frames));
  }
}

/** Does not copy. */
function toBuffer(bytes: Uint8Array, start: number, end: number): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset + start, end - start);
}

function parseStatus(trailers: Buffer): Status {
  const { "grpc-status": code, "grpc-message": message = "" } = decodeHeaders(trailers);
  return { code: Number(code ?? StatusCode.unavailable), message };
}
