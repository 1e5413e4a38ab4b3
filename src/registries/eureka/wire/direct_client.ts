import type { Host } from "../../../client/host.ts";
import { HttpConnection, type HttpResponse } from "../../../protocols/http/connection.ts";
import type { HttpRequest, HttpTarget } from "../../../protocols/http/request.ts";

/** Sends requests to one server, one at a time and without retries. Not for simulated clients. */
export class DirectHttpClient implements Disposable {
  /** The connection of the latest request. */
  connection?: HttpConnection;

  constructor(
    readonly host: Host,
    readonly server: number,
    readonly target: HttpTarget,
    readonly timeoutMs: number,
  ) {}

  /** Resolves with undefined if the connection closes, or receives nothing for `timeoutMs`. */
  send(request: HttpRequest): Promise<HttpResponse | undefined> {
    // A server closes a keep-alive connection after a maximum number of requests.
    if (!this.connection?.isUsable) {
      this.connection = new HttpConnection(this.host, this.server, this.target, this.timeoutMs);
    }
    const { connection } = this;
    return new Promise((resolve) => connection.send(request, resolve));
  }

  [Symbol.dispose](): void {
    this.connection?.close();
  }
}
