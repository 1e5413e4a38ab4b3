import { z } from "zod";
import { formatMs } from "../../common/format.ts";
import { positiveDuration, wholeSeconds } from "../../validation/quantities.ts";
import { configSchema } from "./server/config.ts";

/** The interval at which the leader checks for expired leases. */
const EXPIRY_CHECK_MS = 500;

export const serverSchema = z.strictObject({
  servers: z.int().min(1).max(5).default(3),
  config: configSchema.prefault({}).describe("etcd's flags, by their own names, without dashes."),
});

export const clientSchema = z.strictObject({
  lease: wholeSeconds.describe("The time to live of a provider's or a contender's lease."),
  renewEvery: positiveDuration
    .describe("The renewal interval. A client without a lease health-checks its member instead."),
  timeout: positiveDuration.describe("How long a member may send nothing while a reply is due."),
  onSilence: z.enum(["move", "wait"]).describe("What a client does when its member times out."),
  onCutOff: z.enum(["move", "stay"]).describe("With move, every call requires a leader."),
  onExpiry: z.enum(["renew", "nothing"])
    .describe("With nothing, a client never requests another lease."),
  onNodeLoss: z.enum(["restore", "ignore"]).describe("When a provider's key is deleted."),
  onReconnect: z.enum(["read", "watch"])
    .describe("With watch, a consumer resumes from the last revision that it has seen."),
  onGap: z.enum(["read", "ignore"]).describe("When a compaction has ended a watch."),
  backoff: positiveDuration.describe("The delay before the first retry; it doubles with each."),
  maxBackoff: positiveDuration,
});

export type ServerSettings = z.output<typeof serverSchema>;
export type ClientSettings = z.output<typeof clientSchema>;

export function computeTiming({ servers, config }: ServerSettings, client: ClientSettings) {
  const { lease, renewEvery, timeout, maxBackoff } = client;
  const electionMs = config["election-timeout"];
  const grantedMs = Math.max(lease, Math.ceil(1.5 * electionMs / 1000) * 1000);
  const notes = [];
  if (grantedMs !== lease) {
    notes.push(
      `The servers grant a lease of ${formatMs(grantedMs)}, ` +
        `not the ${formatMs(lease)} that clients request.`,
    );
  }
  if (renewEvery >= grantedMs) {
    notes.push(
      `Leases of ${formatMs(grantedMs)} expire before they are renewed, ` +
        `every ${formatMs(renewEvery)}. Lower renewEvery.`,
    );
  }
  // An election takes up to two timeouts, and the new leader renews every lease, plus one timeout.
  const expiryMs = 3 * electionMs + grantedMs + EXPIRY_CHECK_MS;
  // Only a minority can be unresponsive while the cluster serves.
  const failoverMs = renewEvery +
    Math.max(1, Math.floor((servers - 1) / 2)) * (timeout + maxBackoff);
  return { horizonMs: Math.max(expiryMs + maxBackoff, failoverMs), sessionMs: grantedMs, notes };
}

const resilient: ClientSettings = {
  lease: 6000,
  renewEvery: 2000,
  timeout: 2000,
  onSilence: "move",
  onCutOff: "move",
  onExpiry: "renew",
  onNodeLoss: "restore",
  onReconnect: "read",
  onGap: "read",
  backoff: 100,
  maxBackoff: 1000,
};

export const presets = {
  resilient,
  naive: {
    ...resilient,
    onSilence: "wait",
    onCutOff: "stay",
    onExpiry: "nothing",
    onNodeLoss: "ignore",
    onReconnect: "watch",
    onGap: "ignore",
  },
} satisfies Record<string, ClientSettings>;
