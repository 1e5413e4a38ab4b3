import { join } from "node:path";
import { formatBytes, formatCount, formatMs } from "../../src/common/format.ts";
import { createTempDirectory } from "../../src/process/supervised_process.ts";
import { formatTable } from "../../src/report/text_table.ts";
import { loadPlans, type Plan } from "../../src/scenario/load.ts";
import { formatScenarioYaml } from "../../src/scenario/scenario.ts";
import { SourceFile } from "../../src/validation/source.ts";
import { computeMedian, formatSpread, reportTarget } from "../metrics.ts";
import { runRollcall } from "../rollcall.ts";
import { type Peer, PEERS, runPeer } from "./peer.ts";
import { reportEqualWork, type Round, sumServerCounters } from "./round.ts";
import { countDeliveries } from "./script.ts";

const WORKLOADS = join(import.meta.dirname!, "workloads.yaml");

const METRICS: [string, keyof Round, (value: number) => string][] = [
  ["CPU", "cpuSeconds", (seconds) => formatMs(seconds * 1000)],
  ["peak memory", "memoryBytes", formatBytes],
  ["deliveries", "deliveries", formatCount],
  ["server requests", "requests", formatCount],
  ["  of them relistings", "relistings", formatCount],
  ["server watches", "watches", formatCount],
  ["all delivered after", "convergedMs", formatMs],
];

async function runSimulatedClients({ scenario, schedule }: Plan): Promise<Round> {
  await using directory = createTempDirectory();
  // In its own file, or Rollcall would plan the other workloads too.
  const file = join(directory.path, "workload.yaml");
  await Deno.writeTextFile(file, formatScenarioYaml(scenario));
  const { verdict, reasons, generator, measures, servers } = await runRollcall(
    file,
    join(directory.path, "run"),
  );
  if (verdict !== "pass") throw new Error(reasons.join("\n"));
  return {
    cpuSeconds: generator.cpuSeconds!,
    memoryBytes: generator.peakMemoryBytes!,
    deliveries: measures.discovery.count + measures.removal.count,
    convergedMs: schedule.timeline.at(-1)!.at + Number(measures.convergence),
    ...sumServerCounters(Object.values(servers).map(({ counters }) => counters)),
  };
}

async function runWorkloadBenchmark(plan: Plan, peers: Peer[], rounds: number): Promise<boolean> {
  const clients = [
    { title: "Rollcall", run: () => runSimulatedClients(plan) },
    ...peers.map((peer) => ({ title: peer.title, run: () => runPeer(plan, peer) })),
  ].map((client) => ({ ...client, rounds: [] as Round[] }));
  for (let round = 1; round <= rounds; round++) {
    for (const client of clients) {
      const result = await client.run();
      client.rounds.push(result);
      const cpu = formatMs(result.cpuSeconds * 1000);
      console.error(`${plan.variant}, round ${round} of ${rounds}: ${client.title} took ${cpu}`);
    }
  }
  const rows = METRICS.map(([name, key, format]) => [
    name,
    ...clients.map(({ rounds }) => formatSpread(rounds.map((round) => round[key]), format)),
  ]);
  console.log(formatTable([[plan.variant!, ...clients.map(({ title }) => title)], ...rows]));
  const expectedDeliveries = countDeliveries(plan, "timeline");
  const [rollcallCpu, ...peerCpu] = clients.map(({ rounds }) =>
    computeMedian(rounds.map((r) => r.cpuSeconds))
  );
  return [
    reportTarget(
      `every round made the schedule's ${formatCount(expectedDeliveries)} deliveries`,
      clients.every(({ rounds }) =>
        rounds.every(({ deliveries }) => deliveries === expectedDeliveries)
      ),
    ),
    ...clients.slice(1).map(({ title, rounds }) =>
      reportEqualWork(plan, title, clients[0].rounds, rounds)
    ),
    ...peers.map(({ title, factor }, i) =>
      reportTarget(
        `${title}: 1/${
          (peerCpu[i] / rollcallCpu).toFixed(1)
        } of its CPU; at most 1/${factor} is required`,
        peerCpu[i] >= factor * rollcallCpu,
      )
    ),
  ].every(Boolean);
}

/** Alternates Rollcall's generator with real clients. Returns whether the targets were met. */
export async function runClientsBenchmark(
  rounds: number,
  { workloads, peers = Object.keys(PEERS) }: { workloads?: string[]; peers?: string[] },
): Promise<boolean> {
  const source = await SourceFile.read(WORKLOADS);
  const plans = (workloads ?? [undefined])
    .flatMap((variant) => loadPlans("workloads", source, { variant }));
  const met = [];
  for (const plan of plans) {
    const registryPeers = peers.map((name) => PEERS[name])
      .filter(({ registryType }) => registryType === plan.scenario.driver.type);
    // A workload that `workloads` names runs even without a peer.
    if (registryPeers.length === 0 && !workloads) continue;
    met.push(await runWorkloadBenchmark(plan, registryPeers, rounds));
  }
  return met.every(Boolean);
}
