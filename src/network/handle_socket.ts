import process from "node:process";
import { getSystemErrorName } from "node:util";
import { type ClientSocket, READ_BUFFER, type SocketListener } from "./client_socket.ts";
import type { Endpoint } from "./socket.ts";

/** A status is 0, or a negative libuv error number. */
interface HandleRequest {
  oncomplete(status: number): void;
}

/** The part of libuv's TCP handle, which underlies `net.Socket`, that is used here. */
interface TcpHandle {
  owner: HandleSocket;
  onread(this: TcpHandle): void;
  useUserBuffer(buffer: Uint8Array): void;
  setNoDelay(noDelay: boolean): number;
  bind(address: string, port: number): number;
  connect(request: HandleRequest, address: string, port: number): number;
  readStart(): number;
  readStop(): number;
  writeBuffer(request: HandleRequest, bytes: Uint8Array): number;
  /** Makes `close` send a reset. */
  reset(): number;
  close(onClosed: () => void): void;
}

interface Bindings {
  binding(
    name: "tcp_wrap",
  ): { TCP: new (type: number) => TcpHandle; constants: { SOCKET: number } };
  binding(name: "stream_wrap"): {
    /** The results of the latest read and write of any handle. */
    streamBaseState: Int32Array;
    kReadBytesOrError: number;
    kLastWriteWasAsync: number;
  };
}

const bindings = process as unknown as Bindings;
const { TCP, constants } = bindings.binding("tcp_wrap");
const { streamBaseState, kReadBytesOrError, kLastWriteWasAsync } = bindings.binding("stream_wrap");

/**
 * A plaintext IPv4 socket directly on libuv's handle. Without the stream layers of `net.Socket`, a
 * round trip takes a quarter less CPU time, and a connection less than half the memory.
 */
export class HandleSocket implements ClientSocket, HandleRequest {
  readonly #handle = new TCP(constants.SOCKET);
  readonly #listener: SocketListener;
  #state: "connecting" | "open" | "closing" | "destroyed" = "connecting";
  #pendingWriteCount = 0;

  constructor({ host, port }: Endpoint, listener: SocketListener, localAddress?: string) {
    this.#listener = listener;
    const handle = this.#handle;
    handle.owner = this;
    handle.onread = HandleSocket.#onRead;
    handle.useUserBuffer(READ_BUFFER);
    handle.setNoDelay(true);
    const status = localAddress && handle.bind(localAddress, 0) || handle.connect(this, host, port);
    if (status) this.#fail("connect", status);
  }

  get isDestroyed(): boolean {
    return this.#state === "destroyed";
  }

  write(bytes: Uint8Array): void {
    if (this.#state !== "open") return;
    const status = this.#handle.writeBuffer(this, bytes);
    if (status) this.#fail("write", status);
    else if (streamBaseState[kLastWriteWasAsync]) this.#pendingWriteCount++;
  }

  setPaused(paused: boolean): void {
    if (this.#state === "connecting" || this.isDestroyed) return;
    if (paused) this.#handle.readStop();
    else this.#handle.readStart();
  }

  close(): void {
    if (this.#pendingWriteCount === 0) this.#destroy();
    else if (this.#state === "open") this.#state = "closing";
  }

  reset(): void {
    if (this.#state !== "connecting" && !this.isDestroyed) this.#handle.reset();
    this.#destroy();
  }

  /** Called by the handle when the connect completes, and then for each write that was queued. */
  oncomplete(status: number): void {
    if (this.isDestroyed) return;
    if (status) return this.#fail(this.#state === "connecting" ? "connect" : "write", status);
    if (this.#state === "connecting") {
      this.#state = "open";
      this.#handle.readStart();
      this.#listener.onSocketOpen();
    } else if (--this.#pendingWriteCount === 0 && this.#state === "closing") this.#destroy();
  }

  static #onRead(this: TcpHandle): void {
    const { owner } = this;
    const result = streamBaseState[kReadBytesOrError];
    if (result > 0) owner.#listener.onSocketData(READ_BUFFER.subarray(0, result));
    else if (getSystemErrorName(result) === "EOF") owner.close();
    else owner.#fail("read", result);
  }

  #fail(syscall: string, status: number): void {
    const code = getSystemErrorName(status);
    this.#destroy(Object.assign(new Error(`${syscall} ${code}`), { code }));
  }

  #destroy(error?: Error): void {
    if (this.isDestroyed) return;
    this.#state = "destroyed";
    this.#handle.close(() => this.#listener.onSocketClose(error));
  }
}
