import { join } from "node:path";
// @ts-types="@types/pidusage"
import pidusage from "pidusage";
import { prepareCluster } from "../../src/cluster/cluster.ts";
import { pollUntil } from "../../src/common/time.ts";
import { iterateLines } from "../../src/fleet/worker_transport.ts";
import { formatEndpoint } from "../../src/network/socket.ts";
import { buildJavaCommand, compileJavaSources, SIMPLE_LOGGER } from "../../src/process/java.ts";
import { type NpmPackage, resolveModules } from "../../src/process/npm.ts";
import { createTempDirectory } from "../../src/process/supervised_process.ts";
import { NODE_CLIENT } from "../../src/registries/zookeeper/adapters.ts";
import { getZooKeeperJarSet } from "../../src/registries/zookeeper/server/topology.ts";
import type { ServerSettings } from "../../src/registries/zookeeper/settings.ts";
import type { Plan } from "../../src/scenario/load.ts";
import { type Round, sumServerCounters } from "./round.ts";
import { countDeliveries, createScript, getSessionMs } from "./script.ts";

const ROUND_TIMEOUT_MS = 300_000;
const MEMORY_SAMPLE_INTERVAL_MS = 1000;
const DOWNLOAD_CONTEXT = { signal: new AbortController().signal, reportProgress: console.error };

/**
 * A program that executes a script on a real client library. Its arguments are the script, the
 * servers, the session timeout, the delivery counts of the warm-up and of the timeline, and the
 * idle time after the last delivery. It prints its delivery count and duration, closes its
 * sessions, and prints again. After each line it waits for an input byte, so it can be sampled.
 */
export interface Peer {
  title: string;
  registryType: string;
  /** The target: Rollcall uses at most 1/`factor` of this peer's CPU time. */
  factor: number;
  prepare(
    plan: Plan,
    directory: string,
  ): Promise<{ command: string[]; env?: Record<string, string> }>;
}

/** `library` is installed on first use, and called by the module named after `registryType`. */
function createNodePeer(registryType: string, library: NpmPackage): Peer {
  const scripts = ["peer", registryType].map((name) => join(import.meta.dirname!, `${name}.cjs`));
  return {
    title: `npm:${library.name}`,
    registryType,
    factor: 5,
    prepare: async () => ({
      command: ["node", ...scripts],
      env: { NODE_PATH: await resolveModules(library, DOWNLOAD_CONTEXT) },
    }),
  };
}

export const PEERS: Record<string, Peer> = {
  // It compiles on install, so it needs a C toolchain.
  node: createNodePeer("zookeeper", NODE_CLIENT),
  java: {
    title: "Java client",
    registryType: "zookeeper",
    factor: 10,
    async prepare({ scenario }, directory) {
      const java = await buildJavaCommand({ heap: 1024 ** 3, jit: "quick" }, directory, {
        ...SIMPLE_LOGGER.properties,
        "org.slf4j.simpleLogger.defaultLogLevel": "error",
        "zookeeper.sasl.client": false,
      });
      const jars = getZooKeeperJarSet((scenario.registry as unknown as ServerSettings).version);
      const source = await Deno.readTextFile(join(import.meta.dirname!, "Peer.java"));
      const classPath = await compileJavaSources(jars, { "Peer.java": source }, DOWNLOAD_CONTEXT);
      return { command: [...java, "-Xlog:disable", "-cp", classPath, "Peer"] };
    },
  },
  etcd3: createNodePeer("etcd", { name: "etcd3", version: "1.1.2" }),
};

/** Runs the workload of `plan` on `peer`, against a new cluster with the scenario's settings. */
export async function runPeer(plan: Plan, peer: Peer): Promise<Round> {
  const { scenario } = plan;
  const signal = AbortSignal.timeout(ROUND_TIMEOUT_MS);
  await using logs = createTempDirectory();
  const { command: [program, ...args], env } = await peer.prepare(plan, logs.path);
  await using cluster = await prepareCluster(scenario.driver, scenario.registry, {
    isProxied: false,
    logDirectory: logs.path,
    signal,
    reportProgress() {},
    onCrash() {},
  });
  const { servers } = cluster;
  await Promise.all(servers.map(async (server) => {
    await server.start(signal);
    const serving = async () => (await server.probe.getStatus()).serving;
    await pollUntil(serving, { intervalMs: 100, timeoutMs: Infinity, signal });
  }));

  const script = join(logs.path, "script.tsv");
  await Deno.writeTextFile(script, createScript(plan));
  const settings = [
    script,
    cluster.topology.servers.map(({ endpoint }) => formatEndpoint(endpoint)).join(),
    getSessionMs(plan),
    countDeliveries(plan, "warmup"),
    countDeliveries(plan, "timeline"),
    scenario.horizonMs,
  ];
  await using child = new Deno.Command(program, {
    args: [...args, ...settings.map(String)],
    env,
    stdin: "piped",
    stdout: "piped",
    signal,
  }).spawn();
  const [input, lines] = [child.stdin.getWriter(), iterateLines(child.stdout)];
  const readLine = async () => {
    const { value } = await lines.next();
    if (!value) throw new Error(`${peer.title} exited early.`);
    return value as string;
  };
  let memoryBytes = 0;
  const sampleUsage = async () => {
    const { ctime, memory } = await pidusage(child.pid);
    memoryBytes = Math.max(memoryBytes, memory);
    return ctime / 1000;
  };
  using stack = new DisposableStack();
  stack.defer(pidusage.clear);
  stack.adopt(
    setInterval(() => sampleUsage().catch(() => {}), MEMORY_SAMPLE_INTERVAL_MS),
    clearInterval,
  );

  const [deliveries, convergedMs] = (await readLine()).split(" ").map(Number);
  const counters = await Promise.all(servers.map(({ probe }) => probe.getCounters()));
  await input.write(Uint8Array.of(10));
  await readLine();
  const cpuSeconds = await sampleUsage();
  await input.write(Uint8Array.of(10));
  return { cpuSeconds, memoryBytes, deliveries, convergedMs, ...sumServerCounters(counters) };
}
