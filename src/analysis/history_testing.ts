import { addMs } from "../common/time.ts";
import { rulesSchema } from "../model/rules.ts";
import { Analysis } from "./analysis.ts";

export const createUp = (t, id, overrides = {}) => (
  { t, type: "up", id, service: "orders", group: "base", ...overrides }
);
export const createDown = (t, id, overrides = {}) => ({ t, type: "down", id, ...overrides });
export const createUpdate = (t, id, revision, overrides = {}) => (
  { t, type: "update", id, revision, ...overrides }
);
/** Consumer ids start at 100, to be distinct from provider ids. */
export const createSubscribe = (t, sub, overrides = {}) => (
  { t, type: "subscribe", sub, consumer: 100 + sub, service: "orders", group: "web", ...overrides }
);
export const createUnsubscribe = (t, sub) => ({ t, type: "unsubscribe", sub });
export const createAdd = (t, sub, id, revision = 0) => (
  { t, type: "view", sub, "add": [id], ...revision > 0 && { revisions: { [id]: revision } } }
);
export const createRemove = (t, sub, id) => ({ t, type: "view", sub, "remove": [id] });
export const createRecord = (t, type, overrides = {}) => ({ t, type, ...overrides });

/** A warm-up after which subscriptions 1 to `subs` list the live providers 1 to `providers`. */
export function createFleet(providers = 1, subs = 1) {
  const listIds = (count) => Array.from({ length: count }, (_, i) => i + 1);
  const view = listIds(providers);
  return [
    ...view.map((id) => createUp(-1, id)),
    ...listIds(subs).map((sub) => createSubscribe(-1, sub, { view })),
  ];
}

/** Not 0, so that confusing timeline time with history time fails a test. */
const BEGIN = 5000;

/** Builds a history from `records` in timeline time, in any order. Warm-up is before 0. */
export function buildTimelineHistory(
  records,
  { end = 10_000, settled, header, begin = BEGIN } = {},
) {
  const timeline = [
    createRecord(0, "begin"),
    ...records.flat(Infinity),
    createRecord(end, "end", { settled }),
  ];
  return [
    createRecord(0, "run", { format: 1, scenario: "test", seed: 1, ...header }),
    ...timeline.sort((a, b) => a.t - b.t).map((record) => ({
      ...record,
      t: addMs(begin, record.t),
      ...record.servesUntil && { servesUntil: addMs(begin, record.servesUntil) },
    })),
  ];
}

function createAnalysis([header, ...records], rules) {
  const analysis = new Analysis(header, rulesSchema.parse(rules));
  for (const record of records) analysis.addRecord(record);
  return analysis;
}

export function analyzeHistory(history, rules = {}) {
  return createAnalysis(history, rules).finish();
}

export function explainHistory(history, rules = {}) {
  const analysis = createAnalysis(history, rules);
  return { report: analysis.finish(), ...analysis.getExplanation() };
}

export function evaluateRecords(records, { end, settled, header, ...rules } = {}) {
  return analyzeHistory(buildTimelineHistory(records, { end, settled, header }), rules);
}

/**
 * The records of one turn. It waits from `requestAt`, and then withdraws at `withdrawAt`, or holds
 * the lock from `acquireAt` and writes or crashes at `releaseAt`. An omitted time has no record.
 */
export function createLockTurn(turn, { requestAt, withdrawAt, acquireAt, releaseAt, ...options }) {
  const { lock = "inventory", crashes, fenced = false, accepted = true, readValue = 0 } = options;
  const holder = { contender: turn, group: "workers" };
  return [
    [requestAt ?? acquireAt, "wait", holder],
    [withdrawAt, "withdraw"],
    [acquireAt, "take", { ...holder, token: turn }],
    [acquireAt, "read", { value: readValue, fenced }],
    [crashes ? undefined : releaseAt, "write", { value: readValue + 1, accepted }],
    [releaseAt, "release"],
  ].flatMap(([t, type, keys]) =>
    t === undefined ? [] : { t, type: `lock-${type}`, lock, turn, ...keys }
  );
}
