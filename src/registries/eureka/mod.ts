import { ANY_SERVER_RULE } from "../../driver/availability.ts";
import { getHeapBytes } from "../../driver/java_settings.ts";
import type { ImplementedCapability, RegistryDriver } from "../../driver/registry_driver.ts";
import { realClients } from "./adapters.ts";
import type { EurekaClient } from "./client/client.ts";
import { existing } from "./existing/mod.ts";
import { applyPreset, presets } from "./presets.ts";
import { findConfigPath } from "./server/config.ts";
import {
  clientSchema,
  type ClientSettings,
  serverSchema,
  type ServerSettings,
} from "./settings.ts";
import { computeTiming } from "./timing.ts";

export const eureka = {
  type: "eureka" as const,
  settings: { serverSchema, clientSchema, presets, applyPreset, findConfigPath },
  servers: {
    tiers: ["server"],
    roles: {},
    createTopology: async (...args) =>
      (await import("./server/topology.ts")).createTopology(...args),
    getHeapBytes,
  },
  availability: ANY_SERVER_RULE,
  clients: {
    moduleUrl: import.meta.resolve("./client/driver.ts"),
    capabilities: ["evict", "skew", "lock"] satisfies ImplementedCapability<EurekaClient>[],
    sessionOwners: "all",
    getTiming: computeTiming,
  },
  realClients,
  existing,
} satisfies RegistryDriver<ServerSettings, ClientSettings>;
