import { range } from "../common/collections.ts";
import { formatServerName } from "../common/format.ts";
import type { RegistryDriver, ServerSettings } from "./registry_driver.ts";

/** One server of a run. Other modules refer to it by its index in the list of descriptors. */
export interface ServerDescriptor {
  name: string;
  /** The plural name of its kind, such as `servers`. */
  tier: string;
  acceptsClients: boolean;
}

export function getTierNames({ servers }: RegistryDriver): string[] {
  return servers.tiers.map((noun) => `${noun}s`);
}

export function getServerCounts({ servers }: RegistryDriver, settings: ServerSettings): number[] {
  return servers.getServerCounts?.(settings) ?? [settings.servers];
}

/** `serverCounts` has the size of each tier. */
export function createServerDescriptors(
  driver: RegistryDriver,
  serverCounts: number[],
): ServerDescriptor[] {
  return getTierNames(driver).flatMap((tier, tierIndex, tiers) =>
    range(serverCounts[tierIndex]).map((index) => ({
      name: formatServerName(index, driver.servers.tiers[tierIndex]),
      tier,
      acceptsClients: tierIndex === tiers.length - 1,
    }))
  );
}

/** Resolves `selector`, the name of a server or of a tier, to server indexes. */
export function findServerIndexes(descriptors: ServerDescriptor[], selector: string): number[] {
  return descriptors.flatMap(({ name, tier }, index) =>
    name === selector || tier === selector ? index : []
  );
}
