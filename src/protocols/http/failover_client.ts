import type { Host } from "../../client/host.ts";
import { HttpConnection, type HttpResponse } from "./connection.ts";
import type { HttpRequest, HttpTarget } from "./request.ts";

interface FailoverOptions {
  host: Host;
  servers: number[];
  getTarget(server: number): HttpTarget;
  settings: { timeout: number; attempts: number };
  /** Called after each attempt. */
  onAttempt(succeeded: boolean): void;
}

interface Call {
  request: HttpRequest;
  onResponse(response?: HttpResponse): void;
  remainingAttempts: number;
}

/** Sends requests to one server until an attempt fails, then to the next of `servers`. */
export class FailoverHttpClient {
  #failureCount = 0;
  #connection?: HttpConnection;
  #latestCall?: Call;
  #isBusy = false;

  constructor(readonly options: FailoverOptions) {}

  get server(): number {
    const { servers } = this.options;
    return servers[this.#failureCount % servers.length];
  }

  /**
   * `onResponse` gets no argument if every attempt failed. An earlier call in flight is dropped, but
   * its attempt completes first, so that the server receives the two in order.
   */
  call(request: HttpRequest, onResponse: (response?: HttpResponse) => void): void {
    this.#latestCall = { request, onResponse, remainingAttempts: this.options.settings.attempts };
    if (!this.#isBusy) this.#attempt(this.#latestCall);
  }

  /** Drops the call in flight, without a callback. */
  close(): void {
    this.#connection?.close();
    this.#isBusy = false;
  }

  #attempt(call: Call): void {
    const { host, settings, onAttempt } = this.options;
    const target = this.options.getTarget(this.server);
    if (!this.#connection?.isUsable) {
      this.#connection = new HttpConnection(host, this.server, target, settings.timeout);
    }
    this.#isBusy = true;
    this.#connection.send(call.request, (response) => {
      const succeeded = response !== undefined &&
        call.request.expectedStatuses.includes(response.status);
      this.#isBusy = false;
      if (!succeeded) {
        if (response) target.onUnexpectedStatus?.(call.request, response.status);
        this.close();
        this.#failureCount++;
      }
      onAttempt(succeeded);
      if (call !== this.#latestCall) this.#attempt(this.#latestCall!);
      else if (succeeded) call.onResponse(response);
      else if (--call.remainingAttempts > 0) this.#attempt(call);
      else call.onResponse();
    });
  }
}
