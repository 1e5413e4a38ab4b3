import { isIPv4 } from "node:net";
import type { ClientSocket, SocketListener } from "./client_socket.ts";
import { HandleSocket } from "./handle_socket.ts";
import type { Link, LinkEnd } from "./link.ts";
import type { Network, TrafficCounters } from "./network.ts";
import type { NetworkNode } from "./rule.ts";
import type { Endpoint } from "./socket.ts";
import { StreamSocket } from "./stream_socket.ts";

const SOURCE_ADDRESS_COUNT = 250;

export interface ConnectionHandler {
  /** The TCP connection is established, and the TLS handshake has started. */
  onTlsHandshake?(): void;
  onOpen(): void;
  /** `bytes` is overwritten once this returns. */
  onData(bytes: Uint8Array): void;
  /** The peer refused, closed or reset the connection. Not called after `close`. */
  onClose(): void;
}

export interface ConnectOptions {
  network: Network;
  from: NetworkNode;
  to: NetworkNode;
  endpoint: Endpoint;
}

/** The server's end of a connection's link, which passes everything on to the socket. */
class ServerEnd implements LinkEnd {
  socket?: ClientSocket;

  constructor(
    readonly node: NetworkNode,
    readonly traffic: TrafficCounters,
    readonly listener: SocketListener,
  ) {}

  deliver(bytes: Uint8Array): void {
    this.traffic.bytes += bytes.length;
    if (!this.socket!.isDestroyed) this.socket!.write(bytes);
  }

  backPressure(full: boolean): void {
    this.socket?.setPaused(full);
  }

  reset(): void {
    if (this.socket) this.socket.reset();
    else this.listener.onSocketClose();
  }
}

/**
 * A simulated client's TCP connection, which passes through an in-process link. It is that link's
 * client end, and its socket's listener: closures for those would double its memory.
 */
export class Connection implements LinkEnd, SocketListener {
  readonly node: NetworkNode;
  readonly #network: Network;
  readonly #link: Link;
  readonly #traffic: TrafficCounters;
  readonly #serverEnd: ServerEnd;
  #handler?: ConnectionHandler;
  #socketClosed = false;
  #onServerClose?: () => void;
  /** The error that ended the socket, if any. */
  failure?: Error;

  constructor({ network, from, to, endpoint }: ConnectOptions, handler: ConnectionHandler) {
    this.node = from;
    this.#network = network;
    this.#handler = handler;
    this.#traffic = network.getTrafficCounters(to);
    this.#serverEnd = new ServerEnd(to, this.#traffic, this);
    this.#link = network.addLink(this, this.#serverEnd);
    this.#link.handshake(() => this.#connect(endpoint));
  }

  /** Call only after `onOpen`. The caller must not modify `bytes` afterwards. */
  write(bytes: Uint8Array): void {
    if (!this.#link.broken) this.#link.forward.send(bytes);
  }

  /** The FIN passes through the link, after all earlier writes. */
  close(): void {
    this.#handler = undefined;
    const { socket } = this.#serverEnd;
    if (!socket || this.#socketClosed) return this.#network.removeLink(this.#link);
    this.#link.forward.sendControl(() => socket.close());
  }

  /** After `close`: whether the link has yet to deliver the FIN. */
  get isClosePending(): boolean {
    return this.#serverEnd.socket?.isDestroyed === false;
  }

  /** While paused, no event reaches the handler. */
  set paused(paused: boolean) {
    this.#link.backward.blocked = paused;
  }

  /** Simulates loss of the client's machine: the socket stays open and idle until the server closes it. */
  sever(onServerClose: () => void): void {
    if (!this.#serverEnd.socket || this.#socketClosed) return this.close();
    this.#handler = undefined;
    this.#link.abandon();
    this.paused = false;
    this.#onServerClose = onServerClose;
  }

  deliver(bytes: Uint8Array): void {
    this.#handler?.onData(bytes);
  }

  /** A client is bounded by its own timeouts, and has no socket buffer to fill. */
  backPressure(): void {}

  reset(): void {
    const handler = this.#handler;
    this.#handler = undefined;
    if (this.#socketClosed) this.#network.removeLink(this.#link);
    handler?.onClose();
  }

  onSocketTlsHandshake(): void {
    this.#notifyHandler("onTlsHandshake");
  }

  onSocketOpen(): void {
    this.#notifyHandler("onOpen");
  }

  onSocketData(bytes: Uint8Array): void {
    this.#traffic.bytes += bytes.length;
    this.#traffic.replyBytes += bytes.length;
    if (!this.#link.broken) this.#link.backward.send(bytes);
  }

  onSocketClose(error?: Error): void {
    if (error) this.#network.reportSocketError(this.failure = error);
    this.#socketClosed = true;
    const { broken, backward } = this.#link;
    if (!broken) this.#onServerClose?.();
    if (!this.#handler) this.#network.removeLink(this.#link);
    else if (!broken) backward.sendControl(() => this.reset());
  }

  #connect(endpoint: Endpoint): void {
    const localAddress = endpoint.useManySourceAddresses
      ? `127.0.2.${this.node % SOURCE_ADDRESS_COUNT + 1}`
      : undefined;
    const Socket = !endpoint.tls && isIPv4(endpoint.host) ? HandleSocket : StreamSocket;
    this.#serverEnd.socket = new Socket(endpoint, this, localAddress);
  }

  #notifyHandler(event: "onTlsHandshake" | "onOpen"): void {
    if (!this.#link.broken) this.#link.backward.runWhenOpen(() => this.#handler?.[event]?.());
  }
}
