import assert from "node:assert/strict";
import * as fc from "fast-check";
import {
  analyzeHistory,
  createAdd,
  createDown,
  createRecord,
  createUnsubscribe,
  createUp,
} from "./history_testing.ts";
import { pickUniformly, randomHistory } from "./random_history_testing.ts";

const MEASURES = ["discovery", "removal", "update", "dropout", "resurrection", "staleness"];
const PROVIDER_IDS = [0, 1, 2, 3];
const CONSUMER_IDS = [0, 1, 2];
/** Random histories use the steps 0 to 3. */
const EXTRA_STEP = 4;
const STEPS = ["stop", "start", "update", "partition", "delay"].map((name) => ({
  do: name,
  at: 0,
}));

const pickOptional = (...values) =>
  fc.option(pickUniformly(...values), { nil: undefined, freq: 2 });

function createGates(statistics) {
  const gate = fc.record({
    measure: pickUniformly(...MEASURES),
    statistic: pickUniformly(...statistics),
    bound: pickUniformly(0, 1, 3),
    step: pickOptional(0, 1, 2, 3),
    consumers: pickOptional("web", "batch"),
    per: pickOptional("consumer", "service"),
  }).map(({ measure, statistic, bound, ...filters }) => ({
    check: `${measure}.${statistic} <= ${statistic === "max" ? `${bound * 100}ms` : bound}`,
    ...JSON.parse(JSON.stringify(filters)),
  }));
  return fc.array(gate, { minLength: 30, maxLength: 30 });
}

function evaluateGates([header, ...records], gates, horizonMs) {
  const rules = { gates, calls: { rate: "1/s" } };
  return analyzeHistory([{ ...header, steps: STEPS, horizonMs }, ...records], rules).gates
    .slice(0, gates.length);
}

function findOpenSubscriptions(records) {
  const closed = records.filter(({ type }) => type === "unsubscribe").map(({ sub }) => sub);
  return records.filter(({ type, sub }) => type === "subscribe" && !closed.includes(sub));
}

Deno.test("a step that ends a stale entry never hides it from a count", async () => {
  let censoredGateCount = 0;
  const property = (records, gates, endsBy) => {
    const end = records.at(-1);
    const ending = {
      unsubscribe: findOpenSubscriptions(records).map(({ sub }) => createUnsubscribe(end.t, sub)),
      down: PROVIDER_IDS.filter((id) =>
        records.some((record) => record.type === "up" && record.id === id)
      )
        .map((id) => createDown(end.t, id)),
    }[endsBy].map((record) => ({ ...record, step: EXTRA_STEP }));
    const before = evaluateGates(records, gates);
    const after = evaluateGates([...records.slice(0, -1), ...ending, end], gates);
    for (const [index, gate] of after.entries()) {
      assert.ok(gate.value >= before[index].value, JSON.stringify([before[index], gate]));
      if (gate.censoredCount > before[index].censoredCount) censoredGateCount++;
    }
  };
  await fc.assert(
    fc.property(
      randomHistory,
      createGates(["count"]),
      pickUniformly("unsubscribe", "down"),
      property,
    ),
    { seed: 3, numRuns: 60 },
  );
  assert.ok(censoredGateCount > 50, `the step censored samples of ${censoredGateCount} gates`);
});

Deno.test("an unrelated step never turns an upper bound from fail into pass", async () => {
  const touch = fc.record({
    position: fc.noBias(fc.nat(999)),
    op: pickUniformly("impose", "lift"),
    clients: fc.subarray([...new Set([...PROVIDER_IDS, ...CONSUMER_IDS])]),
    servers: fc.subarray(["server-1"]),
  });
  let failedGateCount = 0;
  const property = (records, gates, touches, horizonMs) => {
    const touched = [...records];
    const first = records.findIndex(({ type }) => type === "begin") + 1;
    for (const { position, ...keys } of touches) {
      const index = first + position % (touched.length - first);
      touched.splice(
        index,
        0,
        createRecord(touched[index].t, "act", { step: EXTRA_STEP, ...keys }),
      );
    }
    const after = evaluateGates(touched, gates, horizonMs);
    for (const [index, gate] of evaluateGates(records, gates, horizonMs).entries()) {
      if (gate.verdict !== "fail") continue;
      failedGateCount++;
      assert.equal(after[index].verdict, "fail", JSON.stringify([gate, after[index]]));
    }
  };
  await fc.assert(
    fc.property(
      randomHistory,
      createGates(["count", "max"]),
      fc.array(touch, { minLength: 8, maxLength: 8 }),
      pickUniformly(500, 5000),
      property,
    ),
    { seed: 4, numRuns: 80 },
  );
  assert.ok(failedGateCount > 200, `only ${failedGateCount} gates failed`);
});

Deno.test("the same failed calls give the same error rate however long the run settles", async () => {
  const gates = [{}, { from: "1s" }, { from: "1s", to: "60s" }, { per: "consumer" }]
    .map((scope) => ({ check: "calls.failedShare < 1%", ...scope }));
  let failingRunCount = 0;
  const property = (records, extraMs) => {
    const { t } = records.at(-1);
    // From `t` on, each view lists one live provider and nothing else, so no later call fails.
    const repair = findOpenSubscriptions(records).flatMap(({ sub, service }) => [
      createUp(t, 100 + sub, { service }),
      createRecord(t, "view", { sub, remove: PROVIDER_IDS }),
      createAdd(t, sub, 100 + sub),
    ]);
    const [short, long] = [t, t + extraMs].map((endAt) =>
      analyzeHistory([...records.slice(0, -1), ...repair, createRecord(endAt, "end")], { gates })
    );
    assert.equal(long.measures.calls.failed, short.measures.calls.failed);
    if (short.measures.calls.failed === 0) return;
    failingRunCount++;
    assert.equal(long.measures.calls.failedShare, short.measures.calls.failedShare);
    for (const [index, { value }] of short.gates.slice(0, gates.length).entries()) {
      if (value !== null) assert.equal(long.gates[index].value, value);
    }
  };
  await fc.assert(
    fc.property(randomHistory, fc.integer({ min: 1, max: 100_000 }), property),
    { seed: 5, numRuns: 60 },
  );
  assert.ok(failingRunCount > 30, `calls failed in only ${failingRunCount} histories`);
});
