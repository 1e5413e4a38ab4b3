import { randomBytes, randomInt } from "node:crypto";
import { join } from "node:path";
import { range } from "../../../../common/collections.ts";
import { formatServerName } from "../../../../common/format.ts";
import { formatProperties } from "../../../../driver/java_settings.ts";
import type { ClusterTopology, TopologyContext } from "../../../../driver/registry_driver.ts";
import type { Route } from "../../../../network/proxy.ts";
import { getServerNode } from "../../../../network/rule.ts";
import { LOOPBACK } from "../../../../network/socket.ts";
import { buildJavaCommand, compileJavaSources, SIMPLE_LOGGER } from "../../../../process/java.ts";
import { getMinInSyncReplicas, type ServerSettings } from "../settings.ts";
import source from "./Launcher.java" with { type: "text" };
import { findIgnoredSetting } from "./config.ts";
import { createBrokerProbe } from "./probe.ts";

const LISTENERS = {
  "listener.security.protocol.map": "CLIENT:PLAINTEXT,BROKER:PLAINTEXT,CONTROLLER:PLAINTEXT",
  "inter.broker.listener.name": "BROKER",
  "controller.listener.names": "CONTROLLER",
};

function formatListeners(client: number, broker: number, controller: number): string {
  const ports = { CLIENT: client, BROKER: broker, CONTROLLER: controller };
  return Object.entries(ports).map(([name, port]) => `${name}://${LOOPBACK}:${port}`).join();
}

/**
 * The state of a controller that has voted for itself. It asks for votes as soon as it starts, where
 * a new cluster would idle for an election timeout of one to two seconds.
 */
function formatCandidateState(nodeId: number, serverCount: number): string {
  const currentVoters = range(serverCount).map((index) => ({ voterId: index + 1 }));
  const election = { leaderId: -1, leaderEpoch: 1, votedId: nodeId, currentVoters };
  return JSON.stringify({ clusterId: "", ...election, appliedOffset: 0, data_version: 0 });
}

/** Each server is a broker and a KRaft controller. */
export async function createBrokerTopology(
  settings: ServerSettings,
  context: TopologyContext,
): Promise<ClusterTopology> {
  const { directory, allocatePort } = context;
  const java = await buildJavaCommand(settings, directory, SIMPLE_LOGGER.properties);
  const jars = {
    name: `kafka-${settings.version}`,
    artifacts: [`org.apache.kafka:kafka_2.13:${settings.version}`, ...SIMPLE_LOGGER.artifacts],
    exclusions: ["org.slf4j:*"],
  };
  const classPath = await compileJavaSources(jars, { "Launcher.java": source }, context);
  const clusterId = randomBytes(16).toString("base64url");
  const routes: Route[] = [];

  // Peers learn a broker's address from the cluster, so they all share one proxy port.
  const allocateListener = (index: number) => {
    const listenPort = allocatePort();
    if (!context.isProxied) return { listenPort, advertisedPort: listenPort };
    const [advertisedPort, target] = [allocatePort(), { host: LOOPBACK, port: listenPort }];
    routes.push({ from: "client id", to: getServerNode(index), port: advertisedPort, target });
    return { listenPort, advertisedPort };
  };
  const ports = range(settings.servers).map((index) => (
    { client: allocatePort(), broker: allocateListener(index), controller: allocateListener(index) }
  ));
  const voters = ports.map(({ controller }, i) =>
    `${i + 1}@${LOOPBACK}:${controller.advertisedPort}`
  );

  const candidateIndex = settings.servers > 1 ? randomInt(settings.servers) : undefined;

  const servers = ports.map(({ client, broker, controller }, index) => {
    const serverDirectory = join(directory, formatServerName(index));
    const dataDirectory = join(serverDirectory, "data");
    const configFile = join(serverDirectory, "server.properties");
    const controllerEndpoint = { host: LOOPBACK, port: controller.listenPort };
    const args = [configFile, dataDirectory, `--cluster-id=${clusterId}`];
    const endpoint = { host: LOOPBACK, port: client };
    const config = formatProperties({
      "min.insync.replicas": getMinInSyncReplicas(settings),
      "offsets.topic.replication.factor": settings.servers,
      ...settings.config,
      ...LISTENERS,
      "process.roles": "broker,controller",
      "node.id": index + 1,
      "log.dirs": dataDirectory,
      "controller.quorum.voters": voters.join(),
      "listeners": formatListeners(client, broker.listenPort, controller.listenPort),
      "advertised.listeners": formatListeners(
        client,
        broker.advertisedPort,
        controller.advertisedPort,
      ),
    });
    return {
      command: [...java, "-cp", classPath, "rollcall.Launcher", ...args],
      files: {
        [configFile]: config,
        ...index === candidateIndex && {
          [join(serverDirectory, "quorum-state")]: formatCandidateState(
            index + 1,
            settings.servers,
          ),
        },
      },
      findStartupProblem: (log: string) => findIgnoredSetting(Object.keys(settings.config), log),
      dataDirectory,
      endpoint,
      probe: createBrokerProbe(index + 1, endpoint, controllerEndpoint),
    };
  });
  return { servers, routes };
}
