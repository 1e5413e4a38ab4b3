import { join } from "node:path";
import { range } from "../../../common/collections.ts";
import { formatServerName } from "../../../common/format.ts";
import type { ClusterTopology, TopologyContext } from "../../../driver/registry_driver.ts";
import type { SocksRoute } from "../../../network/proxy.ts";
import { getServerNode } from "../../../network/rule.ts";
import { LOOPBACK } from "../../../network/socket.ts";
import { buildDenoCommand } from "../../../process/deno.ts";
import { getToolVersion, requireTool } from "../../../process/tools.ts";
import type { ServerSettings } from "../settings.ts";
import { formatFlags, formatUrl } from "./config.ts";
import { createMemberProbe } from "./probe.ts";
import type { RejoinPlan } from "./rejoin.ts";

const ETCD = {
  command: "etcd",
  title: "etcd 3.4 or later",
  debianPackage: "etcd-server",
  homebrewFormula: "etcd",
};

const REJOIN_URL = import.meta.resolve("./rejoin.ts");
/** It starts etcd, so narrower permissions would not restrict it. */
const REJOIN_COMMAND = buildDenoCommand(REJOIN_URL, ["--single-threaded-gc"], ["-A"]);

/**
 * Members learn peer addresses from the cluster, and a forwarded lease renewal does not identify
 * its sender. So with `isProxied`, each member gets its own SOCKS proxy, which Go's HTTP client uses
 * for any host but loopback. Nothing listens on the advertised peer addresses.
 */
export async function createTopology(
  settings: ServerSettings,
  { directory, allocatePort, isProxied }: TopologyContext,
): Promise<ClusterTopology> {
  await requireTool(ETCD);
  const allocateEndpoint = () => ({ host: LOOPBACK, port: allocatePort() });
  const members = range(settings.servers).map((index) => {
    const [name, client, peer] = [formatServerName(index), allocateEndpoint(), allocateEndpoint()];
    const advertised = isProxied ? { host: "0.0.0.0", port: allocatePort() } : peer;
    return { name, client, peer, advertised, dataDirectory: join(directory, name) };
  });
  const targets = members.map(({ advertised, peer }, index) => (
    { requestedPort: advertised.port, to: getServerNode(index), target: peer }
  ));
  const routes: SocksRoute[] = isProxied
    ? members.map((_, index) => ({ from: getServerNode(index), port: allocatePort(), targets }))
    : [];
  const cluster = members.map(({ name, advertised }) => `${name}=${formatUrl(advertised)}`).join();
  const token = crypto.randomUUID();

  const servers = members.map(({ name, client, peer, advertised, dataDirectory }, index) => {
    // etcd reads every flag from the environment too.
    const command = [
      ...["env", "-i", `PATH=${Deno.env.get("PATH")}`],
      ...isProxied ? [`HTTP_PROXY=socks5://${LOOPBACK}:${routes[index].port}`] : [],
      ETCD.command,
      ...formatFlags({
        // The check would reject a wiped member's rejoin while any other member is down.
        "strict-reconfig-check": false,
        ...settings.config,
        "name": name,
        "initial-cluster": cluster,
        "initial-cluster-token": token,
        "initial-advertise-peer-urls": formatUrl(advertised),
        "listen-peer-urls": formatUrl(peer),
        "advertise-client-urls": formatUrl(client),
      }),
    ];
    const planFile = `${dataDirectory}.json`;
    const catchUpEndpoint = allocateEndpoint();
    const plan: RejoinPlan = { memberIndex: index, members, command, catchUpEndpoint };
    Deno.mkdirSync(dataDirectory, { mode: 0o700 });
    return {
      command: [
        ...command,
        ...formatFlags({ "data-dir": dataDirectory, "listen-client-urls": formatUrl(client) }),
      ],
      formatCommand: [...REJOIN_COMMAND, planFile],
      files: { [planFile]: JSON.stringify(plan) },
      dataDirectory,
      endpoint: client,
      probe: createMemberProbe(client, peer),
    };
  });
  return { servers, routes, versions: { etcd: await getToolVersion(ETCD.command) } };
}
