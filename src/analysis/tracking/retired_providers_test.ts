import assert from "node:assert/strict";
import * as fc from "fast-check";
import { range } from "../../common/collections.ts";
import {
  analyzeHistory,
  createAdd,
  createDown,
  createFleet,
  createRemove,
  createSubscribe,
  createUp,
  evaluateRecords,
} from "../history_testing.ts";
import { randomHistory } from "../random_history_testing.ts";
import { StepAttribution } from "./step_attribution.ts";
import { ViewTracker } from "./tracker.ts";

/** Enough short-lived providers to make each service retire all that it can. */
function createChurn(t, firstId, services = ["orders", "users"]) {
  return range(100 * services.length).flatMap((i) => [
    createUp(t, firstId + i, { service: services[i % services.length], group: "passing" }),
    createDown(t, firstId + i),
  ]);
}

const CHECKS = ["resurrection.count", "dropout.count", "staleness.count", "ghost.seconds"];
const SCOPES = [{}, { step: 0 }, { step: 1 }, { step: 3, consumers: "web" }, { from: "9s" }];
const gates = CHECKS.flatMap((check) =>
  SCOPES.map((scope) => ({ check: `${check} == 0`, providers: ["base", "surge"], ...scope }))
);

Deno.test("retiring dead providers changes no gate and no call", async () => {
  const verdicts = new Set();
  const assertSameResults = (history) => {
    const withChurn = history.flatMap((record, index) =>
      index % 12 === 11 ? [...createChurn(record.t, 1000 * index), record] : record
    );
    // Both get the same last action, which ends the error rate's window.
    const [plain, churned] = [history, withChurn].map((records) =>
      analyzeHistory(
        records.toSpliced(-1, 0, createUp(records.at(-1).t, 999, { service: "other" })),
        { gates },
      )
    );
    assert.deepEqual(churned.measures.calls, plain.measures.calls);
    const getGateResults = (report) => report.gates.map(({ value, verdict }) => [value, verdict]);
    assert.deepEqual(getGateResults(churned), getGateResults(plain));
    for (const { verdict } of plain.gates) verdicts.add(verdict);
  };
  await fc.assert(fc.property(randomHistory, assertSameResults), { seed: 1, numRuns: 60 });
  assert.equal(verdicts.size, 3);
});

Deno.test("a retired provider is resurrected only by a view that had removed it", () => {
  const { measures } = evaluateRecords([
    [
      createFleet(),
      createSubscribe(-1, 2),
      createDown(100, 1),
      createRemove(200, 1, 1),
      createChurn(300, 1000),
    ],
    [createSubscribe(400, 3), [1, 2, 3].map((sub) => createAdd(500, sub, 1))],
  ]);
  assert.deepEqual([measures.resurrection.never, measures.staleness.never], [1, 3]);
});

Deno.test("a long churn on new addresses leaves few of them in a service", () => {
  const tracker = new ViewTracker();
  for (const record of createFleet()) tracker.addRecord(record);
  for (let id = 2; id < 3000; id++) {
    for (const record of [
      createUp(id, id),
      createAdd(id, 1, id),
      createDown(id, id - 1),
      createRemove(id, 1, id - 1),
    ]) {
      tracker.addRecord(record);
    }
  }
  const [service] = tracker.services;
  assert.ok(service.providers.length < 100 && service.findProvider(2) === undefined);
  assert.equal(tracker.staleEntryCount, 0);
});

Deno.test("an id that two services list is a provider of its own in each", () => {
  const { measures } = evaluateRecords([
    createFleet(),
    createSubscribe(-1, 2, { service: "users" }),
    [createAdd(100, 2, 1), createRemove(200, 2, 1), createChurn(300, 1000)],
    [createAdd(400, 2, 1), createRemove(450, 2, 1), createRemove(500, 1, 1), createAdd(520, 1, 1)],
  ]);
  assert.deepEqual([measures.resurrection.max, measures.dropout.max], [50, 20]);
});

Deno.test("a tracker without a listener counts the same stale entries as one with", async () => {
  const ignore = () => {};
  const assertSameCounts = (history) => {
    const callbacks = { attribution: new StepAttribution({}) };
    const listener = new Proxy(callbacks, { get: (target, key) => target[key] ?? ignore });
    const trackers = [new ViewTracker(), new ViewTracker(listener)];
    const records = history.flatMap((record, index) =>
      index % 40 === 39 ? [...createChurn(record.t, 1000 * index), record] : record
    );
    for (const record of records) {
      const [actual, expected] = trackers.map((tracker) => {
        tracker.addRecord(record);
        return [tracker.staleEntryCount, tracker.correctSince];
      });
      assert.deepEqual(actual, expected);
    }
  };
  await fc.assert(fc.property(randomHistory, assertSameCounts), { seed: 1, numRuns: 20 });
});
