import { ANY_SERVER_RULE } from "../../driver/availability.ts";
import type { ImplementedCapability, RegistryDriver } from "../../driver/registry_driver.ts";
import type { DnsClient } from "./client/client.ts";
import { findLimitProblems } from "./limits.ts";
import {
  clientSchema,
  type ClientSettings,
  presets,
  serverSchema,
  type ServerSettings,
} from "./settings.ts";
import { computeTiming } from "./timing.ts";

export const dns = {
  type: "dns" as const,
  settings: { serverSchema, clientSchema, presets },
  servers: {
    tiers: ["server"],
    roles: {},
    createTopology: async (...args) =>
      (await import("./server/topology.ts")).createTopology(...args),
  },
  availability: ANY_SERVER_RULE,
  clients: {
    moduleUrl: import.meta.resolve("./client/driver.ts"),
    // One for UDP, and one for each query that is repeated over TCP.
    socketsPerClient: 3,
    capabilities: ["evict"] satisfies ImplementedCapability<DnsClient>[],
    sessionOwners: "none",
    getTiming: computeTiming,
    unsupportedSteps: { reset: "its clients keep no connection open" },
    findLimitProblems,
  },
} satisfies RegistryDriver<ServerSettings, ClientSettings>;
