import type { ClientDriver, DriverContext } from "../../../client/client_driver.ts";
import type { ClientSettings } from "../settings.ts";
import { CHECKER_TIMEOUT_MS } from "../timing.ts";
import { createEvictor } from "./admin_client.ts";
import { DnsClient } from "./client.ts";
import { HealthChecker } from "./health_checker.ts";
import { Resolver } from "./resolver.ts";
import { ServiceLookup } from "./service_lookup.ts";

/** Shared by all clients of a process. */
export type SharedClientContext = ReturnType<typeof createSharedContext>;

function createSharedContext(context: DriverContext) {
  const { adminHost: host, isWarmingUp } = context;
  const lookups = new Map<string, ServiceLookup>();
  const getLookup = (service: string) =>
    lookups.getOrInsertComputed(service, () => new ServiceLookup(service, context));
  const checkers = new Map<ServiceLookup, HealthChecker>();
  // One attempt: a late retry of the checker's update could undo a provider's newer change.
  const resolver = new Resolver(host, { timeout: CHECKER_TIMEOUT_MS, attempts: 1 });
  const getHealthChecker = (lookup: ServiceLookup, settings: ClientSettings) =>
    checkers.getOrInsertComputed(
      lookup,
      () => new HealthChecker({ host, settings, resolver, lookup }),
    );
  return { isWarmingUp, getLookup, getHealthChecker, evict: createEvictor(host) };
}

export default {
  createClientFactory(context) {
    const shared = createSharedContext(context);
    return (spec) => new DnsClient(spec, shared);
  },
} satisfies ClientDriver<ClientSettings>;
