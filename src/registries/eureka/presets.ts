import type { Config } from "./server/config.ts";
import type { ClientSettings, ServerSettings } from "./settings.ts";

export const presets = {
  resilient: {
    heartbeat: 1000,
    lease: 3000,
    update: "register",
    stamp: "verified",
    fetchEvery: 1000,
    delta: true,
    fullFetchEvery: 5000,
    alwaysFetch: false,
    timeout: 2000,
    attempts: 3,
    maxBackoff: 0,
    lockPoll: 100,
  },
  "spring-cloud": {
    heartbeat: 30_000,
    lease: 90_000,
    update: "next-heartbeat",
    stamp: "clock",
    fetchEvery: 30_000,
    delta: true,
    fullFetchEvery: "never",
    alwaysFetch: true,
    timeout: 180_000,
    attempts: 3,
    maxBackoff: 300_000,
    lockPoll: 1000,
  },
} satisfies Record<string, ClientSettings>;

/** Eureka's own defaults. */
export const SERVER_DEFAULTS = {
  "eureka.server.enable-self-preservation": true,
  "eureka.server.renewal-percent-threshold": 0.85,
  "eureka.server.expected-client-renewal-interval-seconds": 30,
  "eureka.server.eviction-interval-timer-in-ms": 60_000,
  "eureka.server.use-read-only-response-cache": true,
  "eureka.server.response-cache-update-interval-ms": 30_000,
  "eureka.server.response-cache-auto-expiration-in-seconds": 180,
  "eureka.server.retention-time-in-m-s-in-delta-queue": 180_000,
  "eureka.server.delta-retention-timer-interval-in-ms": 30_000,
  "eureka.server.max-time-for-replication": 30_000,
  "eureka.server.peer-node-connect-timeout-ms": 200,
  "eureka.server.peer-node-read-timeout-ms": 200,
} satisfies Config;

export const SHORT_TIMERS = {
  "eureka.server.enable-self-preservation": false,
  "eureka.server.expected-client-renewal-interval-seconds": 1,
  "eureka.server.eviction-interval-timer-in-ms": 500,
  "eureka.server.response-cache-update-interval-ms": 500,
  "eureka.server.response-cache-auto-expiration-in-seconds": 3,
  "eureka.server.retention-time-in-m-s-in-delta-queue": 6000,
  "eureka.server.delta-retention-timer-interval-in-ms": 1000,
  "eureka.server.peer-node-connect-timeout-ms": 2000,
  "eureka.server.peer-node-read-timeout-ms": 2000,
  "eureka.client.eureka-server-connect-timeout-seconds": 2,
  "eureka.client.eureka-server-read-timeout-seconds": 2,
} satisfies Config;

export function applyPreset(settings: ServerSettings, preset: string): ServerSettings {
  const hasSelfPreservation = settings.config["eureka.server.enable-self-preservation"];
  const shortTimers = {
    ...SHORT_TIMERS,
    // The threshold also limits each eviction pass. With self-preservation, 0 disables eviction.
    ...!hasSelfPreservation && { "eureka.server.renewal-percent-threshold": 0 },
  };
  // A preset cannot configure an existing cluster, and short timers would understate its horizon.
  const usesShortTimers = preset === "resilient" && !settings.connect;
  const config = { ...SERVER_DEFAULTS, ...usesShortTimers && shortTimers, ...settings.config };
  return { ...settings, config };
}
