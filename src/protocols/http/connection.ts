import { Buffer } from "node:buffer";
import { HTTPParser } from "http-parser-js";
import type { Host } from "../../client/host.ts";
import type { Timer } from "../../client/timers.ts";
import type { Connection, ConnectionHandler } from "../../network/connection.ts";
import { BodyReader } from "./body.ts";
import type { HttpRequest, HttpTarget } from "./request.ts";

export interface HttpResponse {
  status: number;
  body: Buffer;
}

// The parser counts the whole read that ends a body against the next response's header size.
HTTPParser.maxHeaderSize = Infinity;

/** One keep-alive connection, with one request at a time. */
export class HttpConnection implements ConnectionHandler {
  readonly #host: Host;
  readonly #target: HttpTarget;
  readonly #timeoutMs: number;
  readonly #connection: Connection;
  readonly #parser = new HTTPParser(HTTPParser.RESPONSE);
  #state: "connecting" | "open" | "closed" = "connecting";
  #unsent?: Uint8Array;
  #onResponse?: (response?: HttpResponse) => void;
  #timer?: Timer;
  #status = 0;
  #keepAlive = true;
  #body?: BodyReader;
  #isComplete = false;
  /** The connection was established, so the server may have received a request. */
  wasOpened = false;

  constructor(host: Host, server: number, target: HttpTarget, timeoutMs: number) {
    this.#target = target;
    this.#host = host;
    this.#timeoutMs = timeoutMs;
    this.#parser[HTTPParser.kOnHeadersComplete] = ({ statusCode, shouldKeepAlive }) => {
      this.#status = statusCode;
      this.#keepAlive = shouldKeepAlive;
    };
    this.#parser[HTTPParser.kOnBody] = (chunk) => this.#body?.add(chunk);
    this.#parser[HTTPParser.kOnMessageComplete] = () => this.#isComplete = true;
    this.#connection = host.connect(server, this);
  }

  get isUsable(): boolean {
    return this.#state !== "closed";
  }

  get failure(): Error | undefined {
    return this.#connection.failure;
  }

  /** `onResponse` gets no argument if the connection closes, or is idle for `timeoutMs`. */
  send(request: HttpRequest, onResponse: (response?: HttpResponse) => void): void {
    const bytes = request.encode(this.#target);
    this.#onResponse = onResponse;
    this.#body = new BodyReader(request.recentBodies);
    this.#restartTimeout();
    if (this.#state === "open") this.#connection.write(bytes);
    else this.#unsent = bytes;
  }

  /** A request in flight gets no callback. */
  close(): void {
    if (this.isUsable) this.#host.disconnect(this.#connection);
    this.#state = "closed";
    this.#timer?.cancel();
  }

  onOpen(): void {
    this.#state = "open";
    this.wasOpened = true;
    if (this.#unsent) this.#connection.write(this.#unsent);
    this.#restartTimeout();
  }

  onData(bytes: Uint8Array): void {
    // A server may send an unsolicited response before it closes an idle connection.
    if (!this.#onResponse) return this.close();
    const parsed = this.#parser.execute(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
    if (parsed instanceof Error) return this.onClose();
    if (!this.#isComplete) return this.#restartTimeout();
    this.#isComplete = false;
    if (!this.#keepAlive) this.close();
    this.#finish({ status: this.#status, body: this.#body!.finish() });
  }

  onClose(): void {
    this.close();
    this.#finish();
  }

  #restartTimeout(): void {
    this.#timer?.cancel();
    this.#timer = this.#host.schedule(this.#timeoutMs, () => this.onClose());
  }

  #finish(response?: HttpResponse): void {
    const onResponse = this.#onResponse;
    this.#onResponse = this.#body = undefined;
    this.#timer?.cancel();
    onResponse?.(response);
  }
}
