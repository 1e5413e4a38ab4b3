import { addAbortListener } from "node:events";
import { createDirectHost } from "../../../client/host.ts";
import { RunError } from "../../../common/errors.ts";
import { formatMs } from "../../../common/format.ts";
import type { ExistingClusterContext } from "../../../driver/registry_driver.ts";
import { describeConnectionError } from "../../../network/connection_errors.ts";
import { ProbeTimeoutError } from "../../../network/probe_request.ts";
import type { HttpResponse } from "../../../protocols/http/connection.ts";
import type { HttpRequest } from "../../../protocols/http/request.ts";
import { createReadRequest, FORBIDDEN, FULL_FETCH, NOT_FOUND, OK } from "../wire/api.ts";
import { DirectHttpClient } from "../wire/direct_client.ts";
import { decodeListing } from "../wire/listing.ts";
import { createHttpTarget, describeFatalResponse } from "./access.ts";

const READ_TIMEOUT_MS = 15_000;
const BAD_REQUEST = 400;

/** The main process's client of one server, for inspection and cleanup. It never retries. */
export class ControlClient implements Disposable {
  readonly address: string;
  readonly #directHost: ReturnType<typeof createDirectHost>;
  readonly #http: DirectHttpClient;

  constructor(readonly context: ExistingClusterContext, readonly server: number) {
    this.address = context.addresses[server];
    this.#directHost = createDirectHost(context.endpoints[server]);
    const target = createHttpTarget(this.address, context);
    this.#http = new DirectHttpClient(this.#directHost.host, 0, target, READ_TIMEOUT_MS);
  }

  /** Rejects unless the response status is in `request.expectedStatuses`. */
  async call(request: HttpRequest): Promise<HttpResponse> {
    const { signal, endpoints } = this.context;
    signal.throwIfAborted();
    using _abortListener = addAbortListener(signal, () => this.#http.connection?.onClose());
    const sentAt = performance.now();
    const reply = await this.#http.send(request);
    signal.throwIfAborted();
    if (reply && request.expectedStatuses.includes(reply.status)) return reply;
    const failure = performance.now() - sentAt < READ_TIMEOUT_MS
      ? this.#http.connection?.failure
      : new ProbeTimeoutError(`no response within ${formatMs(READ_TIMEOUT_MS)}`);
    const problem = reply
      ? describeFatalResponse(request, reply.status, this.context) ?? describeStatus(reply.status)
      : describeConnectionError(endpoints[this.server], failure);
    throw new RunError("cluster-unreachable", `${this.address} ${problem}`);
  }

  /** Returns the path of each instance. The list is as stale as the server's response cache. */
  async listInstancePaths(): Promise<string[]> {
    const { body } = await this.call(FULL_FETCH);
    try {
      return [...decodeListing(body).applications].flatMap(([app, instances]) =>
        [...instances.keys()].map((id) => formatInstancePath(app, id))
      );
    } catch {
      const problem = "returned a listing that is not in Eureka's JSON format.";
      throw new RunError("cluster-unsupported", `${this.address} ${problem}`);
    }
  }

  /** Reads the current state, bypassing the response cache. */
  async hasInstance(instancePath: string): Promise<boolean> {
    return (await this.call(createReadRequest(instancePath))).status === OK;
  }

  [Symbol.dispose](): void {
    this.#http[Symbol.dispose]();
    this.#directHost[Symbol.dispose]();
  }
}

/** Returns `<app>/<id>`, URL-encoded. */
export function formatInstancePath(app: string, id: string): string {
  return [app, id].map(encodeURIComponent).join("/");
}

function describeStatus(status: number): string {
  const hints: Record<number, string> = {
    [BAD_REQUEST]: " It may require TLS on that port.",
    [FORBIDDEN]: " The server may have just started, or the user may lack read access.",
    [NOT_FOUND]: " A service URL usually ends in /eureka.",
  };
  return `returned status ${status}.${hints[status] ?? ""}`;
}
