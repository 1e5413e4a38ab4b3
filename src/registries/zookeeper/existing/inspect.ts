import { InputError, RunError } from "../../../common/errors.ts";
import { formatCount, formatCountWithNoun } from "../../../common/format.ts";
import { INSPECT_TIMEOUT_MS, type InspectOptions } from "../../../driver/existing_cluster.ts";
import type { ExistingClusterContext } from "../../../driver/registry_driver.ts";
import { describeConnectionError, isClosedByPeer } from "../../../network/connection_errors.ts";
import { type Endpoint, formatEndpoint } from "../../../network/socket.ts";
import { MAX_INT } from "../server/config.ts";
import { parseSrvrField, sendCommand } from "../server/probe.ts";
import { type ServerSettings, SUPPORTED_VERSIONS } from "../settings.ts";
import { CONNECTION_LIMIT_ADVICE } from "./access.ts";
import { ControlClient } from "./control_client.ts";
import { assertDeletePermission } from "./namespace.ts";

const DEFAULT_TICK_MS = 2000;
/** A `maxSessionTimeout` that implies a longer tick is assumed to be set explicitly. */
const MAX_INFERRED_TICK_MS = 10_000;
/** One connection for the probe and one for the admin client. */
const RESERVED_CONNECTIONS = 2;

export async function inspectCluster(
  settings: ServerSettings,
  context: ExistingClusterContext,
  options: InspectOptions,
): Promise<ServerSettings> {
  const servers: Awaited<ReturnType<typeof inspectServer>>[] = [];
  for (const endpoint of context.endpoints) {
    servers.push(await inspectServer(context, endpoint, options.clientCount));
  }
  await using client = await ControlClient.open(context, context.endpoints[0]);
  await assertDeletePermission(client);

  // If the servers' settings differ, the highest value determines the horizon.
  const getMax = (key: "min" | "max" | "tick") => Math.max(...servers.map((server) => server[key]));
  const [minSessionTimeout, maxSessionTimeout] = [getMax("min"), getMax("max")];
  const tickAssumed = Number.isNaN(getMax("tick"));
  const tickTime = tickAssumed
    ? estimateTickMs(settings.config.tickTime, minSessionTimeout, maxSessionTimeout)
    : getMax("tick");
  const config = { ...settings.config, tickTime, minSessionTimeout, maxSessionTimeout };
  return { ...settings, config, tickAssumed };
}

/** Session timeout bounds default to 2 and 20 ticks. An overestimate only lengthens the run. */
export function estimateTickMs(configuredMs: number, minSessionMs: number, maxSessionMs: number) {
  const inferredFromMaxMs = Math.min(maxSessionMs / 20, MAX_INFERRED_TICK_MS);
  return Math.ceil(Math.max(DEFAULT_TICK_MS, configuredMs, minSessionMs / 2, inferredFromMaxMs));
}

async function inspectServer(context: ExistingClusterContext, endpoint: Endpoint, clients: number) {
  await assertServing(endpoint, context.signal);
  const conf = await queryServer("conf", endpoint, context.signal);
  const readSetting = (key: string) => Number(new RegExp(`^${key}=(\\d+)`, "m").exec(conf)?.[1]);
  const limit = readSetting("maxClientCnxns");
  const clientsPerServer = Math.ceil(clients / context.endpoints.length);
  if (limit > 0 && clientsPerServer + RESERVED_CONNECTIONS > limit) {
    const share = formatCountWithNoun(clientsPerServer, "client");
    throw new InputError(
      `${formatEndpoint(endpoint)} has a maxClientCnxns of ${formatCount(limit)}, but would get ` +
        `${share} and ${RESERVED_CONNECTIONS} control connections. ${CONNECTION_LIMIT_ADVICE}`,
    );
  }
  const negotiateTimeout = async (requestedMs: number) => {
    await using client = await ControlClient.open(context, endpoint, requestedMs);
    return client.negotiatedTimeoutMs;
  };
  const min = readSetting("minSessionTimeout") || await negotiateTimeout(1);
  const max = readSetting("maxSessionTimeout") || await negotiateTimeout(MAX_INT);
  return { min, max, tick: readSetting("tickTime") };
}

async function assertServing(endpoint: Endpoint, signal: AbortSignal): Promise<void> {
  const name = formatEndpoint(endpoint);
  // `4lw.commands.whitelist` cannot disable `srvr`.
  const response = await queryServer("srvr", endpoint, signal);
  const isReadOnly = parseSrvrField(response, "Mode") === "read-only";
  if (isReadOnly || response.includes("not currently serving")) {
    throw new RunError("cluster-unreachable", `${name} is not serving: it may have no quorum.`);
  }
  const version = parseSrvrField(response, "Zookeeper version")?.split(/[-,]/)[0];
  if (version !== undefined && SUPPORTED_VERSIONS.test(version)) return;
  const problem = version === undefined
    ? 'is not a ZooKeeper client port: its response to "srvr" has no version.'
    : `runs ZooKeeper ${version}, and Rollcall needs 3.6.0 or later.`;
  throw new RunError("cluster-unsupported", `${name} ${problem}`);
}

function queryServer(command: string, endpoint: Endpoint, signal: AbortSignal): Promise<string> {
  const options = { timeoutMs: INSPECT_TIMEOUT_MS, signal };
  return sendCommand(endpoint, command, options).catch((failure) => {
    signal.throwIfAborted();
    const limitHint = isClosedByPeer(failure)
      ? " Alternatively, this source address has reached maxClientCnxns."
      : "";
    const problem = describeConnectionError(endpoint, failure) + limitHint;
    throw new RunError("cluster-unreachable", `${formatEndpoint(endpoint)} ${problem}`);
  });
}
