import { z } from "zod";
import type { RegistryDriver } from "../driver/registry_driver.ts";
import { metadata, payload, weight } from "../faults/fields.ts";
import { stepSchema } from "../faults/mod.ts";
import { rulesShape } from "../model/rules.ts";
import { searchSchema } from "../model/search_settings.ts";
import { REGISTRY_TYPES } from "../registries/importers.ts";
import { LIMITS } from "../validation/limits.ts";
import { createOneOrMoreSchema, name, serviceName } from "../validation/names.ts";
import { duration, positiveDuration } from "../validation/quantities.ts";
import { createExistingClusterShape } from "./existing_cluster.ts";
import { expectSchema } from "./expectation.ts";
import { createRealClientShape } from "./real_clients.ts";

const serviceCount = z.int().min(1).max(LIMITS.services);
const serviceNameList = z.array(serviceName).min(1).max(LIMITS.services);

const services = z.union([
  serviceCount,
  serviceNameList,
  z.strictObject({
    count: serviceCount.optional(),
    names: serviceNameList.optional(),
    sizes: z.enum(["even", "zipf"]).default("even")
      .describe("With zipf, the n-th service has 1/n of the providers of the first."),
    popularity: z.enum(["even", "by-size"]).default("even")
      .describe("With by-size, a service is watched in proportion to its size."),
  }).refine(
    ({ count, names }) => (count === undefined) !== (names === undefined),
    'needs either "count" or "names". Set one of them.',
  ),
]).describe("A count, a list of names, or a map that sets their distribution.");

export const variantSchema = z.strictObject({
  set: z.record(z.string(), z.unknown()).default({}).describe("Values by dotted path."),
  expect: expectSchema.optional(),
}).nullable();

export type Variant = z.output<typeof variantSchema>;

export const variantsSchema = z.record(name, variantSchema).refine(
  (variants) => Object.keys(variants).length <= LIMITS.variants,
  `has more than ${LIMITS.variants} entries. Split the file.`,
);

const seedSchema = z.int().min(0).max(2 ** 32 - 1);

/** The schema of a scenario file. `registry` provides the server and client settings. */
export function createScenarioSchema(registry: RegistryDriver, types = [registry.type]) {
  const client = registry.settings.clientSchema.partial().extend({
    preset: z.enum(Object.keys(registry.settings.presets)).optional(),
    ...createRealClientShape(registry),
  }).describe("A preset or a real client, and settings that override it.");
  const group = z.strictObject({
    count: z.int().min(0).max(LIMITS.clients),
    autostart: z.boolean().default(true).describe("If false, the group waits for a start step."),
    services: createOneOrMoreSchema(serviceName).optional()
      .describe("The services across which the group is distributed."),
    servers: createOneOrMoreSchema(z.string()).optional()
      .describe("The only servers that the group connects to."),
    payload: payload.describe("Pads each registration to this size."),
    client: client.optional(),
  });
  const subscriptions = z.int().describe("How many services each member watches.");
  const provider = group.extend({
    subscriptions: subscriptions.min(0).default(0),
    weight: weight.default(100),
    metadata: metadata.default({}),
  });
  const consumer = group.extend({ subscriptions: subscriptions.min(1).default(1) });
  const contender = group.omit({ services: true, payload: true }).extend({
    lock: serviceName.describe("The lock that they compete for."),
    hold: positiveDuration.prefault("50ms")
      .describe("The time from reading the shared counter to writing it."),
    rest: duration.prefault("0s").describe("The time from a release to the next lock request."),
    fencing: z.boolean().default(false)
      .describe("If true, the counter rejects a write with an older fencing token."),
  });

  return z.strictObject({
    $schema: z.string().optional(),
    description: z.string().default(""),
    seed: seedSchema.default(1),
    registry: registry.settings.serverSchema.extend({
      type: z.literal(types),
      proxy: z.enum(["auto", "always"]).default("auto")
        .describe("With auto, links between servers are proxied only if a step targets one."),
      ...createExistingClusterShape(registry),
    }),
    services: services.default(1),
    client: client.optional(),
    providers: z.record(name, provider).default({}),
    consumers: z.record(name, consumer).default({}),
    contenders: z.record(name, contender).default({}),
    timeline: z.array(stepSchema).max(LIMITS.steps).default([]),
    warmup: positiveDuration.optional().describe("The timeout for the initial groups to converge."),
    settle: positiveDuration.optional().describe("The timeout to converge after the last action."),
    workers: z.int().min(1).max(256).optional().describe("Processes that host the fleet."),
    ...rulesShape,
    expect: expectSchema.optional(),
    capacity: searchSchema.optional(),
    variants: variantsSchema.optional(),
  });
}

type ScenarioSchema = ReturnType<typeof createScenarioSchema>;

export type ScenarioFile = z.output<ScenarioSchema>;

/** Building a schema costs more than validating and planning a small scenario. */
const schemasByRegistry = new Map<RegistryDriver, ScenarioSchema>();

/** Its `registry.type` accepts every registry, so that an error can list them. */
export function getScenarioSchema(registry: RegistryDriver): ScenarioSchema {
  return schemasByRegistry.getOrInsertComputed(
    registry,
    () => createScenarioSchema(registry, REGISTRY_TYPES),
  );
}
