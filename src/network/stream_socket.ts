import { connect, type Socket } from "node:net";
import { type ClientSocket, READ_BUFFER, type SocketListener } from "./client_socket.ts";
import { type Endpoint, resetSocket } from "./socket.ts";
import { startTls } from "./tls.ts";

/** A socket on `node:net`, for endpoints that need TLS, name resolution or IPv6. */
export class StreamSocket implements ClientSocket {
  readonly #socket: Socket;
  /** `#socket`, or its underlying TCP socket if it uses TLS. */
  readonly #tcp: Socket;

  constructor(
    { host, port, tls, alpn }: Endpoint,
    listener: SocketListener,
    localAddress?: string,
  ) {
    const callback = (length: number) => {
      listener.onSocketData(READ_BUFFER.subarray(0, length));
      return true;
    };
    const onread = tls ? undefined : { buffer: READ_BUFFER, callback };
    const tcp = this.#tcp = connect({ host, port, localAddress, noDelay: true, onread });
    const secureSocket = tls &&
      startTls(tcp.on("connect", () => listener.onSocketTlsHandshake()), host, tls, alpn)
        .on("data", (bytes: Uint8Array) => listener.onSocketData(bytes));
    let failure: Error | undefined;
    this.#socket = (secureSocket ?? tcp)
      .on(tls ? "secureConnect" : "connect", () => listener.onSocketOpen())
      .on("error", (error) => failure = error)
      .on("close", () => listener.onSocketClose(failure));
  }

  get isDestroyed(): boolean {
    return this.#socket.destroyed;
  }

  write(bytes: Uint8Array): void {
    this.#socket.write(bytes);
  }

  setPaused(paused: boolean): void {
    if (paused) this.#socket.pause();
    else this.#socket.resume();
  }

  close(): void {
    if (this.#socket.writableLength > 0) this.#socket.destroySoon();
    else this.#socket.destroy();
  }

  reset(): void {
    resetSocket(this.#tcp);
  }
}
