import { createQuorumRule, LEADERSHIP_ROLES } from "../../driver/availability.ts";
import type { ImplementedCapability, RegistryDriver } from "../../driver/registry_driver.ts";
import { createMajorityQuorum } from "../../model/quorum.ts";
import type { EtcdClient } from "./client/client.ts";
import { existing } from "./existing/mod.ts";
import {
  clientSchema,
  type ClientSettings,
  computeTiming,
  presets,
  serverSchema,
  type ServerSettings,
} from "./settings.ts";

type Capability = ImplementedCapability<EtcdClient>;

export const etcd = {
  type: "etcd" as const,
  settings: { serverSchema, clientSchema, presets },
  servers: {
    tiers: ["server"],
    roles: LEADERSHIP_ROLES,
    createTopology: async (...args) =>
      (await import("./server/topology.ts")).createTopology(...args),
  },
  availability: createQuorumRule<ServerSettings>(({ servers }) => createMajorityQuorum(servers)),
  clients: {
    moduleUrl: import.meta.resolve("./client/driver.ts"),
    capabilities: ["expire", "evict", "publish", "lock"] satisfies Capability[],
    sessionOwners: "registrants",
    getTiming: computeTiming,
  },
  existing,
} satisfies RegistryDriver<ServerSettings, ClientSettings>;
