import { Buffer } from "node:buffer";
import { createServer, type Socket } from "node:net";
import type { Endpoint } from "../../../network/socket.ts";
import { type CentreMessage, type ClientRequest, formatLine } from "../wire/protocol.ts";
import type { Centre } from "./centre.ts";

/** A centre's stdout is its log file in the run directory. */
export function logMessage(message: string): void {
  console.log(new Date().toISOString().slice(11, -1), message);
}

/** A consumer with more unsent bytes gets no increments, and will detect the gap. */
const MAX_BACKLOG_BYTES = 1024 * 1024;
const HANDSHAKE_TIMEOUT_MS = 60_000;

/** The centre's end of a client connection. Its leases outlive the connection. */
export class Peer {
  lastReceivedAt = performance.now();
  /** False for a probe, which sends no renewal. */
  isClient = false;
  lease = HANDSHAKE_TIMEOUT_MS;
  readonly watched = new Set<string>();
  readonly #socket: Socket;
  #unread = "";
  #unsent: Uint8Array[] = [];

  constructor(socket: Socket, readonly centre: Centre) {
    this.#socket = socket.setEncoding("utf8")
      .on("data", (text: string) => this.#read(text))
      .on("error", () => {})
      .on("close", () => centre.onDisconnect(this));
  }

  get isCongested(): boolean {
    return this.#socket.writableLength > MAX_BACKLOG_BYTES;
  }

  isExpired(now: number): boolean {
    return now - this.lastReceivedAt > this.lease;
  }

  notify(message: CentreMessage): void {
    this.send(Buffer.from(formatLine(message)));
  }

  /** The lines of one event-loop turn are batched into one write. */
  send(line: Uint8Array): void {
    if (this.#unsent.push(line) > 1) return;
    queueMicrotask(() => {
      const lines = this.#unsent.splice(0);
      if (this.#socket.writable) {
        this.#socket.write(lines.length > 1 ? Buffer.concat(lines) : lines[0]);
      }
    });
  }

  close(): void {
    this.#socket.destroy();
  }

  #read(text: string): void {
    this.lastReceivedAt = performance.now();
    const lines = (this.#unread + text).split("\n");
    const { maxRequestBytes } = this.centre;
    // The bus would reject it, and retrying would block every other change.
    if (lines.some((line) => Buffer.byteLength(line) > maxRequestBytes)) {
      logMessage(`closed a connection after a request of over ${maxRequestBytes} bytes`);
      return this.close();
    }
    this.#unread = lines.pop()!;
    for (const line of lines) {
      const request = parseRequest(line);
      if (!request) return this.close();
      if (!this.#socket.destroyed) this.centre.onRequest(this, request);
    }
  }
}

/** Returns undefined if `line` is not JSON, as from a port scan. */
function parseRequest(line: string): ClientRequest | undefined {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

export function acceptPeers({ host, port }: Endpoint, centre: Centre): void {
  createServer({ noDelay: true }, (socket) => centre.onConnect(new Peer(socket, centre)))
    .listen({ host, port, backlog: 4096 });
}
