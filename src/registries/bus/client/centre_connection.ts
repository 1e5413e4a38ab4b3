import { Buffer } from "node:buffer";
import type { Host } from "../../../client/host.ts";
import type { Timer } from "../../../client/timers.ts";
import type { Connection, ConnectionHandler } from "../../../network/connection.ts";
import { type ClientRequest, formatLine, NEWLINE } from "../wire/protocol.ts";
import type { Message, MessageDecoder } from "./message_decoder.ts";

export interface CentreListener {
  onMessage(message: Message, connection: CentreConnection): void;
  /** The centre closed the connection, or timed out. Not called after `close`. */
  onClose(connection: CentreConnection): void;
}

/** One connection to one centre. */
export class CentreConnection implements ConnectionHandler {
  readonly #connection: Connection;
  #unsent = "";
  #unread: Uint8Array[] = [];
  #state: "connecting" | "open" | "closed" = "connecting";
  #responseTimer?: Timer;

  constructor(
    readonly host: Host,
    readonly centre: number,
    readonly decoder: MessageDecoder,
    public listener: CentreListener,
  ) {
    this.#connection = host.connect(centre, this);
  }

  /** Requests are queued until the connection is open. */
  send(...requests: ClientRequest[]): void {
    for (const request of requests) this.#unsent += formatLine(request);
    if (this.#state !== "open" || this.#unsent === "") return;
    this.#connection.write(Buffer.from(this.#unsent));
    this.#unsent = "";
  }

  /** Fails the connection unless bytes arrive within `timeoutMs`. */
  expectResponse(timeoutMs: number): void {
    this.#responseTimer ??= this.host.schedule(timeoutMs, () => this.onClose());
  }

  close(): void {
    if (this.#state !== "closed") this.host.disconnect(this.#connection);
    this.#state = "closed";
    this.#responseTimer?.cancel();
  }

  onOpen(): void {
    this.#state = "open";
    this.send();
  }

  onData(bytes: Uint8Array): void {
    this.#responseTimer?.cancel();
    this.#responseTimer = undefined;
    let start = 0;
    for (let end; this.#state === "open" && (end = bytes.indexOf(NEWLINE, start)) >= 0;) {
      const last = bytes.subarray(start, end);
      const line = this.#unread.length ? Buffer.concat([...this.#unread.splice(0), last]) : last;
      start = end + 1;
      this.listener.onMessage(this.decoder.decode(line), this);
    }
    if (start < bytes.length) this.#unread.push(new Uint8Array(bytes.subarray(start)));
  }

  onClose(): void {
    this.close();
    this.listener.onClose(this);
  }
}
