import { z } from "zod";
import { createVersionSchema, javaShape } from "../../../driver/java_settings.ts";
import { computeMajority } from "../../../model/quorum.ts";
import { addProblem } from "../../../validation/names.ts";
import { type BusSettings, centresShape, checkCentreSettings } from "../settings.ts";
import { configSchema, listBrokerOnlyKeys } from "./server/config.ts";

const VERSION_RULE = "must be a full release from 4.0.0 on. Write all three parts, as in 4.1.1.";

export const serverSchema = z.strictObject({
  servers: z.literal([1, 3]).default(3).describe("Kafka brokers."),
  ...centresShape,
  version: createVersionSchema(/^[4-9]\.\d+\.\d+$/, VERSION_RULE).default("4.4.0"),
  ...javaShape,
  config: configSchema.prefault({}).describe("The brokers' settings, by their own names."),
}).superRefine((settings, context) => {
  if ("connect" in settings && settings.connect) {
    for (const key of listBrokerOnlyKeys(settings.config)) {
      const message = "cannot be set on an existing cluster's brokers. Remove it.";
      addProblem(context, ["config", key], message);
    }
  } else if (getMinInSyncReplicas(settings) > settings.servers) {
    const message = "is more than there are brokers, so no write could succeed. Lower it.";
    addProblem(context, ["config", "min.insync.replicas"], message);
  }
  checkCentreSettings(settings.centre, context);
});

export type ServerSettings = z.output<typeof serverSchema> & BusSettings & { connect?: string[] };

/** The number of brokers that must store a write. */
export function getMinInSyncReplicas(
  settings: { servers: number; config: z.output<typeof configSchema> },
): number {
  return settings.config["min.insync.replicas"] ?? computeMajority(settings.servers);
}

export function getMessageMaxBytes({ config }: ServerSettings): number {
  return config["message.max.bytes"] ?? 1024 ** 2;
}
