import { deepEqual, equal, match } from "node:assert/strict";
import { range } from "../../common/collections.ts";
import {
  buildTimelineHistory,
  createAdd,
  createDown,
  createFleet,
  createRecord,
  createRemove,
  createUp,
  evaluateRecords,
  explainHistory,
} from "../history_testing.ts";

/** Ten seconds on two CPUs, saturated in the seconds that start at `saturatedSeconds`. */
function createHostRecords(saturatedSeconds, saturatedMs = 1000) {
  return range(11).map((index) => {
    const isSaturated = saturatedSeconds.includes(index - 1);
    return createRecord(index * 1000, "host", {
      intervalMs: 1000,
      cpuCount: 2,
      saturatedMs: isSaturated ? saturatedMs : 0,
      idleCpuMs: isSaturated ? 0 : 1000,
      stealCpuMs: 0,
      generatorCpuMs: isSaturated ? 600 : 500,
      serverCpuMs: isSaturated ? 1200 : 500,
      serverRunQueueWaitMs: isSaturated ? 3000 : 0,
    });
  });
}

/** Discovery lasts from 1 s to 3 s, an outage from 4 s to 5 s, and removal from 6 s to 9 s. */
const RECORDS = [
  createFleet(),
  createRecord(0, "server", { server: "server-1", role: "leader", counters: {} }),
  [createUp(1000, 2), createAdd(3000, 1, 2)],
  [createRecord(4000, "unavailable"), createRecord(5000, "available")],
  [createDown(6000, 1), createRemove(9000, 1, 1)],
];
const SHARES = { generatorShare: 0.3, serverShare: 0.6, otherShare: 0.1, stealShare: 0 };

Deno.test("a duration gate that fails under saturation names it, with the CPU shares", () => {
  const report = evaluateRecords([RECORDS, createHostRecords([-1, 1, 2])], {
    gates: ["discovery.max < 1s"],
  });
  equal(report.verdict, "fail");
  deepEqual(report.gates[0].hostSaturation, { saturatedSeconds: 2, ...SHARES });
  match(report.reasons[0], /host was saturated for 2 s .*generator 30%, servers 60%/);
  deepEqual(report.host, {
    cpuCount: 2,
    saturatedSeconds: 2,
    serverRunQueueWaitSeconds: 6,
    sharesWhileSaturated: SHARES,
  });
});

Deno.test("a gate that fails with never has hostSaturation, but its reason omits it", () => {
  const records = [createFleet(), createDown(6000, 1), createHostRecords([6, 7, 8])];
  const { gates: [gate] } = evaluateRecords(records, { gates: ["removal.max < 1s"] });
  deepEqual([gate.value, gate.note, gate.hostSaturation.saturatedSeconds], ["never", undefined, 3]);
});

Deno.test("only saturation during a gate's own violation counts", () => {
  const expectedSeconds = [
    ["discovery.p99 < 1s", [1, 2]],
    ["missing.seconds < 1", [1, 2]],
    ["servers.unavailable.seconds < 0.5", [4]],
    ["removal.max < 1s", [6, 7, 8]],
    ["ghost.seconds < 1", [6, 7, 8]],
    ["convergence < 1s", [6, 7, 8]],
    ["staleness.max < 2500ms", [6, 7, 8]],
    [{ check: "staleness.max < 1s", to: "5s" }, [1, 2]],
    ["discovery.max < 5s", []],
    ["discovery.max > 5s", []],
    ["discovery.count == 0", []],
  ];
  for (const [gate, expected] of expectedSeconds) {
    const actual = range(10).filter((second) =>
      evaluateRecords([RECORDS, createHostRecords([second])], { gates: [gate] }).gates[0]
        .hostSaturation
    );
    deepEqual(actual, expected, JSON.stringify(gate));
  }
});

Deno.test("an outage violates a gate from its since, not from its detection", () => {
  // `since` is in history time, in which the timeline begins at 5000.
  const outage = [
    createRecord(4000, "unavailable", { since: 7000 }),
    createRecord(4100, "available"),
  ];
  const gates = ["servers.unavailable.seconds < 1"];
  const report = evaluateRecords([RECORDS[1], outage, createHostRecords([2])], { gates });
  equal(report.gates[0].hostSaturation.saturatedSeconds, 1);
});

Deno.test("saturation that is far shorter than the excess over the bound is not named", () => {
  const isNamed = (check) =>
    "hostSaturation" in
      evaluateRecords([RECORDS, createHostRecords([7], 200)], { gates: [check] }).gates[0];
  deepEqual(["removal.max < 100ms", "removal.max < 2500ms"].map(isNamed), [false, true]);
});

Deno.test("host metrics are null where the history does not have them", () => {
  const unknown = {
    saturatedSeconds: null,
    serverRunQueueWaitSeconds: null,
    sharesWhileSaturated: null,
  };
  deepEqual(evaluateRecords(RECORDS).host, { cpuCount: null, ...unknown });
  const partialRecord = createRecord(1000, "host", {
    intervalMs: 1000,
    cpuCount: 8,
    generatorCpuMs: 10,
  });
  deepEqual(evaluateRecords([RECORDS, partialRecord]).host, { cpuCount: 8, ...unknown });
});

Deno.test("the series spreads each host record over its interval", () => {
  const { series } = explainHistory(buildTimelineHistory([RECORDS, createHostRecords([1])]));
  const getRow = (ms) => Object.values(series.host).map((column) => column[series.at.indexOf(ms)]);
  deepEqual(getRow(500), [2, 0, 0.5, 0.5, 0, 0, 0]);
  deepEqual(getRow(1500), [2, 1, 0.6, 1.2, 0.2, 0, 3]);
});
