import { join } from "node:path";
import { range } from "../../../common/collections.ts";
import { formatServerName } from "../../../common/format.ts";
import type { ClusterTopology, TopologyContext } from "../../../driver/registry_driver.ts";
import { getServerNode } from "../../../network/rule.ts";
import { type Endpoint, LOOPBACK } from "../../../network/socket.ts";
import { buildDenoCommand } from "../../../process/deno.ts";
import type { BusSettings, CentreSettings } from "../settings.ts";
import type { BrokerRoute } from "./bus.ts";
import { createCentreProbe } from "./probe.ts";

/** The content of the file that is a centre's only argument. */
export interface CentreConfig<Options> {
  name: string;
  endpoint: Endpoint;
  settings: CentreSettings;
  cluster: Options & { brokers: BrokerRoute[] };
}

/** What centres need to connect to a backend's brokers. */
export interface Backend<Options> {
  /** The URL of the module that runs a centre on this backend. */
  mainUrl: string;
  /** `serverIndex` is the server whose links carry the connections to `endpoint`. */
  brokers: { endpoint: Endpoint; serverIndex: number }[];
  options: Options;
}

/** Appends the centres, and their routes to the brokers, to the brokers' `topology`. */
export function addCentres<Options>(
  topology: ClusterTopology,
  backend: Backend<Options>,
  settings: BusSettings & { heap: number },
  context: TopologyContext,
): ClusterTopology {
  const routes = [...topology.routes];
  const deno = buildDenoCommand(backend.mainUrl, [
    `--max-old-space-size=${Math.ceil(settings.heap / 1024 ** 2)}`,
    // A reconnection storm fills the young generation with sockets, which all survive collection.
    "--min-semi-space-size=16",
    "--no-memory-reducer",
  ]);
  const centres = range(settings.centres).map((index) => {
    const name = formatServerName(index, "centre");
    const endpoint = { host: LOOPBACK, port: context.allocatePort() };
    const from = getServerNode(topology.servers.length + index);
    const brokers = backend.brokers.map(({ endpoint: advertised, serverIndex }) => {
      if (!context.isProxied) return { advertised, connectTo: advertised };
      const port = context.allocatePort();
      // The proxy does not terminate TLS.
      const target = { host: advertised.host, port: advertised.port };
      routes.push({ from, to: getServerNode(serverIndex), port, target });
      return { advertised, connectTo: { host: LOOPBACK, port } };
    });
    const cluster = { ...backend.options, brokers };
    const config: CentreConfig<Options> = { name, endpoint, settings: settings.centre, cluster };
    const dataDirectory = join(context.directory, name);
    const configFile = join(dataDirectory, "centre.json");
    const files = { [configFile]: JSON.stringify(config) };
    const probe = createCentreProbe(endpoint);
    return { command: [...deno, configFile], files, dataDirectory, endpoint, probe };
  });
  return { servers: [...topology.servers, ...centres], routes };
}
