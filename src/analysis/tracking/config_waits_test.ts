import assert from "node:assert/strict";
import { buildTimelineHistory, createRecord, evaluateRecords } from "../history_testing.ts";
import { ViewTracker } from "./tracker.ts";

const key = "timeout";
const createWatch = (t, consumer, overrides = {}) =>
  createRecord(t, "watch", { consumer, group: "web", key, revision: 0, ...overrides });
const createPublish = (t, revision, overrides = {}) =>
  createRecord(t, "publish", { key, revision, ...overrides });
const createConfig = (t, consumer, revision, overrides = {}) =>
  createRecord(t, "config", { consumer, key, revision, ...overrides });

function getConfigMetrics(...records) {
  const { count, cancelled, never, max } = evaluateRecords(records).measures.config;
  return { count, cancelled, never, max };
}

Deno.test("each watcher of a key gives one sample of a published value", () => {
  const watchers = [createWatch(-1, 1), createWatch(-1, 2), createWatch(-1, 3, { key: "other" })];
  assert.deepEqual(
    getConfigMetrics(
      watchers,
      createPublish(1000, 1),
      createConfig(1020, 1, 1),
      createConfig(1300, 2, 1),
    ),
    { count: 2, cancelled: 0, never: 0, max: 300 },
  );
});

Deno.test("a wait censored by a new value or an unwatch still counts in the percentiles", () => {
  const superseded = [
    createWatch(-1, 1),
    createPublish(0, 1),
    createPublish(900, 2),
    createConfig(950, 1, 1),
    createConfig(1000, 1, 2),
  ];
  assert.deepEqual(getConfigMetrics(superseded), { count: 1, cancelled: 1, never: 0, max: 950 });
  const unwatched = [
    createWatch(-1, 1),
    createPublish(0, 1),
    createRecord(400, "unwatch", { consumer: 1, key }),
  ];
  assert.deepEqual(getConfigMetrics(unwatched), { count: 0, cancelled: 1, never: 0, max: 400 });
});

Deno.test("a watcher waits from its own start, and again if its revision regresses", () => {
  const late = [
    createPublish(0, 1),
    createWatch(2000, 1),
    createConfig(2050, 1, 1),
    createWatch(2000, 2, { revision: 1 }),
  ];
  assert.deepEqual(getConfigMetrics(late), { count: 1, cancelled: 0, never: 0, max: 50 });
  assert.deepEqual(getConfigMetrics(late, createConfig(3000, 2, 0)), {
    count: 2,
    cancelled: 0,
    never: 1,
    max: 7000,
  });
});

Deno.test("a wait that opened in warm-up is no sample", () => {
  const early = [
    createWatch(-9, 1),
    createWatch(-9, 2),
    createPublish(-8, 1),
    createConfig(-7, 1, 1),
    createConfig(50, 2, 1),
  ];
  assert.deepEqual(getConfigMetrics(early), { count: 0, cancelled: 0, never: 0, max: null });
});

Deno.test("a value that has not arrived keeps a run from settling", () => {
  const tracker = new ViewTracker();
  const history = buildTimelineHistory([
    createWatch(-1, 1),
    createPublish(0, 1),
    createConfig(70, 1, 1),
  ]);
  const states = history.map((record) => (tracker.addRecord(record), tracker.correctSince));
  assert.deepEqual(states.slice(-3), [undefined, 5070, 5070]);
});

Deno.test("config gates can fail, can be filtered, and need a published value", () => {
  const watchers = [createWatch(-1, 1), createWatch(-1, 2, { group: "batch" })];
  const getVerdict = (gate, ...records) =>
    evaluateRecords([watchers, records], { gates: [gate] }).gates[0].verdict;
  const missedByOne = [createPublish(0, 1), createConfig(10, 1, 1)];
  assert.equal(getVerdict("config.max < 1h", missedByOne), "fail");
  assert.equal(getVerdict({ check: "config.max < 1s", consumers: "web" }, missedByOne), "pass");
  assert.equal(getVerdict("config.max < 1s"), "invalid");
});
