import { z } from "zod";
import { formatMs } from "../../common/format.ts";
import { createVersionSchema, javaShape } from "../../driver/java_settings.ts";
import { addProblem } from "../../validation/names.ts";
import { duration, positiveDuration, size } from "../../validation/quantities.ts";
import { configSchema, findConflicts } from "./server/config.ts";
import { EXPIRATION_TIMEOUT_RATIO } from "./wire/protocol.ts";

export const SUPPORTED_VERSIONS = /^(?:3\.(?:[6-9]|[1-9]\d)|[4-9]\.\d+)\.\d+$/;
const VERSION_RULE = "must be 3.6.0 or later, with all three parts, as in 3.8.6.";

export const serverSchema = z.strictObject({
  servers: z.literal([1, 3, 5]).default(3),
  version: createVersionSchema(SUPPORTED_VERSIONS, VERSION_RULE).default("3.10.0"),
  ...javaShape,
  config: configSchema.prefault({}).describe("Properties for zoo.cfg, by their ZooKeeper names."),
}).superRefine((settings, context) => {
  // An existing cluster is not started with these settings.
  if ("connect" in settings && settings.connect) return;
  for (const [key, problem] of findConflicts(settings)) {
    addProblem(context, ["config", key], problem);
  }
});

export const clientSchema = z.strictObject({
  sessionTimeout: positiveDuration,
  layout: z.enum(["address", "shared", "curator", "dubbo"])
    .describe("The znode paths and encoding of registrations."),
  folders: z.enum(["ensure", "once"])
    .describe("When parent znodes are created. With once, only at process start."),
  onExisting: z.enum(["take-over", "replace", "recreate", "recreate-or-quit", "adopt"])
    .describe("The action when a client registers and its node already exists."),
  onNodeLoss: z.enum(["restore", "ignore"]).describe("The action when a client's node is deleted."),
  watch: z.enum(["children", "persistent", "recursive"])
    .describe("A one-shot child watch, or addWatch in one of its two modes."),
  onDataChange: z.enum(["read", "ignore"]).describe("The action when a node's data changes."),
  onDeletion: z.enum(["verify", "drop"])
    .describe("With drop, a deletion event removes the node from the list without a read."),
  debounce: duration.describe("The delay from an event to one listing for all events since."),
  spacing: duration.describe("The minimum interval between notifications, which are not merged."),
  whileSubscribing: z.enum(["hold", "apply"])
    .describe("The action for a notification that precedes a subscription's initial list."),
  emptyProtection: z.union([z.literal("forever"), duration])
    .describe("How long a consumer keeps its last list instead of an empty one."),
  onReconnect: z.enum(["read", "register", "nothing"])
    .describe("The action when a session resumes. With register, a client reads and re-registers."),
  onExpiry: z.enum(["renew", "nothing"])
    .describe("With nothing, an expired client never reconnects."),
  giveUp: z.enum(["silent", "disconnected", "never"])
    .describe("When a client presumes its session expired, without a server's confirmation."),
  recoveryDelay: duration
    .describe("The delay from a reconnect to re-registering and resubscribing."),
  redial: z.enum(["backoff", "java"]).describe(
    "The reconnect delay. With java, a random time up to maxBackoff, plus maxBackoff after each pass over the servers.",
  ),
  backoff: positiveDuration
    .describe("The delay before the first retry. It doubles with each retry."),
  maxBackoff: positiveDuration,
  packetLimit: size.describe("The maximum reply size. A larger reply closes the connection."),
});

export type ServerSettings = z.output<typeof serverSchema> & {
  /** True if an existing cluster does not report `tickTime`, which is then an estimate. */
  tickAssumed?: boolean;
};
export type ClientSettings = z.output<typeof clientSchema>;

export function getNegotiatedTimeout({ config }: ServerSettings, requestedMs: number): number {
  const { minSessionTimeout, maxSessionTimeout } = config;
  return Math.min(Math.max(Math.ceil(requestedMs), minSessionTimeout), maxSessionTimeout);
}

export function computeTiming(server: ServerSettings, client: ClientSettings) {
  const { config } = server;
  const requestedMs = Math.ceil(client.sessionTimeout);
  const negotiatedMs = getNegotiatedTimeout(server, requestedMs);
  // Servers learn of activity up to half a tick late, and expire sessions on the next tick.
  const expiryMs = negotiatedMs + 1.5 * config.tickTime;
  const notes = [];
  if (negotiatedMs !== requestedMs) {
    notes.push(
      `The negotiated session timeout is ${formatMs(negotiatedMs)}, ` +
        `not the ${formatMs(requestedMs)} of client.sessionTimeout.`,
    );
  }
  if (server.tickAssumed) {
    notes.push(
      "The servers do not report tickTime, so the horizon assumes " +
        `${formatMs(config.tickTime)}. If it is longer, set registry.config.tickTime.`,
    );
  }
  if (client.backoff > client.maxBackoff) {
    notes.push(
      `client.backoff (${formatMs(client.backoff)}) is capped by ` +
        `client.maxBackoff (${formatMs(client.maxBackoff)}).`,
    );
  }
  const horizonMs = Math.max(expiryMs, negotiatedMs * EXPIRATION_TIMEOUT_RATIO) +
    computeMaxClientDelayMs(client);
  return { horizonMs, sessionMs: negotiatedMs, notes };
}

/** Returns the maximum time by which the timers of `client` delay its reaction to a change. */
function computeMaxClientDelayMs(client: ClientSettings): number {
  const { redial, maxBackoff, recoveryDelay, debounce, spacing, emptyProtection } = client;
  // A change may wait one `spacing` behind a stale list, and a second for its own delivery.
  return (redial === "java" ? 2 : 1) * maxBackoff + recoveryDelay + debounce + 2 * spacing +
    (emptyProtection === "forever" ? 0 : emptyProtection);
}

export function describeLayoutMismatch(provider: ClientSettings, consumer: ClientSettings) {
  if (provider.layout === consumer.layout) return;
  return `it reads the layout "${consumer.layout}", but they register in ` +
    `"${provider.layout}". Set the same client.layout for both`;
}
