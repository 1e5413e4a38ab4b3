import { join } from "node:path";
import { range } from "../../../common/collections.ts";
import { formatServerName } from "../../../common/format.ts";
import type { ClusterTopology, TopologyContext } from "../../../driver/registry_driver.ts";
import type { Route } from "../../../network/proxy.ts";
import { getServerNode } from "../../../network/rule.ts";
import { LOOPBACK } from "../../../network/socket.ts";
import { buildJavaCommand, SIMPLE_LOGGER } from "../../../process/java.ts";
import { type JarSet, resolveJars } from "../../../process/maven.ts";
import { isOlderVersion } from "../../../process/tools.ts";
import type { ServerSettings } from "../settings.ts";
import { formatZooCfg } from "./config.ts";
import { createProbe } from "./probe.ts";

interface PeerPorts {
  quorum: number;
  election: number;
}

const LOGGING_PROPERTIES = {
  ...SIMPLE_LOGGER.properties,
  // At the default level, this class logs every probe.
  "org.slf4j.simpleLogger.log.org.apache.zookeeper.server.NIOServerCnxn": "warn",
  "zookeeper.jmx.log4j.disable": true,
};

/** Needed for TLS and `serverCnxnFactory`. Releases before 3.10 declare their own. */
const NETTY_ARTIFACTS = ["handler", "transport-native-epoll"]
  .map((part) => `io.netty:netty-${part}:4.1.138.Final`);

export function getZooKeeperJarSet(version: string): JarSet {
  return {
    name: `zookeeper-${version}`,
    artifacts: [
      `org.apache.zookeeper:zookeeper:${version}`,
      // The POM leaves these to the packager. The versions are those that it specifies.
      "io.dropwizard.metrics:metrics-core:4.1.12.1",
      "org.xerial.snappy:snappy-java:1.1.10.5",
      ...isOlderVersion(version, "3.10") ? [] : NETTY_ARTIFACTS,
      ...SIMPLE_LOGGER.artifacts,
    ],
    exclusions: ["ch.qos.logback:*", "ch.qos.reload4j:*", "log4j:*", "org.slf4j:*"],
  };
}

export async function createTopology(
  settings: ServerSettings,
  context: TopologyContext,
): Promise<ClusterTopology> {
  const { directory, allocatePort } = context;
  const { "jute.maxbuffer": maxBuffer, ...config } = settings.config;
  const java = await buildJavaCommand(settings, directory, {
    ...LOGGING_PROPERTIES,
    // The server reads this one only as a system property.
    ...maxBuffer !== undefined && { "jute.maxbuffer": maxBuffer },
  });
  const classPath = await resolveJars(getZooKeeperJarSet(settings.version), context);
  const allocatePeerPorts = () => ({ quorum: allocatePort(), election: allocatePort() });
  const listenPorts = range(settings.servers).map(allocatePeerPorts);
  const routes: Route[] = [];

  const servers = listenPorts.map((_, self) => {
    const connectPorts = listenPorts.map((real, peer) => {
      if (peer === self || !context.isProxied) return real;
      const proxied = allocatePeerPorts();
      routes.push(...createPeerRoutes(self, peer, proxied, real));
      return proxied;
    });
    const serverDirectory = join(directory, formatServerName(self));
    const dataDirectory = join(serverDirectory, "data");
    const configFile = join(serverDirectory, "zoo.cfg");
    const endpoint = { host: LOOPBACK, port: allocatePort() };
    const files = {
      [join(dataDirectory, "myid")]: `${self + 1}\n`,
      [configFile]: formatZooCfg({
        ...config,
        dataDir: dataDirectory,
        clientPort: endpoint.port,
        clientPortAddress: endpoint.host,
        "admin.enableServer": false,
        "4lw.commands.whitelist": "*",
        ...settings.servers > 1 && createServerEntries(connectPorts),
      }),
    };
    const mainClass = "org.apache.zookeeper.server.quorum.QuorumPeerMain";
    const command = [...java, "-cp", classPath, mainClass, configFile];
    return { command, files, dataDirectory, endpoint, probe: createProbe(endpoint) };
  });
  return { servers, routes };
}

function createServerEntries(ports: PeerPorts[]): Record<string, string> {
  return Object.fromEntries(
    ports.map((peer, i) => [`server.${i + 1}`, `${LOOPBACK}:${peer.quorum}:${peer.election}`]),
  );
}

function createPeerRoutes(from: number, to: number, proxied: PeerPorts, real: PeerPorts): Route[] {
  const createRoute = (kind: keyof PeerPorts) => ({
    from: getServerNode(from),
    to: getServerNode(to),
    port: proxied[kind],
    target: { host: LOOPBACK, port: real[kind] },
  });
  // A follower may connect to a new leader just before the leader listens.
  return [
    { ...createRoute("quorum"), connectRetries: 10 },
    { ...createRoute("election"), rewrite: "election" },
  ];
}
