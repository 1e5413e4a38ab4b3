import { join } from "node:path";
import { range } from "../../../common/collections.ts";
import { formatServerName } from "../../../common/format.ts";
import type { ClusterTopology, TopologyContext } from "../../../driver/registry_driver.ts";
import type { Route } from "../../../network/proxy.ts";
import { getServerNode } from "../../../network/rule.ts";
import { LOOPBACK } from "../../../network/socket.ts";
import { buildJavaCommand, compileJavaSources } from "../../../process/java.ts";
import type { ServerSettings } from "../settings.ts";
import source from "./Launcher.java" with { type: "text" };
import { formatSpringArguments } from "./config.ts";
import { createProbe } from "./probe.ts";

const RELEASE = "5.1.1";

const JARS = {
  name: `eureka-${RELEASE}`,
  artifacts: [`org.springframework.cloud:spring-cloud-starter-netflix-eureka-server:${RELEASE}`],
  boms: ["org.springframework.boot:spring-boot-dependencies:4.2.1"],
  exclusions: [
    "org.springframework.boot:spring-boot-starter-actuator",
    "org.springframework.boot:spring-boot-starter-freemarker",
    "org.springframework.cloud:spring-cloud-starter-loadbalancer",
    "org.apache.tomcat.embed:tomcat-embed-websocket",
    "org.bouncycastle:*",
  ],
};

const DEFAULT_PROPERTIES = {
  // All clients connect simultaneously, and some use two connections.
  "server.tomcat.max-connections": 1_000_000,
  "server.tomcat.accept-count": 4096,
  // A starting server copies a peer's registry. More retries would delay each first start.
  "eureka.server.registry-sync-retries": 1,
};

const FIXED_PROPERTIES = {
  // Excludes the working directory, which may contain the user's own application.properties.
  "spring.config.location": "optional:classpath:/",
  "spring.main.banner-mode": "off",
  "server.address": LOOPBACK,
  // The REST API is a servlet filter, which runs only if a servlet is registered.
  "server.servlet.register-default-servlet": true,
  "eureka.dashboard.enabled": false,
  "eureka.instance.hostname": LOOPBACK,
  "eureka.client.register-with-eureka": false,
  "eureka.client.refresh.enable": false,
};

const formatServiceUrl = (port: number) => `http://${LOOPBACK}:${port}/eureka/`;

export async function createTopology(
  settings: ServerSettings,
  context: TopologyContext,
): Promise<ClusterTopology> {
  const { directory, allocatePort } = context;
  const java = await buildJavaCommand(settings, directory, {});
  const classPath = await compileJavaSources(JARS, { "Launcher.java": source }, context);
  const endpoints = range(settings.servers).map(() => ({ host: LOOPBACK, port: allocatePort() }));
  const routes: Route[] = [];

  const servers = endpoints.map((endpoint, self) => {
    const peerPorts = endpoints.flatMap((target, peer) => {
      if (peer === self) return [];
      if (!context.isProxied) return target.port;
      const port = allocatePort();
      routes.push({ from: getServerNode(self), to: getServerNode(peer), port, target });
      return port;
    });
    const isStandalone = peerPorts.length === 0;
    const serviceUrls = (isStandalone ? [endpoint.port] : peerPorts).map(formatServiceUrl);
    const dataDirectory = join(directory, formatServerName(self));
    const properties = formatSpringArguments({
      ...DEFAULT_PROPERTIES,
      "eureka.client.fetch-registry": !isStandalone,
      ...settings.config,
      ...FIXED_PROPERTIES,
      "server.port": endpoint.port,
      "server.tomcat.basedir": dataDirectory,
      // Without this, a server treats every peer on the same host as itself.
      "eureka.server.my-url": formatServiceUrl(endpoint.port),
      // An empty value would default to port 8761.
      "eureka.client.service-url.defaultZone": serviceUrls.join(),
    });
    // Eureka persists nothing, but a wipe needs a directory to remove.
    const files = { [join(dataDirectory, "empty")]: "" };
    const command = [...java, "-cp", classPath, "rollcall.Launcher", ...properties];
    return { command, files, dataDirectory, endpoint, probe: createProbe(endpoint) };
  });
  return { servers, routes, versions: { "spring-cloud-netflix": RELEASE } };
}
