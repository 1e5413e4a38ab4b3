import type { Host } from "../../../client/host.ts";
import { Queue } from "../../../client/queue.ts";
import type { Timer } from "../../../client/timers.ts";
import type { Connection, ConnectionHandler } from "../../../network/connection.ts";
import { FrameDecoder } from "../../../protocols/framing.ts";
import { FRAME_FORMAT, JuteReader, type JuteWriter } from "./jute.ts";
import { type NamespaceConfig, readPath } from "./path.ts";
import {
  Code,
  MAX_PING_INTERVAL_MS,
  Op,
  PING_INTERVAL_RATIO,
  READ_TIMEOUT_RATIO,
  Xid,
} from "./protocol.ts";
import { flushWrites, skipFlushMicrotask, startFrame } from "./write_buffer.ts";

/** `body` is valid only during the call, and only if `code` is `Code.ok`. */
export type ReplyCallback = (code: number, body: JuteReader) => void;

export interface SessionCredentials {
  id: bigint;
  password: Uint8Array;
}

export interface ChannelOptions {
  namespace: NamespaceConfig;
  /** The session to resume. If absent, the server creates one. */
  credentials?: SessionCredentials;
  lastZxid: bigint;
  sessionTimeout: number;
  connectTimeout: number;
  handshakeTimeout: number;
  packetLimit: number;
}

export interface ChannelListener {
  onEstablished(credentials: SessionCredentials, negotiatedTimeout: number): void;
  onWatchEvent(type: number, path: string): void;
  /** Called once, unless `close` was called first. */
  onEnded(reason: "expired" | "lost"): void;
}

/** Frames are handled one at a time, so all channels share this reader. */
const frameReader = new JuteReader();
const NO_BODY = new JuteReader();
const NO_PASSWORD = new Uint8Array(16);

export interface ConnectResponse {
  credentials: SessionCredentials;
  timeout: number;
}

/** Parses the handshake response. Returns undefined if the session has expired. */
export function parseConnectResponse(frame: JuteReader): ConnectResponse | undefined {
  frame.skip(4);
  const timeout = frame.readInt();
  if (timeout <= 0) return undefined;
  const credentials = { id: frame.readLong(), password: new Uint8Array(frame.readBuffer()) };
  return { timeout, credentials };
}

/** One connection to one server: handshake, requests and replies, pings, and timeouts. */
export class Channel implements ConnectionHandler {
  readonly #host: Host;
  readonly #options: ChannelOptions;
  readonly #listener: ChannelListener;
  readonly #connection: Connection;
  readonly #frames: FrameDecoder;
  #state: "opening" | "established" | "ended" = "opening";
  #timer: Timer;
  #timeout = 0;
  /** Whole milliseconds, like the other times: V8 allocates a heap number for a fraction. */
  #lastSentAt = 0;
  /** In request order, which is also reply order. */
  readonly #callbacks = new Queue<ReplyCallback>();
  /** The requests that a read causes share its time, which spares a clock reading for each. */
  #isReceiving = false;
  #lastXid = 0;
  // Two 32-bit halves, because allocating a bigint would dominate the cost of parsing a reply.
  #zxidHigh = 0;
  #zxidLow = 0;
  lastReceivedAt = 0;
  /** Unlike a watch event, a reply shows that the server has renewed the session. */
  lastReplyAt = 0;

  constructor(host: Host, server: number, options: ChannelOptions, listener: ChannelListener) {
    this.#host = host;
    this.#options = options;
    this.#listener = listener;
    this.#frames = new FrameDecoder(
      FRAME_FORMAT,
      (bytes, start, end) => this.#onFrame(frameReader.reset(bytes, start, end)),
      options.packetLimit,
    );
    this.#timer = host.schedule(options.connectTimeout, () => this.onClose());
    this.#connection = host.connect(server, this);
  }

  get established(): boolean {
    return this.#state === "established";
  }

  get namespace(): NamespaceConfig {
    return this.#options.namespace;
  }

  get failure(): Error | undefined {
    return this.#connection.failure;
  }

  /** The highest transaction id that the session has received. */
  get lastZxid(): bigint {
    const receivedZxid = BigInt(this.#zxidHigh) << 32n | BigInt(this.#zxidLow);
    return receivedZxid > this.#options.lastZxid ? receivedZxid : this.#options.lastZxid;
  }

  /** The caller writes the body and ends the frame. */
  beginRequest(op: number, reply: ReplyCallback): JuteWriter {
    this.#callbacks.push(reply);
    return this.beginPacket(++this.#lastXid, op);
  }

  /** Called directly, begins a request with a reserved `xid`, whose reply has no callback. */
  beginPacket(xid: number, op: number): JuteWriter {
    this.#lastSentAt = this.#isReceiving ? this.lastReceivedAt : this.#getTime();
    return startFrame(this.#connection).writeInt(xid).writeInt(op);
  }

  /** Closes the connection, and fails pending requests with `Code.connectionLoss`. */
  close(): void {
    if (this.#state === "ended") return;
    this.#state = "ended";
    this.#timer.cancel();
    flushWrites();
    this.#host.disconnect(this.#connection);
    for (let count = this.#callbacks.length; count > 0; count--) {
      this.#callbacks.shift()!(Code.connectionLoss, NO_BODY);
    }
  }

  onTlsHandshake(): void {
    this.#startHandshakeTimer();
  }

  onOpen(): void {
    const { credentials, lastZxid, sessionTimeout } = this.#options;
    this.#startHandshakeTimer();
    startFrame(this.#connection).writeInt(0).writeLong(lastZxid).writeInt(Math.ceil(sessionTimeout))
      .writeLong(credentials?.id ?? 0n).writeBuffer(credentials?.password ?? NO_PASSWORD)
      .writeBool(false).endFrame();
  }

  onData(bytes: Uint8Array): void {
    this.lastReceivedAt = this.#getTime();
    skipFlushMicrotask();
    this.#isReceiving = true;
    if (!this.#frames.push(bytes)) this.onClose();
    this.#isReceiving = false;
    flushWrites();
  }

  onClose(reason: "expired" | "lost" = "lost"): void {
    if (this.#state === "ended") return;
    this.close();
    this.#listener.onEnded(reason);
  }

  #getTime(): number {
    return Math.floor(this.#host.now());
  }

  #startHandshakeTimer(): void {
    this.#timer.cancel();
    this.#timer = this.#host.schedule(this.#options.handshakeTimeout, () => this.onClose());
  }

  #onFrame(frame: JuteReader): void {
    if (this.#state === "ended") return;
    if (this.#state === "opening") return this.#onHandshake(frame);
    const xid = frame.readInt();
    const zxidHigh = frame.readInt();
    const zxidLow = frame.readInt() >>> 0;
    const code = frame.readInt();
    if (xid === Xid.event) {
      const type = frame.readInt();
      frame.skip(4);
      const path = readPath(frame).slice(this.namespace.root.text.length);
      return this.#listener.onWatchEvent(type, path);
    }
    this.lastReplyAt = this.lastReceivedAt;
    if (code !== Code.ok) this.namespace.onErrorCode?.(code);
    // As in the Java client, the zxid of a reply to a ping or setWatches is ignored.
    if (xid < 0) return;
    const { length: pendingCount } = this.#callbacks;
    if (pendingCount === 0 || xid !== this.#lastXid - pendingCount + 1) return this.onClose();
    if (zxidHigh > this.#zxidHigh || (zxidHigh === this.#zxidHigh && zxidLow > this.#zxidLow)) {
      this.#zxidHigh = zxidHigh;
      this.#zxidLow = zxidLow;
    }
    this.#callbacks.shift()!(code, frame);
  }

  #onHandshake(frame: JuteReader): void {
    const response = parseConnectResponse(frame);
    if (!response) return this.onClose("expired");
    this.#timeout = response.timeout;
    this.#state = "established";
    this.#lastSentAt = this.lastReplyAt = this.lastReceivedAt;
    this.#timer.cancel();
    this.#keepAlive();
    // Authentication is per connection, and must precede the restoration of watches.
    const { identity } = this.namespace;
    if (identity) {
      this.beginPacket(Xid.auth, Op.auth).writeInt(0).writeString("digest").writeString(identity)
        .endFrame();
    }
    this.#listener.onEstablished(response.credentials, response.timeout);
  }

  readonly #keepAlive = (): void => {
    const now = this.#getTime();
    const deadline = this.lastReceivedAt + this.#timeout * READ_TIMEOUT_RATIO;
    if (now >= deadline) return this.onClose();
    const pingInterval = Math.min(this.#timeout * PING_INTERVAL_RATIO, MAX_PING_INTERVAL_MS);
    if (now >= this.#lastSentAt + pingInterval) this.beginPacket(Xid.ping, Op.ping).endFrame();
    const nextCheckAt = Math.min(deadline, this.#lastSentAt + pingInterval);
    this.#timer = this.#host.schedule(nextCheckAt - now, this.#keepAlive);
  };
}
