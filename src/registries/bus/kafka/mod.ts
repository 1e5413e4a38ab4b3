import { findWorkingLeader, LEADERSHIP_ROLES } from "../../../driver/availability.ts";
import { getHeapBytes } from "../../../driver/java_settings.ts";
import type { ImplementedCapability, RegistryDriver } from "../../../driver/registry_driver.ts";
import { computeMajority } from "../../../model/quorum.ts";
import type { BusClient } from "../client/client.ts";
import {
  applyPreset,
  clientSchema,
  type ClientSettings,
  computeTiming,
  presets,
} from "../settings.ts";
import { existing } from "./existing/mod.ts";
import { getMinInSyncReplicas, serverSchema, type ServerSettings } from "./settings.ts";

/** A broker that is `stopping` leaves the in-sync set before it stops fetching. */
const NOT_FETCHING_ROLES = new Set(["down", "paused", "starting", "silent", "fenced"]);

/** Without a majority there is no controller to remove a failed broker from the in-sync set. */
function getRequiredBrokerCount(settings: ServerSettings): number {
  return Math.max(computeMajority(settings.servers), getMinInSyncReplicas(settings));
}

export const kafka = {
  type: "kafka" as const,
  settings: { serverSchema, clientSchema, presets, applyPreset: applyPreset<ServerSettings> },
  servers: {
    tiers: ["server", "centre"],
    roles: LEADERSHIP_ROLES,
    getServerCounts: ({ servers, centres }) => [servers, centres],
    createTopology: async (...args) =>
      (await import("./server/topology.ts")).createTopology(...args),
    getHeapBytes,
    getVersion: ({ version }) => version,
  },
  availability: {
    canServe: (settings, running) =>
      settings.connect !== undefined ||
      running.filter((index) => index < settings.servers).length >=
        getRequiredBrokerCount(settings),
    isAvailable(settings, statuses, isConnected) {
      const canCommit = (indexes: number[]) => indexes.length >= getRequiredBrokerCount(settings);
      const leader = findWorkingLeader(statuses, isConnected, canCommit);
      if (leader === undefined) return false;
      // No write commits until an unreachable replica has been removed from the in-sync set.
      const { inSyncIndexes = [] } = statuses[leader];
      const isReplicating = (index: number) =>
        !NOT_FETCHING_ROLES.has(statuses[index].role) && isConnected(leader, index);
      return inSyncIndexes.length >= getMinInSyncReplicas(settings) &&
        inSyncIndexes.every(isReplicating) &&
        statuses.some(({ role }, index) => role === "attached" && isConnected(leader, index));
    },
  },
  clients: {
    moduleUrl: import.meta.resolve("./client_driver.ts"),
    capabilities: ["evict", "publish", "skew"] satisfies ImplementedCapability<BusClient>[],
    sessionOwners: "all",
    getTiming: computeTiming,
  },
  existing,
} satisfies RegistryDriver<ServerSettings, ClientSettings>;
