import { z } from "zod";
import { duration, positiveDuration } from "../../validation/quantities.ts";

const ttl = positiveDuration
  .refine((ms) => ms % 1000 === 0, "must be whole seconds, as DNS stores it. Round it.");

/** A shorter period would only measure the load generator's query rate. */
const periodSchema = duration.refine((ms) => ms >= 100, "must be at least 100ms. Raise it.");
const lifetimeSchema = z.union([z.enum(["ttl", "forever"]), periodSchema]);
const quotaSchema = z.int().min(1).max(1_000_000);

export const serverSchema = z.strictObject({
  servers: z.literal(1).default(1),
  negativeTtl: ttl.prefault("2s").describe("The TTL of the answer that a service has no provider."),
  // Only numbers, and none that can move a port or a file, or name another machine.
  config: z.strictObject({
    "update-quota": quotaSchema.default(100_000),
    "tcp-clients": quotaSchema.default(10_000),
    "tcp-listen-queue": quotaSchema.default(4096),
    "max-udp-size": z.int().min(512).max(4096).default(1232),
  }).prefault({}).describe("Options of named.conf, by their own names."),
});

export const clientSchema = z.strictObject({
  ttl: ttl.describe("The TTL of a provider's record."),
  healthCheck: z.boolean().describe("A checker removes and restores the provider's record."),
  checkEvery: periodSchema.describe("The interval and the timeout of health checks."),
  checkFailures: z.int().min(1).max(100)
    .describe("Consecutive failed checks that remove a record."),
  cache: lifetimeSchema.describe("How long a consumer keeps a list."),
  negativeCache: lifetimeSchema.describe("How long it keeps the answer that there is no provider."),
  whenUnreachable: z.enum(["keep", "empty"])
    .describe("What happens to an expired list when a lookup fails."),
  timeout: periodSchema.describe("The timeout of each attempt, over UDP and again over TCP."),
  attempts: z.int().min(1).max(100).describe("Attempts before a lookup or update fails."),
  backoff: periodSchema.describe("The first delay after a failure. It doubles, with jitter."),
  maxBackoff: periodSchema,
});

export type ServerSettings = z.output<typeof serverSchema>;
export type ClientSettings = z.output<typeof clientSchema>;

const resilient: ClientSettings = {
  ttl: 2000,
  healthCheck: true,
  checkEvery: 1000,
  checkFailures: 3,
  cache: "ttl",
  negativeCache: "ttl",
  whenUnreachable: "keep",
  timeout: 1000,
  attempts: 2,
  backoff: 250,
  maxBackoff: 1000,
};

export const presets = {
  resilient,
  naive: { ...resilient, ttl: 30_000, healthCheck: false, whenUnreachable: "empty", timeout: 5000 },
} satisfies Record<string, ClientSettings>;
