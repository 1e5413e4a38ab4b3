import type {
  DriverContext,
  SessionInspector,
  SessionState,
} from "../../../client/client_driver.ts";
import { createReadRequest, type NamespaceConfig, NOT_FOUND, OK } from "../wire/api.ts";
import { DirectHttpClient } from "../wire/direct_client.ts";

const TIMEOUT_MS = 1000;

/** Reads each instance, which does not renew it. A lease is expired if no server has it. */
export class LeaseInspector implements SessionInspector<string> {
  constructor(
    readonly context: Pick<DriverContext, "adminHost" | "servers">,
    readonly namespace: NamespaceConfig,
  ) {}

  /** Each of `paths` is an `InstanceRequests.instancePath`. */
  async inspectSessions(paths: string[]): Promise<SessionState[]> {
    const states = paths.map((): SessionState => "unreachable");
    await Promise.all(this.context.servers.map(async (server) => {
      const target = this.namespace.getTarget(server);
      using client = new DirectHttpClient(this.context.adminHost, server, target, TIMEOUT_MS);
      for (const [index, path] of paths.entries()) {
        if (states[index] === "alive") continue;
        const reply = await client.send(createReadRequest(path));
        if (reply?.status === OK) states[index] = "alive";
        else if (reply?.status !== NOT_FOUND) break;
        else if (states[index] === "unreachable") states[index] = "expired";
      }
    }));
    return states;
  }
}
