import type { ServerProbe } from "../../../driver/registry_driver.ts";
import type { Endpoint } from "../../../network/socket.ts";
import { httpGet } from "../../../protocols/http/request.ts";

/** The response of `/status` in Launcher.java. */
type StatusPage = { serving: boolean; counters: Record<string, number> };

export function createProbe(endpoint: Endpoint): ServerProbe {
  let latestCounters: StatusPage["counters"] = {};
  return {
    async getStatus() {
      const { serving, counters }: StatusPage = JSON.parse(await httpGet(endpoint, "/status"));
      latestCounters = counters;
      return { role: serving ? "peer" : "syncing", serving };
    },
    getCounters: () => Promise.resolve(latestCounters),
  };
}
