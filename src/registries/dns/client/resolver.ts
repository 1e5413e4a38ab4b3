import { Buffer } from "node:buffer";
import type { Host } from "../../../client/host.ts";
import type { Timer } from "../../../client/timers.ts";
import type { Connection } from "../../../network/connection.ts";
import type { DatagramFlow } from "../../../network/datagram_flow.ts";
import type { ClientSettings } from "../settings.ts";
import {
  createTcpDecoder,
  encodeTcpFrame,
  getResponseCode,
  isTruncated,
  NO_ERROR,
  NXDOMAIN,
} from "../wire/messages.ts";

export const SERVER_INDEX = 0;
const MAX_UDP_REQUEST_BYTES = 512;
const ID_COUNT = 2 ** 16;

export type Cancellable = Pick<Timer, "cancel">;

interface Exchange {
  id: number;
  message: Buffer;
  remainingAttempts: number;
  onReply(reply?: Buffer): void;
  timer?: Timer;
  connection?: Connection;
}

/** Exchanges messages with the server: over UDP, or over TCP if they are too large. */
export class Resolver {
  readonly #flow: DatagramFlow;
  readonly #exchanges = new Map<number, Exchange>();
  #lastId = 0;

  constructor(
    readonly host: Host,
    readonly settings: Pick<ClientSettings, "timeout" | "attempts"> & { tcpOnly?: boolean },
    readonly onAttempt: (succeeded: boolean) => void = () => {},
  ) {
    this.#flow = host.openUdpFlow(SERVER_INDEX, (bytes) => this.#onDatagram(Buffer.from(bytes)));
  }

  /**
   * `onReply` gets no argument if every attempt timed out or got an error response. `reply` is
   * overwritten once it returns.
   */
  send(request: Buffer, onReply: (reply?: Buffer) => void): Cancellable {
    const id = this.#lastId = (this.#lastId + 1) % ID_COUNT;
    const message = Buffer.from(request);
    message.writeUInt16BE(id);
    const exchange = { id, message, remainingAttempts: this.settings.attempts, onReply };
    this.#exchanges.set(id, exchange);
    this.#attempt(exchange);
    return { cancel: () => this.#removeExchange(exchange) };
  }

  /** For a client that will send nothing for a long time. */
  releaseIdleSocket(): void {
    if (this.#exchanges.size === 0) this.#flow.releaseSocket();
  }

  close(): void {
    for (const exchange of this.#exchanges.values()) this.#removeExchange(exchange);
    this.host.closeFlow(this.#flow);
  }

  #attempt(exchange: Exchange): void {
    exchange.remainingAttempts--;
    const isLarge = exchange.message.length > MAX_UDP_REQUEST_BYTES;
    if (isLarge || this.settings.tcpOnly) return this.#sendOverTcp(exchange);
    this.#restartTimeout(exchange);
    this.#flow.send(exchange.message);
  }

  #onDatagram(reply: Buffer): void {
    const exchange = this.#exchanges.get(reply.readUInt16BE());
    if (!exchange || exchange.connection) return;
    if (isTruncated(reply)) this.#sendOverTcp(exchange);
    else this.#completeAttempt(exchange, reply);
  }

  /** Opens one connection per message, as a stub resolver does. */
  #sendOverTcp(exchange: Exchange): void {
    const decoder = createTcpDecoder((reply) => this.#completeAttempt(exchange, reply));
    this.#restartTimeout(exchange);
    exchange.connection = this.host.connect(SERVER_INDEX, {
      onOpen: () => exchange.connection?.write(encodeTcpFrame(exchange.message)),
      onData: (bytes) => decoder.push(bytes),
      onClose: () => this.#completeAttempt(exchange),
    });
  }

  #restartTimeout(exchange: Exchange): void {
    const { host, settings } = this;
    exchange.timer?.cancel();
    exchange.timer = host.schedule(settings.timeout, () => this.#completeAttempt(exchange));
  }

  #completeAttempt(exchange: Exchange, reply?: Buffer): void {
    const succeeded = reply !== undefined && [NO_ERROR, NXDOMAIN].includes(getResponseCode(reply));
    this.onAttempt(succeeded);
    if (succeeded || exchange.remainingAttempts === 0) {
      this.#removeExchange(exchange);
      return exchange.onReply(succeeded ? reply : undefined);
    }
    this.#abortAttempt(exchange);
    this.#attempt(exchange);
  }

  #abortAttempt(exchange: Exchange): void {
    exchange.timer?.cancel();
    if (exchange.connection) this.host.disconnect(exchange.connection);
    exchange.connection = undefined;
  }

  #removeExchange(exchange: Exchange): void {
    this.#abortAttempt(exchange);
    if (this.#exchanges.get(exchange.id) === exchange) this.#exchanges.delete(exchange.id);
  }
}
