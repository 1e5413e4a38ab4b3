import { join } from "node:path";
// @ts-types="@types/pidusage"
import pidusage from "pidusage";
import { formatBytes, formatCount, formatMs } from "../../src/common/format.ts";
import { pollUntil } from "../../src/common/time.ts";
import { LOOPBACK } from "../../src/network/socket.ts";
import { PortBlock } from "../../src/process/ports.ts";
import { createTempDirectory, SupervisedProcess } from "../../src/process/supervised_process.ts";
import { requireTool } from "../../src/process/tools.ts";
import { formatTable } from "../../src/report/text_table.ts";
import { computeMedian, formatSpread, reportTarget } from "../metrics.ts";
import { measureRoundTripMs, measureThroughput, openConnection, sendRoundTrip } from "./loads.ts";

const IDLE_CONNECTIONS = 5000;
const IDLE = formatCount(IDLE_CONNECTIONS);

interface Round {
  bytesPerSecond: number;
  roundTripMs: number;
  openingMs: number;
  loadedRoundTripMs: number;
  memoryBytes: number;
}

const METRICS: [string, keyof Round, (value: number) => string][] = [
  ["bulk throughput", "bytesPerSecond", (rate) => `${formatBytes(rate)}/s`],
  ["64-byte round trip", "roundTripMs", formatMs],
  [`opening ${IDLE} connections`, "openingMs", formatMs],
  [`round trip with ${IDLE} idle`, "loadedRoundTripMs", formatMs],
  [`memory with ${IDLE} idle`, "memoryBytes", formatBytes],
];

function createScriptCommand(name: string, ...ports: number[]): string[] {
  return [Deno.execPath(), "run", "-A", join(import.meta.dirname!, name), ...ports.map(String)];
}

function createHaproxyCommand(directory: string, port: number, target: number): string[] {
  const config = join(directory, "haproxy.cfg");
  Deno.writeTextFileSync(
    config,
    [
      `global\n  maxconn ${IDLE_CONNECTIONS + 100}`,
      "defaults\n  mode tcp\n  timeout connect 5s\n  timeout client 1m\n  timeout server 1m",
      `listen bench\n  bind ${LOOPBACK}:${port}\n  server echo ${LOOPBACK}:${target}\n`,
    ].join("\n"),
  );
  return ["haproxy", "-db", "-f", config];
}

async function startServer(command: string[], port: number, directory: string) {
  const log = join(directory, `${port}.log`);
  const process = new SupervisedProcess(command, log);
  const isListening = () =>
    openConnection(port).then((connection) => (connection.close(), true), () => false);
  if (!await pollUntil(isListening, { intervalMs: 50, timeoutMs: 10_000 })) {
    throw new Error(`${command[0]} did not start: ${Deno.readTextFileSync(log)}`);
  }
  return {
    pid: process.pid,
    async [Symbol.asyncDispose]() {
      process.signal("SIGKILL");
      await process.exited;
    },
  };
}

async function measureProxy(port: number, pid: number): Promise<Round> {
  const unloaded = {
    bytesPerSecond: await measureThroughput(port),
    roundTripMs: await measureRoundTripMs(port),
  };
  using idle = new DisposableStack();
  const start = performance.now();
  for (let i = 0; i < IDLE_CONNECTIONS; i++) {
    await sendRoundTrip(idle.use(await openConnection(port)));
  }
  const openingMs = performance.now() - start;
  const loadedRoundTripMs = await measureRoundTripMs(port);
  return { ...unloaded, openingMs, loadedRoundTripMs, memoryBytes: (await pidusage(pid)).memory };
}

/** Alternates Rollcall's proxy, HAProxy and no proxy. Returns whether the targets were met. */
export async function runProxyBenchmark(rounds: number): Promise<boolean> {
  await requireTool({
    command: "haproxy",
    title: "HAProxy",
    debianPackage: "haproxy",
    homebrewFormula: "haproxy",
  });
  await using directory = createTempDirectory();
  const [rollcallRounds, haproxyRounds, directRounds]: Round[][] = [[], [], []];
  for (let round = 0; round < rounds; round++) {
    using ports = new PortBlock();
    const [echoPort, rollcallPort, haproxyPort] = [ports.next(), ports.next(), ports.next()];
    await using echo = await startServer(
      createScriptCommand("echo.ts", echoPort),
      echoPort,
      directory.path,
    );
    directRounds.push({ ...await measureProxy(echoPort, echo.pid), memoryBytes: 0 });
    for (
      const [results, port, command] of [
        [rollcallRounds, rollcallPort, createScriptCommand("relay.ts", rollcallPort, echoPort)],
        [haproxyRounds, haproxyPort, createHaproxyCommand(directory.path, haproxyPort, echoPort)],
      ] as const
    ) {
      await using proxy = await startServer(command, port, directory.path);
      results.push(await measureProxy(port, proxy.pid));
    }
  }
  pidusage.clear();

  const rows = METRICS.map(([name, key, format]) => [
    name,
    ...[rollcallRounds, haproxyRounds, directRounds].map((samples) =>
      formatSpread(samples.map((round) => round[key]), format)
    ),
  ]);
  console.log(formatTable([["", "Rollcall", "HAProxy", "no proxy"], ...rows]));
  const getMedian = (samples: Round[], key: keyof Round) =>
    computeMedian(samples.map((round) => round[key]));
  const share = getMedian(rollcallRounds, "bytesPerSecond") /
    getMedian(haproxyRounds, "bytesPerSecond");
  const addedMs = getMedian(rollcallRounds, "roundTripMs") - getMedian(directRounds, "roundTripMs");
  return [
    reportTarget(
      `${share.toFixed(2)} of HAProxy's throughput; at least 0.5 is required`,
      share >= 0.5,
    ),
    reportTarget(
      `${formatMs(addedMs)} added to a round trip; under 0.2 ms is required`,
      addedMs < 0.2,
    ),
  ].every(Boolean);
}
