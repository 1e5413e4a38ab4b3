import { Buffer } from "node:buffer";
import type { ServerProbe } from "../../../driver/registry_driver.ts";
import { sendProbeRequest } from "../../../network/probe_request.ts";
import type { Endpoint } from "../../../network/socket.ts";
import { type CentreStatus, formatLine, NEWLINE } from "../wire/protocol.ts";

/** Sends one request on a new connection, bypassing the links. */
export async function queryCentre<Reply>(endpoint: Endpoint, op: "status" | "leases") {
  const request = Buffer.from(formatLine({ op }));
  const response = await sendProbeRequest(endpoint, request, (bytes) => bytes.at(-1) === NEWLINE);
  return JSON.parse(response.toString()) as Reply;
}

export function createCentreProbe(endpoint: Endpoint): ServerProbe {
  let latestCounters: CentreStatus["counters"] = {};
  return {
    async getStatus() {
      const { state, counters } = await queryCentre<CentreStatus>(endpoint, "status");
      latestCounters = counters;
      const serving = state === "attached";
      // During a replay, `received` counts old records.
      const commitCount = serving ? counters.received : undefined;
      return { role: state, serving, outstanding: counters.outstanding, commitCount };
    },
    getCounters: () => Promise.resolve(latestCounters),
  };
}
