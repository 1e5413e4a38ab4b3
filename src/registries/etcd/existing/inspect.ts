import type { ServerProbe } from "../../../driver/registry_driver.ts";
import { StatusCode } from "../../../protocols/grpc/connection.ts";
import { createClientProbe } from "../server/probe.ts";
import { type ControlClient, hasStatusCode } from "../wire/control_client.ts";
import type { KeySpace } from "../wire/keys.ts";
import { API, REQUIRE_LEADER_HEADERS, toNumber } from "../wire/messages.ts";

/** These releases ignore client-assigned watch ids. */
const UNSUPPORTED_VERSIONS = /^(?:2|3\.[0-3])\./;
/** Indexed by `AlarmType`. */
const ALARM_NAMES = ["NONE", "NOSPACE", "CORRUPT"];

/** In 3.5.28 to 3.5.31 and 3.6.0 to 3.6.11, `Maintenance/Status` requires the root role. */
function ignorePermissionDenied(error: unknown): undefined {
  if (!hasStatusCode(error, StatusCode.permissionDenied)) throw error;
}

/** Requires only read permission on `keys`. */
function hasLeader(client: ControlClient, keys: KeySpace): Promise<boolean> {
  const request = { key: keys.all.key, local: true, countOnly: true };
  return client.call(API.range, request, REQUIRE_LEADER_HEADERS).then(() => true, (error) => {
    if (hasStatusCode(error, StatusCode.unavailable)) return false;
    throw error;
  });
}

async function listAlarms(client: ControlClient): Promise<string[]> {
  const { alarms } = await client.call(API.alarms, {});
  return alarms.map(({ type }) => `alarm:${ALARM_NAMES[type] ?? type}`);
}

/** If a run cannot use the member, returns why, as the predicate of a sentence. */
export async function findMemberProblem(client: ControlClient, keys: KeySpace) {
  const status = await client.call(API.status, {}).catch(ignorePermissionDenied);
  if (status && UNSUPPORTED_VERSIONS.test(status.version)) {
    return `runs etcd ${status.version}, and Rollcall requires 3.4 or later.`;
  }
  if (status ? toNumber(status.leader) === 0 : !await hasLeader(client, keys)) {
    return "has no leader: it may have lost its quorum.";
  }
  const errors = status?.errors ?? await listAlarms(client);
  if (errors.length > 0) return `is unhealthy: ${errors.join(", ")}.`;
  await client.call(API.range, { ...keys.all, countOnly: true });
}

/** If `Maintenance/Status` is denied, the probe reports only whether the member has a leader. */
export function createProbe(client: ControlClient, keys: KeySpace): ServerProbe {
  const { getStatus, getCounters } = createClientProbe(client, keys);
  let isStatusPermitted = true;
  return {
    async getStatus() {
      const status = isStatusPermitted && await getStatus().catch(ignorePermissionDenied);
      if (status) return status;
      isStatusPermitted = false;
      const serving = await hasLeader(client, keys);
      return { role: serving ? "member" : "leaderless", serving };
    },
    getCounters,
  };
}
