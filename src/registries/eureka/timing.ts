import { formatMs } from "../../common/format.ts";
import { SERVER_DEFAULTS, SHORT_TIMERS } from "./presets.ts";
import type { ClientSettings, ServerSettings } from "./settings.ts";

/** How long a server batches changes before it replicates them to a peer. */
export const REPLICATION_DELAY_MS = 500;
/** Self-preservation counts renewals in fixed one-minute windows: a full one takes up to two. */
const RENEWAL_WINDOW_MS = 120_000;

type EffectiveConfig = typeof SERVER_DEFAULTS;

function getEffectiveConfig(server: ServerSettings): EffectiveConfig {
  return { ...SERVER_DEFAULTS, ...server.config } as EffectiveConfig;
}

/** Returns the maximum time until responses reflect a lease expiry or a delayed client request. */
export function addServerDelays(
  server: ServerSettings,
  expiryMs: number,
  clientDelayMs: number,
): number {
  const config = getEffectiveConfig(server);
  const hasSelfPreservation = config["eureka.server.enable-self-preservation"];
  const maxDelayMs = Math.max(
    Math.max(expiryMs, hasSelfPreservation ? RENEWAL_WINDOW_MS : 0) +
      config["eureka.server.eviction-interval-timer-in-ms"],
    config["eureka.server.response-cache-auto-expiration-in-seconds"] * 1000,
    clientDelayMs,
  );
  // One address may be a load balancer for several servers.
  const replicationMs = server.servers > 1 || server.connect ? REPLICATION_DELAY_MS : 0;
  return maxDelayMs + replicationMs + getCacheDelayMs(config);
}

function getCacheDelayMs(config: EffectiveConfig): number {
  return config["eureka.server.use-read-only-response-cache"]
    ? config["eureka.server.response-cache-update-interval-ms"]
    : 0;
}

export function computeTiming(server: ServerSettings, client: ClientSettings) {
  const clientDelayMs = Math.max(
    client.fullFetchEvery === "never" ? 0 : client.fullFetchEvery,
    client.timeout + Math.max(client.heartbeat, client.fetchEvery, client.maxBackoff),
  );
  const config = getEffectiveConfig(server);
  // Eureka's renewal sets the lease start one duration ahead, so it lasts two durations.
  const expiryMs = 2 * client.lease;
  return {
    horizonMs: addServerDelays(server, expiryMs, clientDelayMs) + client.fetchEvery,
    sessionMs: config["eureka.server.enable-self-preservation"] ? undefined : expiryMs,
    notes: [
      ...server.connect ? [describeAssumedConfig(config)] : [],
      ...generateLeaseNotes(config, client),
      ...listPeerClientNotes(server),
    ],
  };
}

/** Properties of the Eureka client inside each server, and the fleet's corresponding keys. */
const PEER_CLIENT_PROPERTIES = {
  "eureka.client.fetch-registry": "client.alwaysFetch",
  "eureka.client.registry-fetch-interval-seconds": "client.fetchEvery",
  "eureka.client.eureka-server-connect-timeout-seconds": "client.timeout",
  "eureka.client.eureka-server-read-timeout-seconds": "client.timeout",
};

function listPeerClientNotes({ config }: ServerSettings): string[] {
  const presetConfig: ServerSettings["config"] = SHORT_TIMERS;
  return Object.entries(PEER_CLIENT_PROPERTIES)
    .filter(([name]) => name in config && config[name] !== presetConfig[name])
    .map(([name, clientKey]) =>
      `${name} in registry.config applies only to the client with which a server reads its ` +
      `peers' registry. For the fleet, set ${clientKey}.`
    );
}

function describeAssumedConfig(config: EffectiveConfig): string {
  const eviction = formatMs(config["eureka.server.eviction-interval-timer-in-ms"]);
  const refresh = formatMs(getCacheDelayMs(config));
  const expiry = formatMs(config["eureka.server.response-cache-auto-expiration-in-seconds"] * 1000);
  return "Eureka does not report its settings, so the horizon assumes its defaults, overridden " +
    `by registry.config: eviction every ${eviction}, read-only cache staleness up to ${refresh}, ` +
    `and response cache expiry after ${expiry}.`;
}

function* generateLeaseNotes(
  config: EffectiveConfig,
  { heartbeat, lease }: ClientSettings,
): Generator<string> {
  if (heartbeat >= lease) {
    yield `client.lease (${formatMs(lease)}) can expire before the first heartbeat ` +
      `(client.heartbeat is ${formatMs(heartbeat)}).`;
  }
  if (!config["eureka.server.enable-self-preservation"]) {
    return yield "Self-preservation is off: servers evict every expired lease.";
  }
  yield "Self-preservation is on: a server evicts nothing in its first minute, " +
    "or while it misses too many heartbeats.";
  if (config["eureka.server.renewal-percent-threshold"] === 0) {
    yield "With self-preservation on and a renewal-percent-threshold of 0, servers never evict.";
  }
  const expected = config["eureka.server.expected-client-renewal-interval-seconds"] * 1000;
  if (expected !== heartbeat) {
    yield `Self-preservation expects a heartbeat every ${formatMs(expected)}, ` +
      `but clients send one every ${formatMs(heartbeat)}.`;
  }
}
