import { equal } from "node:assert/strict";
import { range } from "../common/collections.ts";
import { HealthTrace } from "./health_trace.ts";
import { classifyTrial } from "./outcome.ts";

const GENERATOR_LAG = "generator-lag";
const WARMUP_TIMEOUT = "warmup-timeout";
const STEP_NOT_APPLIED = "step-not-applied";
const CRASH = { t: 5000, type: "server-died", server: "server-1", exit: "exit code 3", log: [] };
const FAILED_CRASH_GATES = [{ check: "servers.deaths == 0", verdict: "fail" }];

const createLagRecord = (t, ms) => ({ t, type: "lag", source: "worker-1", ms: [ms] });
const createUsageRecords = (intervalMs, cores) =>
  range(4).map((i) => i * intervalMs)
    .map((t) => ({ t, type: "generator", processes: 2, cpuSeconds: cores * t / 1000 }));

/** Every cause has the same `reason`, so only its code can decide. */
function classifyCauses(codes, options = {}) {
  const { records = [], gates = [], log = {}, signs = [], verdict = "invalid" } = options;
  const { saturatedSeconds = 0 } = options;
  const trace = new HealthTrace();
  for (const record of records) trace.addRecord(record);
  const logs = [{ server: "server-1", ...log }];
  const causes = codes.map((code) => ({ code, reason: "Any text." }));
  const host = { cpuCount: 2, saturatedSeconds, serverRunQueueWaitSeconds: null };
  const report = { verdict, causes, gates, host };
  return classifyTrial({ report, trace, logs, signs, maxLag: 500 }).outcome;
}

Deno.test("generator lag, a worker failure or a host limit is attributed to the generator", () => {
  equal(classifyCauses([GENERATOR_LAG, "gate-failed"]), "generator");
  for (const code of ["worker-failed", "worker-resources-exhausted"]) {
    const records = [{ t: 1, type: "invalid", code, reason: "Any text." }, CRASH];
    equal(classifyCauses([code], { records, gates: FAILED_CRASH_GATES }), "generator");
  }
  const log = { hostLimit: "Too many open files" };
  equal(classifyCauses([], { verdict: "fail", log }), "generator");
});

Deno.test("a crash is attributed to the registry if the generator had no lag before it", () => {
  const classifyWithLag = (...lags) =>
    classifyCauses([GENERATOR_LAG], { records: [CRASH, ...lags], gates: FAILED_CRASH_GATES });
  equal(classifyWithLag(createLagRecord(5500, 3), createLagRecord(6500, 2000)), "failed");
  equal(classifyWithLag(createLagRecord(5500, 2000)), "generator");
  const options = { records: [CRASH], gates: FAILED_CRASH_GATES };
  equal(classifyCauses([STEP_NOT_APPLIED], options), "failed");
});

Deno.test("a warm-up timeout is attributed to the registry only if the generator was healthy", () => {
  const classifyWarmup = (intervalMs, cores) =>
    classifyCauses([WARMUP_TIMEOUT], { records: createUsageRecords(intervalMs, cores) });
  equal(classifyWarmup(1000, 0.2), "failed");
  equal(classifyWarmup(1000, 0.95), "generator");
  equal(classifyWarmup(3000, 0.2), "generator");
});

Deno.test("other invalid runs are attributed to neither the registry nor the generator", () => {
  equal(classifyCauses([STEP_NOT_APPLIED, "gate-failed"]), "void");
  equal(classifyCauses(["gate-vacuous"]), "void");
  equal(classifyCauses(["gate-censored"]), "void");
  const allowed = [{ check: "servers.deaths <= 1", verdict: "pass" }];
  equal(classifyCauses([STEP_NOT_APPLIED], { records: [CRASH], gates: allowed }), "void");
  equal(classifyCauses([], { verdict: "fail", records: [{ ...CRASH, killed: true }] }), "void");
  equal(classifyCauses([], { verdict: "fail", records: [{ ...CRASH, killed: false }] }), "failed");
  const classifyStartFailure = (log) =>
    classifyCauses(["server-start-failed"], { records: [CRASH], log });
  equal(classifyStartFailure({}), "void");
  equal(classifyStartFailure({ outOfHeap: "Java heap space" }), "failed");
  equal(classifyCauses(["cluster-overloaded"]), "halted");
  equal(classifyCauses(["cleanup-failed"]), "halted");
});

Deno.test("a failure under saturation is attributed to the host, unless the registry has a cause", () => {
  const failGate = (check, hostSaturation) => ({ check, verdict: "fail", hostSaturation });
  const saturatedGate = failGate("discovery.p99 < 1s", { saturatedSeconds: 5 });
  const classifyRun = (gates, { records = [], ...options } = {}) =>
    classifyCauses(["gate-failed"], {
      verdict: "fail",
      gates,
      saturatedSeconds: 5,
      records: [{ t: 0, type: "begin" }, ...records],
      ...options,
    });
  equal(classifyRun([saturatedGate]), "host");
  equal(classifyRun([saturatedGate], { signs: [{ resource: "request queue" }] }), "host");
  equal(classifyRun([failGate("sessions.lost == 0")]), "host");
  equal(classifyRun([failGate("sessions.lost == 0")], { saturatedSeconds: 0.5 }), "failed");
  equal(classifyRun([saturatedGate, failGate("removal.max < 1s")]), "failed");
  equal(classifyRun([saturatedGate, ...FAILED_CRASH_GATES], { records: [CRASH] }), "failed");
  for (const resource of ["heap", "packet size", "network"]) {
    equal(classifyRun([saturatedGate], { signs: [{ resource }] }), "failed");
  }
});

Deno.test("a warm-up timeout on a saturated host is attributed to the host", () => {
  const records = [...createUsageRecords(1000, 0.2), { t: 60_000, type: "end" }];
  equal(classifyCauses([WARMUP_TIMEOUT], { records, saturatedSeconds: 5 }), "failed");
  equal(classifyCauses([WARMUP_TIMEOUT], { records, saturatedSeconds: 50 }), "host");
});
