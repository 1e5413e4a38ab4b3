import { deepEqual, equal, match } from "node:assert/strict";
import { range } from "../common/collections.ts";
import { createTimeline, FLEET, loadTestPlan } from "../scenario/scenario_testing.ts";
import { detectBottleneckSignals, findBottleneck } from "./bottleneck.ts";
import { HealthTrace } from "./health_trace.ts";
import { scanLog } from "./server_log.ts";

const { scenario } = loadTestPlan(
  FLEET + createTimeline("at: 0s, do: throttle, who: web, rate: 10kB/s"),
);

const formatGc = (kind, usedMb) =>
  `[9.1s][info][gc] GC(7) Pause ${kind} 511M->${usedMb}M(512M) 9ms\n`;
const formatYoungGc = (usedMb) => formatGc("Young (Normal) (G1 Evacuation Pause)", usedMb);

/** Detects the signals of a run of four seconds, which by default exhausts no resource. */
async function detectSignals({ log = "", counters = {}, links, waitMs = 9000 }) {
  const trace = new HealthTrace();
  for (const second of range(5)) {
    trace.addRecord({ t: second * 1000, type: "server", server: "server-1", counters });
  }
  const report = { steps: [{ evidence: { links } }], measures: { staleness: { max: waitMs } } };
  const logs = [await scanLog("server-1", new Blob([log]).stream())];
  return detectBottleneckSignals({ scenario, report, trace, logs });
}

Deno.test("each resource is detected at its threshold, and not just below it", async () => {
  const formatFullGc = (usedMb) => formatGc("Full (G1 Compaction Pause)", usedMb);
  const links = { bytes: 160 * 1024, connections: 2 };
  const cases = [
    ["heap", { log: "Terminating due to java.lang.OutOfMemoryError: Java heap space" }, {}],
    ["heap", { log: formatFullGc(440) }, { log: formatFullGc(430).repeat(3) }],
    ["heap", { log: formatYoungGc(500) }, { log: formatYoungGc(440).repeat(3) }],
    [
      "packet size",
      { counters: { largestReplyBytes: 2 ** 20 } },
      { counters: { largestReplyBytes: 2 ** 20 - 1 } },
    ],
    ["network", { links }, { links, waitMs: 60_000 }],
    ["request queue", { counters: { outstanding: 1000 } }, { counters: { outstanding: 50 } }],
  ];
  for (const [resource, exhausted, sufficient] of cases) {
    deepEqual((await detectSignals(exhausted)).map((signal) => signal.resource), [resource]);
    deepEqual(await detectSignals(sufficient), []);
  }
});

Deno.test("a cause outranks its effects, and must appear in most failed runs", async () => {
  const counters = { outstanding: 1000 };
  const outOfHeap = {
    signs: await detectSignals({ counters, log: "OutOfMemoryError: Java heap space" }),
  };
  const busy = { signs: await detectSignals({ counters }) };
  const healthy = { signs: [] };
  const { resource, proven, evidence } = findBottleneck([outOfHeap, outOfHeap, healthy], healthy);
  deepEqual([resource, proven], ["heap", true]);
  deepEqual(evidence, outOfHeap.signs.map((signal) => signal.evidence));
  match(evidence[1], /server-1 .*250 .*1,000/);
  equal(findBottleneck([outOfHeap, healthy, healthy], healthy).resource, null);
  const backlog = findBottleneck([busy], healthy);
  deepEqual([backlog.resource, backlog.proven], ["request queue", false]);
  equal(findBottleneck([busy], busy).resource, null);
});

Deno.test("a heap that stays full after one young collection outranks the request queue", async () => {
  const log = formatYoungGc(501);
  const trial = { signs: await detectSignals({ log, counters: { outstanding: 1000 } }) };
  equal(findBottleneck([trial], { signs: [] }).resource, "heap");
});
