import type { Host } from "../../../client/host.ts";
import type { HttpRequest } from "../../../protocols/http/request.ts";
import {
  createCancelRequest,
  createReadRequest,
  type NamespaceConfig,
  NOT_FOUND,
  OK,
} from "../wire/api.ts";
import { DirectHttpClient } from "../wire/direct_client.ts";

const TIMEOUT_MS = 5000;
/** A 5xx status: the server failed mid-request, or a reverse proxy lost the response. */
const FIRST_SERVER_ERROR = 500;

/** Cancels instances over direct connections, which bypass the proxy. */
export class AdminClient {
  constructor(
    readonly host: Host,
    readonly servers: number[],
    readonly namespace: NamespaceConfig,
  ) {}

  /** Cancels on one server, which replicates to its peers. Rejects with the reason on failure. */
  async cancel(instancePath: string, ownerServer = this.servers[0]): Promise<void> {
    const getRank = (server: number) => server === ownerServer ? 0 : 1;
    const servers = this.servers.toSorted((a, b) => getRank(a) - getRank(b));
    const serverCount = servers.length;
    let mayBeCancelled = false;
    let outcome: "cancelled" | "absent" | undefined;
    const read = createReadRequest(instancePath);
    const cancel = createCancelRequest(instancePath);
    for (const [attempt, server] of servers.entries()) {
      // Read first: a paused server would buffer the cancellation and apply it when it resumes.
      if (serverCount > 1 && !(await this.#sendRequest(server, read)).reply) continue;
      const { reply, wasOpened } = await this.#sendRequest(server, cancel);
      if (reply?.status === OK) return;
      // Unlike in `tryServersInOrder`, a 404 is not final: the instance may be on another server.
      if (reply?.status === NOT_FOUND) outcome ??= mayBeCancelled ? "cancelled" : "absent";
      else if (reply ? reply.status >= FIRST_SERVER_ERROR : wasOpened) {
        // The server may have applied the request, so retry it once, after the other servers.
        mayBeCancelled = true;
        if (attempt < serverCount) servers.push(server);
      }
    }
    if (outcome === "cancelled") return;
    throw new Error(outcome ? "it was not registered" : "no server would serve the request");
  }

  async #sendRequest(server: number, request: HttpRequest) {
    const target = this.namespace.getTarget(server);
    using client = new DirectHttpClient(this.host, server, target, TIMEOUT_MS);
    return { reply: await client.send(request), wasOpened: client.connection?.wasOpened };
  }
}
