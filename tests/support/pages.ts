import { join } from "node:path";
import { Analysis } from "../../src/analysis/analysis.ts";
import {
  buildTimelineHistory,
  createAdd,
  createDown,
  createRecord,
  createRemove,
  createSubscribe,
  createUp,
} from "../../src/analysis/history_testing.ts";
import { range } from "../../src/common/collections.ts";
import { formatRunTitle } from "../../src/common/format.ts";
import { readHistory } from "../../src/history/reader.ts";
import { rulesSchema } from "../../src/model/rules.ts";

/** Evaluates a history, and returns it as a run of a batch. */
function evaluateHistory([header, ...records]) {
  const analysis = new Analysis(header, rulesSchema.parse(header.rules ?? {}));
  for (const record of records) analysis.addRecord(record);
  const report = analysis.finish();
  const title = formatRunTitle(report.scenario, report.variant);
  return {
    title,
    folder: header.variant ?? "run",
    expect: "pass",
    outcome: report.verdict,
    report,
    explanation: analysis.getExplanation(),
  };
}

export async function loadRecordedRun() {
  const records = [];
  await readHistory(join(import.meta.dirname, "../format-1/history.jsonl.gz"), (record) => {
    records.push(record);
  });
  return evaluateHistory(records);
}

/** A provider crashes at 2 s and is unlisted `ghostMs` later. `name(key)` returns each text. */
export function createCrashRun(
  { name = (key) => key, ghostMs = 4000, variant = name("variant") } = {},
) {
  const [service, group] = [name("service"), name("consumers")];
  const steps = [{ do: "crash", at: 2000, name: name("step") }];
  const gates = [{ check: "removal.max < 3s", consumers: group }];
  const createServerRecord = (t, role) =>
    createRecord(t, "server", { server: name("server"), role, counters: { outstanding: t / 100 } });
  return evaluateHistory(buildTimelineHistory([
    [1, 2].map((id) => createUp(-1, id, { service, group: name("providers") })),
    createSubscribe(-1, 1, { service, group, view: [1, 2] }),
    createSubscribe(-1, 2, { service, group: "other", view: [1, 2] }),
    createRecord(2000, "act", { step: 0, op: "crash", clients: [1] }),
    createDown(2000, 1, { cause: "crash", step: 0 }),
    createRemove(2000 + ghostMs, 1, 1),
    createRemove(2100, 2, 1),
    [createServerRecord(1000, "leader"), createServerRecord(5000, name("role"))],
    createRecord(7000, "server-died", {
      server: name("server"),
      exit: "code 1",
      log: [`\x1b[31m${name("log")}`],
    }),
    createRecord(9000, "proof", { step: 0, applied: true, text: name("proof") }),
  ], {
    header: { scenario: name("scenario"), variant, steps, notes: [name("note")], rules: { gates } },
  }));
}

export function createUnstartedRun(reason) {
  return evaluateHistory([
    createRecord(0, "run", { format: 1, scenario: "unstarted", seed: 1 }),
    createRecord(5, "invalid", { reason }),
    createRecord(6, "end"),
  ]);
}

export function createRunWithoutConsumers() {
  return evaluateHistory(buildTimelineHistory([createUp(-1, 1)]));
}

export function createLockRun() {
  return evaluateHistory(buildTimelineHistory([1, 2].map((turn) => {
    const holder = { lock: "inventory", turn, contender: turn, group: "workers" };
    return [
      createRecord(100, "lock-wait", holder),
      createRecord(200 * turn, "lock-take", { ...holder, token: turn }),
      createRecord(900, "lock-release", holder),
    ];
  })));
}

/** Each step starts a provider, which one of 60 groups discovers late. Nine servers change roles. */
export function createLongRun(stepCount) {
  const steps = range(stepCount).map((i) => ({ do: "start", at: i * 1000, name: `wave-${i}` }));
  return evaluateHistory(buildTimelineHistory([
    range(60).map((i) => createSubscribe(-1, i, { service: `service-${i}`, group: `group-${i}` })),
    steps.map(({ at: t }, step) => [
      createRecord(t, "act", { step, op: "start", clients: [1000 + step] }),
      createUp(t, 1000 + step, { service: `service-${step % 60}`, step }),
      createAdd(t + 1 + step * 37 % 900, step % 60, 1000 + step),
      createRecord(t, "proof", { step, applied: step !== 960, text: `proof of wave ${step}` }),
      createRecord(t, "server", {
        server: `server-${step % 9 + 1}`,
        role: step % 7 ? "follower" : "leader",
        counters: { outstanding: step * 7919 % 200_000 },
      }),
    ]),
  ], { end: stepCount * 1000, header: { steps } }));
}

export function createBatch(runs, overrides = {}) {
  const command = "rollcall scenario test";
  return { title: "batch", command, verdict: "fail", reasons: [], spreads: [], runs, ...overrides };
}

/** Creates the fields that `compare` and `--repeat` add to a batch. */
export function createComparison(name) {
  const metric = { name: "removal.p99", unit: "ms" };
  const [baseline, candidate] = [
    { min: 900, median: 1000, max: 1100 },
    { min: 1500, median: 4000, max: "never" },
  ];
  const changes = [{ ...metric, baseline, candidate, outcome: "regression", text: "+300%" }];
  const gate = { ...metric, ...candidate, name: "removal.max < 3s", held: 1, holds: "sometimes" };
  return {
    reasons: [name("regression")],
    spreads: [{
      title: name("spread"),
      runs: 4,
      valid: 3,
      gates: [gate],
      figures: [{ ...metric, ...candidate }],
    }],
    comparison: {
      tolerance: 0.1,
      pairings: [{ baseline: name("baseline"), candidate: name("candidate"), changes }],
      regressions: [name("regression")],
      warnings: [name("warning")],
    },
  };
}
