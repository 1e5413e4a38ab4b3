import { Buffer } from "node:buffer";
import { mapValues } from "../../../common/collections.ts";
import type { ServerProbe, ServerStatus } from "../../../driver/registry_driver.ts";
import { ClosedByPeerError, isClosedByPeer } from "../../../network/connection_errors.ts";
import {
  type Destination,
  type ProbeOptions,
  sendProbeRequest,
} from "../../../network/probe_request.ts";
import { type Endpoint, LOOPBACK } from "../../../network/socket.ts";

const MNTR_KEYS = {
  sessions: "global_sessions",
  registrations: "ephemerals_count",
  connections: "num_alive_connections",
  watches: "watch_count",
  outstanding: "outstanding_requests",
  requests: "packets_received",
  childNotifications: "sum_node_children_watch_count",
  largestReplyBytes: "max_client_response_size",
};

const CONNECTION_LIMIT = "maxClientCnxns";
/** A loopback address that no client connects from. `maxClientCnxns` is a limit per address. */
const SPARE_SOURCE_ADDRESS = "127.0.3.1";

/** Sends one of ZooKeeper's four-letter commands. */
export async function sendCommand(endpoint: Destination, command: string, options?: ProbeOptions) {
  const response = await sendProbeRequest(endpoint, Buffer.from(command), undefined, options);
  if (response.length === 0) throw new ClosedByPeerError();
  return response.toString("latin1");
}

/**
 * Calls `sendCommand`. If a local server closes the connection, retries from
 * `SPARE_SOURCE_ADDRESS`. `limited` is true if the retry succeeded, and the server then closed a
 * connection from the usual address again.
 */
export async function sendCommandWithFallback(
  endpoint: Endpoint,
  command: string,
): Promise<{ response: string; limited: boolean }> {
  try {
    return { response: await sendCommand(endpoint, command), limited: false };
  } catch (error) {
    if (!isClosedByPeer(error)) throw error;
  }
  if (endpoint.host !== LOOPBACK || endpoint.tls) throw new ClosedByPeerError();
  const spare = { ...endpoint, localAddress: SPARE_SOURCE_ADDRESS };
  const response = await sendCommand(spare, command).catch((error) => {
    // ECONNREFUSED shows that the first connection was closed by an exiting server process.
    throw error.code === "ECONNREFUSED" ? error : new ClosedByPeerError();
  });
  // A server also closes every connection when it changes its role, which is not a limit.
  return {
    response,
    limited: await sendCommand(endpoint, command).then(() => false, isClosedByPeer),
  };
}

/** Returns the field `name` of a `srvr` response. */
export function parseSrvrField(response: string, name: string): string | undefined {
  return new RegExp(`^${name}: (.*)$`, "m").exec(response)?.[1];
}

/** Returns the only counters that are available with the default command whitelist. */
function parseSrvrCounters(response: string): Record<string, number> {
  const fields = { connections: "Connections", outstanding: "Outstanding", requests: "Received" };
  return mapValues(fields, (name) => Number(parseSrvrField(response, name)));
}

function parseStatus(response: string): ServerStatus {
  const role = parseSrvrField(response, "Mode");
  if (role === undefined) return { role: "looking", serving: false };
  if (role === "read-only") return { role, serving: false };
  // The high half of a transaction id is the leader's epoch.
  const epoch = Number(BigInt(parseSrvrField(response, "Zxid")!) >> 32n);
  const isLeader = role === "leader" || role === "standalone";
  const outstanding = Number(parseSrvrField(response, "Outstanding"));
  const terms = isLeader ? { term: epoch } : { leaderTerm: epoch };
  return { role, serving: true, outstanding, ...terms };
}

export function createProbe(endpoint: Endpoint): ServerProbe {
  let previousTotals = { requests: 0, totalMs: 0 };
  let lastSrvr = "";
  let allowsMntr = true;
  return {
    async getStatus() {
      try {
        const { response, limited } = await sendCommandWithFallback(endpoint, "srvr");
        lastSrvr = response;
        return { ...parseStatus(response), ...limited && { connectionLimit: CONNECTION_LIMIT } };
      } catch (error) {
        if (!isClosedByPeer(error)) throw error;
        const refusedBy = `${CONNECTION_LIMIT} or maxCnxns`;
        return { role: `at its ${CONNECTION_LIMIT}`, serving: false, refusedBy };
      }
    },

    async getCounters() {
      const response = allowsMntr ? (await sendCommandWithFallback(endpoint, "mntr")).response : "";
      allowsMntr &&= !response.includes("not in the whitelist");
      if (!allowsMntr) return parseSrvrCounters(lastSrvr);
      const readMetric = (key: string) => {
        const start = response.indexOf(`\nzk_${key}\t`);
        return start < 0 ? NaN : parseFloat(response.substring(start + key.length + 5, start + 99));
      };
      const totals = {
        requests: readMetric("cnt_readlatency") + readMetric("cnt_updatelatency"),
        totalMs: readMetric("sum_readlatency") + readMetric("sum_updatelatency"),
      };
      const requestCount = totals.requests - previousTotals.requests;
      const latencyMs = requestCount > 0
        ? Math.round((totals.totalMs - previousTotals.totalMs) / requestCount)
        : NaN;
      previousTotals = totals;
      const counters = { ...mapValues(MNTR_KEYS, readMetric), latencyMs };
      return Object.fromEntries(Object.entries(counters).filter(([, value]) => value >= 0));
    },
  };
}
