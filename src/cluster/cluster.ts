import { join } from "node:path";
import { requirePart } from "../common/errors.ts";
import { resolveConfigReferences } from "../driver/config_references.ts";
import type {
  ClusterTopology,
  ExistingClusterContext,
  RegistryDriver,
  ServerDefinition,
  ServerSettings,
  TopologyContext,
} from "../driver/registry_driver.ts";
import { createServerDescriptors, getServerCounts } from "../driver/server_descriptors.ts";
import { AotCache } from "../process/aot_cache.ts";
import { getJavaVersion } from "../process/java.ts";
import { RedactedLog } from "../process/log_file.ts";
import { PortBlock } from "../process/ports.ts";
import { createTempDirectory } from "../process/supervised_process.ts";
import { JAVA } from "../process/tools.ts";
import {
  ExistingServer,
  type Launcher,
  launchLocally,
  LocalServer,
  type Server,
  type ServerCrash,
} from "./server.ts";

export type Runner = "local" | "docker";

export interface ClusterOptions
  extends Pick<TopologyContext, "isProxied" | "signal" | "reportProgress"> {
  logDirectory: string;
  /** If set, no servers of the first tier are started. */
  existingCluster?: ExistingClusterContext;
  runner?: Runner;
  /** Replaces the runner's launcher. The servers then use no AOT cache. */
  launch?: Launcher;
  onCrash(server: Server, crash: ServerCrash): void;
}

/** Disposal kills the servers, releases their ports and removes `tempDirectory`. */
export interface Cluster extends AsyncDisposable {
  tempDirectory: string;
  topology: ClusterTopology;
  servers: Server[];
  /** The versions of the server programs and their runtime, by name. */
  versions: ClusterTopology["versions"];
  /** Present if the Java servers can use one. Each start uses it if it has been built by then. */
  aotCache?: AotCache;
}

/** Creates the servers without starting them. Open the topology's routes before starting them. */
export async function prepareCluster(
  registry: RegistryDriver,
  settings: ServerSettings,
  options: ClusterOptions,
): Promise<Cluster> {
  await using stack = new AsyncDisposableStack();
  const ports = stack.use(new PortBlock());
  const directory = stack.use(createTempDirectory()).path;
  const context = { ...options, directory, allocatePort: () => ports.next() };
  const launch = options.runner === "docker"
    ? await (await import("./container.ts")).createContainerLauncher(context)
    : options.launch ?? launchLocally;
  const { settings: resolvedSettings, secrets } = resolveConfigReferences(settings);
  const { existingCluster } = options;
  const topology = existingCluster
    ? await requirePart(registry, "existing").createTopology(settings, existingCluster, context)
    : await registry.servers.createTopology(resolvedSettings, context);
  const javaCommand = topology.servers.find(isJavaServer)?.command;
  const heapBytes = registry.servers.getHeapBytes?.(settings) ?? 0;
  // A container has its own JVM, for which the host's cannot build a cache.
  const [aotCache, java] = !javaCommand ? [] : await Promise.all([
    launch === launchLocally ? AotCache.locate(registry.type, javaCommand, heapBytes) : undefined,
    options.runner === "docker" ? JAVA.minVersion : getJavaVersion(),
  ]);
  const descriptors = createServerDescriptors(registry, getServerCounts(registry, settings));
  const servers = descriptors.map(({ name }, index) => {
    const definition = topology.servers[index];
    if (!("command" in definition)) return new ExistingServer(name, definition.probe);
    const logFile = join(options.logDirectory, `${name}.log`);
    const redactedLog = secrets.length > 0 ? new RedactedLog(logFile, secrets) : undefined;
    const server: LocalServer = new LocalServer(
      name,
      definition,
      redactedLog ? join(directory, `${name}.log`) : logFile,
      (crash) => options.onCrash(server, crash),
      { launch, redactedLog, aotCache: isJavaServer(definition) ? aotCache : undefined },
    );
    return server;
  });
  const localServers = servers.filter((server) => server instanceof LocalServer);
  stack.defer(async () => {
    await Promise.all(localServers.map((server) => server[Symbol.asyncDispose]()));
  });
  const resources = stack.move();
  return {
    tempDirectory: directory,
    topology,
    servers,
    versions: { ...topology.versions, java },
    aotCache,
    [Symbol.asyncDispose]: () => resources.disposeAsync(),
  };
}

function isJavaServer(server: ClusterTopology["servers"][number]): server is ServerDefinition {
  return "command" in server && server.command[0] === JAVA.command;
}

/** Whether every Java server was last started from the AOT cache. Absent if there is none. */
export function usesAotCache({ topology, servers }: Cluster): boolean | undefined {
  const javaServers = servers.filter((_, index) => isJavaServer(topology.servers[index]));
  return javaServers.length > 0 ? javaServers.every((server) => server.usesAotCache) : undefined;
}
