import { z } from "zod";
import { javaShape } from "../../driver/java_settings.ts";
import {
  duration,
  periodOrNever,
  positiveDuration,
  wholeSeconds,
} from "../../validation/quantities.ts";
import { configSchema } from "./server/config.ts";

export const serverSchema = z.strictObject({
  servers: z.literal([1, 2, 3]).default(3),
  ...javaShape,
  config: configSchema.prefault({}).describe("Spring properties, as in application.yml."),
});

export const clientSchema = z.strictObject({
  heartbeat: wholeSeconds.describe("The interval between lease renewals."),
  lease: wholeSeconds.describe("Servers expire a lease twice this long after a heartbeat."),
  update: z.enum(["register", "next-heartbeat", "metadata"]).describe(
    "How a change is sent: by re-registering, now or at the next heartbeat, or by a metadata call.",
  ),
  stamp: z.enum(["clock", "verified"]).describe(
    "With verified, a provider reads its registration back, and overrides a newer timestamp.",
  ),
  fetchEvery: positiveDuration,
  delta: z.boolean().describe("If false, every fetch is a full fetch."),
  fullFetchEvery: periodOrNever
    .describe("The full fetch interval. With never, only after a hash mismatch on a delta."),
  alwaysFetch: z.boolean().describe("If true, providers fetch even if they watch no service."),
  timeout: positiveDuration.describe("The connect and read timeout of a request."),
  attempts: z.int().min(1).max(100).describe("Attempts per request, each on the next server."),
  maxBackoff: duration.describe("A task that exceeds its interval doubles it, up to this value."),
  lockPoll: positiveDuration.describe("The polling interval for a held lock."),
});

export type ServerSettings = z.output<typeof serverSchema> & { connect?: string[] };
export type ClientSettings = z.output<typeof clientSchema>;
