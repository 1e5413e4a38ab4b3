import { mapValues, sum } from "../../../common/collections.ts";
import type { ServerProbe, ServerStatus } from "../../../driver/registry_driver.ts";
import type { Endpoint } from "../../../network/socket.ts";
import { httpGet } from "../../../protocols/http/request.ts";
import { ControlClient } from "../wire/control_client.ts";
import { KeySpace } from "../wire/keys.ts";
import { API, isSameId, toNumber } from "../wire/messages.ts";

const METRICS = {
  watches: "etcd_debugging_mvcc_watcher_total",
  slowWatches: "etcd_debugging_mvcc_slow_watcher_total",
  outstanding: "etcd_server_proposals_pending",
  requests: "grpc_server_msg_received_total",
  revision: "etcd_debugging_mvcc_current_revision",
  compactedAt: "etcd_debugging_mvcc_compact_revision",
};

/** Sums the Prometheus samples of `name` that contain `label`. */
function sumMetric(metrics: string, name: string, label = ""): number {
  const samples = metrics.matchAll(new RegExp(`\\n${name}(?:\\{.*\\})? (\\S+)`, "g"));
  return sum(samples.filter(([line]) => line.includes(label)).map(([, value]) => Number(value)));
}

/** Uses only the client API, and counts only the registrations under `keys`. */
export function createClientProbe(client: ControlClient, keys: KeySpace): ServerProbe {
  return {
    async getStatus(): Promise<ServerStatus> {
      const reply = await client.call(API.status, {});
      const { header, leader, term, committed, applied, errors } = reply;
      if (toNumber(leader) === 0) return { role: "leaderless", serving: false };
      const outstanding = Math.max(0, toNumber(committed) - toNumber(applied));
      // Either alarm applies to the whole cluster, until it is disarmed.
      const writeRejection = /alarm:\s*(?:NOSPACE|CORRUPT)/.exec(errors.join())?.[0];
      const status = { serving: true, outstanding, ...writeRejection && { writeRejection } };
      return isSameId(leader, header.member)
        ? { role: "leader", term: toNumber(term), ...status }
        : { role: "follower", leaderTerm: toNumber(term), ...status };
    },

    async getCounters() {
      const request = { ...keys.services, local: true, countOnly: true };
      return { registrations: toNumber((await client.call(API.range, request)).count) };
    },
  };
}

export function createMemberProbe(clientEndpoint: Endpoint, peerEndpoint: Endpoint): ServerProbe {
  const client = new ControlClient(clientEndpoint);
  const { getStatus, getCounters } = createClientProbe(client, new KeySpace(""));
  return {
    getStatus: () =>
      getStatus().catch(async (error) => {
        // A starting member serves only its peer port, until a quorum has committed its attributes.
        if (!(await httpGet(peerEndpoint, "/version")).includes("etcdserver")) throw error;
        return { role: "joining", serving: false };
      }),

    async getCounters() {
      const [keyCounters, { leases }, metrics] = await Promise.all([
        getCounters(),
        client.call(API.leases, {}),
        httpGet(clientEndpoint, "/metrics"),
      ]);
      const measured = mapValues(METRICS, (name) => sumMetric(metrics, name));
      // The session audit sends these, and no client does.
      measured.requests -= sumMetric(metrics, METRICS.requests, 'grpc_method="LeaseTimeToLive"');
      return { leases: leases.length, ...keyCounters, ...measured };
    },
  };
}
