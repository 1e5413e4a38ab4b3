import type { DriverContext, SessionInspector } from "../../../client/client_driver.ts";
import { queryCentre } from "../centre/probe.ts";
import { formatKey } from "../wire/change.ts";
import type { EntryKey, LeaseReport } from "../wire/protocol.ts";

/** Reads the leases from the first centre that responds while attached to the bus. */
export class LeaseInspector implements SessionInspector<EntryKey> {
  constructor(readonly context: Pick<DriverContext, "endpoints" | "servers">) {}

  async inspectSessions(entryKeys: EntryKey[]) {
    const { endpoints, servers } = this.context;
    const keys = await Promise.any(servers.map(async (centre) => {
      const { state, unexpiredKeys } = await queryCentre<LeaseReport>(endpoints[centre], "leases");
      if (state !== "attached") throw new Error(`The centre is ${state}.`);
      return new Set(unexpiredKeys);
    })).catch(() => undefined);
    return entryKeys.map((entryKey) =>
      !keys ? "unreachable" : keys.has(formatKey(entryKey)) ? "alive" : "expired"
    );
  }
}
