import { createQuorumRule, LEADERSHIP_ROLES } from "../../driver/availability.ts";
import { getHeapBytes } from "../../driver/java_settings.ts";
import type { ImplementedCapability, RegistryDriver } from "../../driver/registry_driver.ts";
import { realClients } from "./adapters.ts";
import type { ZooKeeperClient } from "./client/client.ts";
import { existing } from "./existing/mod.ts";
import { presets } from "./presets.ts";
import { getQuorum } from "./server/config.ts";
import {
  clientSchema,
  type ClientSettings,
  computeTiming,
  describeLayoutMismatch,
  serverSchema,
  type ServerSettings,
} from "./settings.ts";

export const zookeeper = {
  type: "zookeeper" as const,
  settings: { serverSchema, clientSchema, presets },
  servers: {
    tiers: ["server"],
    roles: LEADERSHIP_ROLES,
    createTopology: async (...args) =>
      (await import("./server/topology.ts")).createTopology(...args),
    getHeapBytes,
    getVersion: ({ version }) => version,
  },
  availability: { ...createQuorumRule<ServerSettings>(getQuorum), resetDetachesFollowers: true },
  clients: {
    moduleUrl: import.meta.resolve("./client/driver.ts"),
    capabilities: ["expire", "evict", "publish", "lock"] satisfies ImplementedCapability<
      ZooKeeperClient
    >[],
    sessionOwners: "all",
    getTiming: computeTiming,
    findVisibilityProblem: describeLayoutMismatch,
  },
  realClients,
  existing,
} satisfies RegistryDriver<ServerSettings, ClientSettings>;
