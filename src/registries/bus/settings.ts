import { z } from "zod";
import { formatMs } from "../../common/format.ts";
import { addProblem } from "../../validation/names.ts";
import { duration, periodOrNever, positiveDuration } from "../../validation/quantities.ts";
import { HEARTBEATS_PER_TIMEOUT } from "./wire/protocol.ts";

const BUS_TIMEOUT_MS = 3000;

const centreSchema = z.strictObject({
  acks: z.enum(["all", "leader"]).describe("Which brokers must acknowledge a batch."),
  batchSize: z.int().min(1).max(10_000).describe("The maximum changes per write to the bus."),
  linger: duration.describe("The minimum interval between two writes to the bus."),
  pushEvery: duration.describe("The minimum interval between two pushes to consumers."),
  applies: z.enum(["newer", "all"]).describe("With all, versions are ignored."),
  renewals: z.enum(["local", "bus"]).describe("With bus, each renewal is published."),
  orphans: z.enum(["expire", "keep"]).describe("What happens to an unresponsive centre's leases."),
  repair: z.boolean().describe("Republishes changes that the bus lost, or compaction would."),
  forgetAfter: duration.describe("How long a removal's version is kept."),
  whileReplaying: z.enum(["wait", "serve"]),
  whenCutOff: z.enum(["serve", "clear"]).describe("What happens to its lists without the bus."),
  recovery: z.enum(["replace", "library"]).describe("Who recovers from a bus failure or timeout."),
  resumeFrom: z.enum(["start", "offset"]).describe("Where a replaced client starts to read."),
  busTimeout: duration.refine((ms) => ms >= 600, "must be at least 600ms. Raise it.")
    .describe("After this long without a record, a centre counts as cut off from the bus."),
});

/** The `registry` settings that every backend has. */
export const centresShape = {
  centres: z.int().min(1).max(9).default(2).describe("Registry centres, which clients connect to."),
  centre: centreSchema.partial().default({})
    .describe("How centres behave, where that differs from client.preset."),
};

export function checkCentreSettings(centre: Partial<CentreSettings>, context: z.RefinementCtx) {
  const { linger = 0, busTimeout = BUS_TIMEOUT_MS } = centre;
  if (linger > busTimeout / 2) {
    const message = "is over half of busTimeout, so heartbeats would arrive too late. Lower it.";
    addProblem(context, ["centre", "linger"], message);
  }
}

export const clientSchema = z.strictObject({
  version: z.enum(["sequence", "timestamp"]).describe("The source of a change's version."),
  lease: positiveDuration.describe("A client that sends nothing for this long is removed."),
  renewEvery: positiveDuration,
  timeout: positiveDuration.describe("How long a centre may take to respond."),
  onSilence: z.enum(["move", "wait"]).describe("What a client does when its centre times out."),
  onCutOff: z.enum(["move", "stay"]).describe("When its centre reports that it has lost the bus."),
  onReconnect: z.enum(["read", "watch"]).describe("With watch, a consumer keeps its old list."),
  onGap: z.enum(["read", "ignore"]).describe("When an increment is not the next one."),
  refreshEvery: periodOrNever,
  backoff: positiveDuration.describe("The delay before the first retry; it doubles with each."),
  maxBackoff: positiveDuration,
});

export type CentreSettings = z.output<typeof centreSchema>;
export type BusSettings = { servers: number; centres: number; centre: CentreSettings };
export type ClientSettings = z.output<typeof clientSchema>;

const TIMERS = { lease: 6000, renewEvery: 2000, timeout: 2000, backoff: 100, maxBackoff: 1000 };

export const presets = {
  resilient: {
    ...TIMERS,
    version: "sequence",
    onSilence: "move",
    onCutOff: "move",
    onReconnect: "read",
    onGap: "read",
    refreshEvery: 4000,
  },
  naive: {
    ...TIMERS,
    version: "timestamp",
    onSilence: "wait",
    onCutOff: "stay",
    onReconnect: "watch",
    onGap: "ignore",
    refreshEvery: "never",
  },
} satisfies Record<string, ClientSettings>;

export const centrePresets = {
  resilient: {
    acks: "all",
    batchSize: 2000,
    linger: 20,
    pushEvery: 50,
    applies: "newer",
    renewals: "local",
    orphans: "expire",
    repair: true,
    forgetAfter: 60_000,
    whileReplaying: "wait",
    whenCutOff: "serve",
    recovery: "replace",
    resumeFrom: "start",
    busTimeout: BUS_TIMEOUT_MS,
  },
  naive: {
    acks: "leader",
    batchSize: 1,
    linger: 0,
    pushEvery: 0,
    applies: "all",
    renewals: "bus",
    orphans: "keep",
    repair: false,
    forgetAfter: 0,
    whileReplaying: "serve",
    whenCutOff: "clear",
    recovery: "library",
    resumeFrom: "offset",
    busTimeout: BUS_TIMEOUT_MS,
  },
} satisfies Record<keyof typeof presets, CentreSettings>;

export function applyPreset<Settings extends { centre: Partial<CentreSettings> }>(
  settings: Settings,
  preset: keyof typeof presets,
): Settings {
  return { ...settings, centre: { ...centrePresets[preset], ...settings.centre } };
}

export function computeTiming({ centre }: BusSettings, client: ClientSettings) {
  const { lease, renewEvery, timeout, refreshEvery, maxBackoff } = client;
  // Centres check leases once per heartbeat, and time out another centre from its last one.
  const expiryMs = lease + 2 * centre.busTimeout / HEARTBEATS_PER_TIMEOUT;
  const refreshMs = refreshEvery === "never" ? 0 : refreshEvery + renewEvery;
  const notes = renewEvery < lease ? [] : [
    `Clients renew every ${formatMs(renewEvery)}, so their lease of ${formatMs(lease)} expires.`,
  ];
  const maxDelayMs = Math.max(expiryMs, refreshMs, renewEvery + timeout, centre.busTimeout);
  const horizonMs = maxDelayMs + maxBackoff + centre.linger + centre.pushEvery;
  return { horizonMs, sessionMs: lease, notes };
}
