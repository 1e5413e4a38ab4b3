import type { RegistryDriver } from "../driver/registry_driver.ts";

const IMPORTERS = {
  zookeeper: async () => (await import("./zookeeper/mod.ts")).zookeeper,
  kafka: async () => (await import("./bus/kafka/mod.ts")).kafka,
  eureka: async () => (await import("./eureka/mod.ts")).eureka,
  etcd: async () => (await import("./etcd/mod.ts")).etcd,
  dns: async () => (await import("./dns/mod.ts")).dns,
};

/** Each with its own schemas, for scenarios written in TypeScript. */
export type RegistriesByType = {
  [Type in keyof typeof IMPORTERS]: Awaited<ReturnType<(typeof IMPORTERS)[Type]>>;
};

export const REGISTRY_TYPES = Object.keys(IMPORTERS) as (keyof RegistriesByType)[];

export function importRegistries(types = REGISTRY_TYPES): Promise<RegistryDriver[]> {
  return Promise.all(types.map((type) => IMPORTERS[type]()));
}
