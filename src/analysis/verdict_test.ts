import assert from "node:assert/strict";
import {
  analyzeHistory,
  buildTimelineHistory,
  createDown,
  createFleet,
  createRecord,
  evaluateRecords,
} from "./history_testing.ts";

const STALE_AT_END = [createFleet(), createDown(100, 1)];
const CRASH = createRecord(100, "server-died", {
  server: "server-1",
  exit: "code 1",
  log: ["out of memory"],
});

function assertVerdict({ verdict, causes, reasons }, expected, ...expectedCodes) {
  assert.equal(verdict, expected, reasons.join("\n"));
  assert.deepEqual(causes.slice(0, expectedCodes.length).map(({ code }) => code), expectedCodes);
}

const createLag = (ms) => [
  createRecord(100, "lag", { source: "worker-1", ms: Array(1000).fill(1) }),
  createRecord(100, "lag", { source: "step 0", ms: [ms] }),
];
const header = { steps: [{ do: "expire", at: 100 }] };
const createProof = (applied) =>
  createRecord(200, "proof", { step: 0, applied, text: "5 sessions" });
const analyzeWithout = (type) =>
  analyzeHistory(buildTimelineHistory(createFleet()).filter((record) => record.type !== type));

Deno.test("every run has two implicit gates, which never make it invalid", () => {
  const { verdict, reasons, gates } = evaluateRecords([]);
  assert.deepEqual([verdict, reasons], ["pass", []]);
  assert.deepEqual(gates.map(({ check }) => check), [
    "staleness.never == 0",
    "servers.deaths == 0",
  ]);
  assertVerdict(evaluateRecords(STALE_AT_END), "fail", "gate-failed");
  assertVerdict(evaluateRecords([CRASH]), "fail", "gate-failed", "server-crashed");
});

Deno.test("only an unfiltered gate on the same metric replaces an implicit one", () => {
  for (const [records, name] of [[STALE_AT_END, "staleness.never"], [[CRASH], "servers.deaths"]]) {
    assertVerdict(evaluateRecords(records, { gates: [`${name} <= 1`] }), "pass");
    const gates = [{ check: `${name} <= 1`, to: "5s" }];
    assertVerdict(evaluateRecords(records, { gates }), "fail");
  }
  assertVerdict(evaluateRecords(STALE_AT_END, { gates: ["staleness.count <= 1"] }), "fail");
});

Deno.test("a run that did not converge fails, even if its views are correct at the end", () => {
  assertVerdict(evaluateRecords(createFleet(), { settled: true }), "pass");
  assertVerdict(evaluateRecords(createFleet(), { settled: false }), "fail", "gate-failed");
  const evaluateUnsettled = (check) =>
    evaluateRecords(createFleet(), { settled: false, gates: [check] });
  assertVerdict(evaluateUnsettled("staleness.never < 1"), "fail", "gate-failed");
  assertVerdict(evaluateUnsettled("staleness.never <= 5"), "pass");
});

Deno.test("invalid takes precedence over fail, and its causes come first", () => {
  const aborted = createRecord(200, "invalid", { reason: "Exit 1.", code: "worker-failed" });
  assertVerdict(
    evaluateRecords([STALE_AT_END, aborted]),
    "invalid",
    "worker-failed",
    "gate-failed",
  );
  const gates = ["update.max < 1s"];
  assertVerdict(evaluateRecords(STALE_AT_END, { gates }), "invalid", "gate-vacuous", "gate-failed");
});

Deno.test("lag in one source makes the run invalid, even if the others have none", () => {
  assertVerdict(evaluateRecords(createLag(500)), "pass");
  assertVerdict(evaluateRecords(createLag(501)), "invalid", "generator-lag");
  assertVerdict(evaluateRecords(createLag(501), { maxLag: "1s" }), "pass");
});

Deno.test("a step must prove that it was applied", () => {
  const evaluateProofs = (...applied) => evaluateRecords(applied.map(createProof), { header });
  assertVerdict(evaluateProofs(true), "pass");
  assertVerdict(evaluateProofs(false), "invalid", "step-not-applied");
  assertVerdict(evaluateProofs(false, true), "invalid", "step-not-applied");
  assertVerdict(evaluateRecords([createProof(false)]), "invalid", "step-not-applied");
  assertVerdict(evaluateProofs(), "invalid", "step-unproven");
});

Deno.test("a history needs exactly one begin and one end", () => {
  assertVerdict(analyzeWithout("end"), "invalid", "history-truncated");
  assertVerdict(analyzeWithout("begin"), "invalid", "history-damaged");
  for (const type of ["begin", "end"]) {
    assertVerdict(
      evaluateRecords([STALE_AT_END, createRecord(50, type)]),
      "invalid",
      "history-damaged",
    );
  }
});

Deno.test("foreign entries are counted once each, and never affect the verdict", () => {
  const foreign = ["a", "b", "a"].map((entry) =>
    createRecord(100, "foreign", { service: "orders", entry })
  );
  const { verdict, measures } = evaluateRecords([createFleet(), foreign]);
  assert.deepEqual([verdict, measures.foreign.count], ["pass", 2]);
});

Deno.test("the log of a server that did not start is quoted once", () => {
  const reason = "server-1 did not start (code 1):\nout of memory";
  const { causes } = evaluateRecords([
    CRASH,
    { ...CRASH, server: "server-2" },
    createRecord(100, "invalid", { code: "server-start-failed", reason, server: "server-1" }),
  ]);
  const withLog = causes.filter(({ reason }) => reason.includes("out of memory"));
  assert.deepEqual(withLog.map(({ server }) => server), ["server-1", "server-2"]);
});

Deno.test("a reason is rendered with its subject and values", () => {
  for (
    const [report, pattern] of [
      [evaluateRecords(STALE_AT_END), /^The gate staleness\.never == 0 failed: 1\.$/],
      [evaluateRecords([CRASH]), /servers\.deaths.*\nserver-1 crashed.*\nout of memory/],
      [evaluateRecords(createFleet(), { settled: false }), /== 0 failed: did not converge\.$/],
      [evaluateRecords(createLag(501)), /501 ms for step 0, above maxLag \(500 ms\)/],
      [evaluateRecords([createProof(false)], { header }), /^Not applied: step 0 \(expire\): 5/],
      [evaluateRecords([createProof(false)]), /^Not applied: step 0: 5/],
      [evaluateRecords([], { header }), /no proof that step 0 \(expire\)/],
      [analyzeWithout("begin"), /no "begin"/],
      [evaluateRecords([createRecord(50, "begin")]), /second "begin"/],
      [evaluateRecords([createRecord(50, "end")]), /second "end"/],
    ] as const
  ) assert.match(report.reasons.join("\n"), pattern);
});
