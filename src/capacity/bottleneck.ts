import type { Report } from "../analysis/report.ts";
import { sum } from "../common/collections.ts";
import {
  formatBytes,
  formatCount,
  formatCountWithNoun,
  formatMs,
  formatStepLabel,
} from "../common/format.ts";
import type { Scenario } from "../scenario/scenario.ts";
import type { HealthTrace } from "./health_trace.ts";
import type { ServerLog } from "./server_log.ts";
import type { Trial } from "./trial.ts";

/** Ordered from cause to effect: a full heap slows a server, which fills its queue. */
const RESOURCES = ["heap", "packet size", "network", "request queue"] as const;

/** Evidence that a run exhausted `resource`. */
export interface BottleneckSignal {
  resource: (typeof RESOURCES)[number];
  evidence: string;
  /** The severity, for comparison with runs that passed. Absent if the evidence is conclusive. */
  strain?: number;
}

/** Heap share in use after a GC that counts as exhaustion. A young GC leaves old garbage. */
const EXHAUSTED_HEAP_SHARE = { full: 0.85, young: 0.9 };
const MIN_LONG_QUEUE_LENGTH = 250;
/** A backlog of one second is normal when clients start. */
const MIN_LONG_QUEUE_SECONDS = 2;

export interface BottleneckInput {
  scenario: Pick<Scenario, "driver" | "registry" | "groups" | "timeline">;
  report: Pick<Report, "steps" | "measures">;
  trace: HealthTrace;
  logs: ServerLog[];
}

type Detector = (input: BottleneckInput) => BottleneckSignal | undefined;

export function detectBottleneckSignals(input: BottleneckInput): BottleneckSignal[] {
  return [detectHeapExhaustion, detectPacketSizeLimit, detectBandwidthLimit, detectRequestBacklog]
    .flatMap((detect) => detect(input) ?? []);
}

const detectHeapExhaustion: Detector = ({ scenario, logs }) => {
  const heapBytes = scenario.driver.servers.getHeapBytes?.(scenario.registry);
  if (heapBytes === undefined) return undefined;
  for (const { server, outOfHeap } of logs) {
    if (!outOfHeap) continue;
    const evidence = `${server}, with a heap of ${formatBytes(heapBytes)}, logged "${outOfHeap}".`;
    return { resource: "heap", evidence };
  }
  for (const { server, collections, heapAfterGcBytes = 0 } of logs) {
    const { length: exhaustedCount } = collections.filter(({ usedBytes, isFull }) =>
      usedBytes >= EXHAUSTED_HEAP_SHARE[isFull ? "full" : "young"] * heapBytes
    );
    if (exhaustedCount === 0) continue;
    const evidence = `${server} had up to ${formatBytes(heapAfterGcBytes)} of ` +
      `${formatBytes(heapBytes)} in use after GC, and ` +
      `${formatCountWithNoun(exhaustedCount, "collection")} left the heap nearly full.`;
    return { resource: "heap", evidence, strain: exhaustedCount };
  }
};

const detectPacketSizeLimit: Detector = ({ scenario, trace, logs }) => {
  const resource = "packet size";
  const rejectionLog = logs.find(({ rejectedPacket }) => rejectedPacket);
  if (rejectionLog) {
    return { resource, evidence: `${rejectionLog.server} logged "${rejectionLog.rejectedPacket}"` };
  }
  // A reply cannot be attributed to one client, so it must exceed the limit of every watcher.
  const limits = scenario.groups.filter(({ subscriptions, count }) => subscriptions * count > 0)
    .map(({ client }) => Number(client.packetLimit ?? Infinity));
  if (limits.length === 0) return undefined;
  const limit = Math.max(...limits);
  // On an existing server, the counter also covers replies sent before the run.
  const getInitialLargestReply = (server: string) =>
    scenario.registry.connect &&
    trace.samples.find((first) => first.server === server && first.serving)?.counters
      .largestReplyBytes;
  const sample = trace.samples.findLast(({ server, counters }) =>
    counters.largestReplyBytes > limit &&
    counters.largestReplyBytes !== getInitialLargestReply(server)
  );
  if (!sample) return undefined;
  const evidence = `${sample.server} sent a reply of ` +
    `${formatCountWithNoun(sample.counters.largestReplyBytes, "byte")}, ` +
    `and clients accept at most ${formatCount(limit)} (client.packetLimit).`;
  return { resource, evidence };
};

/** Loopback bandwidth is never the bottleneck, so only `throttle` steps are considered. */
const detectBandwidthLimit: Detector = ({ scenario, report, trace }) => {
  const watcherCount = sum(
    scenario.groups.map(({ subscriptions, count }) => subscriptions > 0 ? count : 0),
  );
  for (const [index, step] of scenario.timeline.entries()) {
    const links = report.steps[index]?.evidence?.links;
    if (step.do !== "throttle" || !links?.connections) continue;
    const { bytes = 0, connections: throttledCount } = links;
    // A throttle on a server covers the providers' connections too, but the watchers' carry the load.
    const connections = trace.serverSteps.has(index)
      ? Math.min(throttledCount, watcherCount || Infinity)
      : throttledCount;
    const transferMs = 1000 * bytes / connections / step.rate;
    // The transfer must account for at least half of the maximum staleness.
    if (!(transferMs >= (report.measures.staleness.max ?? Infinity) / 2)) continue;
    const evidence = `${formatStepLabel(step, index)} throttled about ` +
      `${formatBytes(bytes / connections)} per connection, ` +
      `which takes ${formatMs(transferMs)} at ${formatBytes(step.rate)}/s.`;
    return { resource: "network", evidence, strain: transferMs / 1000 };
  }
};

const detectRequestBacklog: Detector = ({ trace }) => {
  // Warm-up samples count only if the timeline never began.
  const backlogSamples = trace.samples.filter(({ t, counters }) =>
    t > (trace.beginAt ?? -Infinity) && counters.outstanding >= MIN_LONG_QUEUE_LENGTH
  );
  const [worstSamples] = [...Map.groupBy(backlogSamples, ({ server }) => server).values()]
    .sort((a, b) => b.length - a.length);
  if (!worstSamples || worstSamples.length < MIN_LONG_QUEUE_SECONDS) return undefined;
  const peak = formatCount(Math.max(...worstSamples.map(({ counters }) => counters.outstanding)));
  const evidence = `${worstSamples[0].server} had ${MIN_LONG_QUEUE_LENGTH} or more requests ` +
    `queued for ${worstSamples.length} s of the run, with a peak of ${peak}.`;
  return { resource: "request queue", evidence, strain: worstSamples.length };
};

/**
 * Finds the resources exhausted in a majority of `failedTrials`. Ignores a signal that
 * `lightestTrial` had with at least the same `strain`.
 */
export function findBottleneck(failedTrials: Trial[], lightestTrial?: Trial) {
  const getStrain = (signal: BottleneckSignal) => signal.strain ?? Infinity;
  const isNew = (signal: BottleneckSignal) =>
    !lightestTrial?.signs.some((baseline) =>
      baseline.resource === signal.resource && getStrain(baseline) >= getStrain(signal)
    );
  const newSignals = failedTrials.flatMap(({ signs }) => signs.filter(isNew));
  const majoritySignals = RESOURCES.flatMap((resource) => {
    const signals = newSignals.filter((signal) => signal.resource === resource);
    if (signals.length <= failedTrials.length / 2) return [];
    return signals.find((signal) => signal.strain === undefined) ?? signals[0];
  });
  return {
    /** The bottleneck, or null if it is unknown. */
    resource: majoritySignals.at(0)?.resource ?? null,
    /** True if the server logged it or a size exceeded its limit; false if only correlated. */
    proven: majoritySignals.length > 0 && majoritySignals[0].strain === undefined,
    /** The evidence for `resource`, followed by that for any other exhausted resource. */
    evidence: majoritySignals.map(({ evidence }) => evidence),
  };
}
