import { deepEqual, equal, match } from "node:assert/strict";
import {
  buildTimelineHistory,
  createLockTurn,
  evaluateRecords,
  explainHistory,
} from "../history_testing.ts";

const createTurns = (...turns) => turns.map((turn, i) => createLockTurn(i + 1, turn));
const evaluateGate = (records, gate) => evaluateRecords(records, { gates: [gate] }).gates[0];

const SEQUENTIAL = createTurns(
  { requestAt: 0, acquireAt: 10, releaseAt: 100 },
  { requestAt: 0, acquireAt: 100, releaseAt: 200, readValue: 1 },
  { requestAt: 0, withdrawAt: 200 },
);
/** The first holder is paused while two others hold the lock, and overwrites their updates. */
const PAUSED_HOLDER = [
  { acquireAt: 100, releaseAt: 5000 },
  { requestAt: 200, acquireAt: 2000, releaseAt: 2100 },
  { requestAt: 200, acquireAt: 2100, releaseAt: 2200, readValue: 1 },
];
const FENCED = PAUSED_HOLDER.map((turn, i) => ({ ...turn, fenced: true, accepted: i > 0 }));

Deno.test("a release and an acquisition at the same instant do not overlap", () => {
  const { measures: { lock }, verdict } = evaluateRecords(SEQUENTIAL, {
    gates: ["lock.overlaps == 0", "lock.lostUpdates == 0", "lock.holds == 2", "lock.wait.max < 1s"],
  });
  equal(verdict, "pass");
  deepEqual([lock.wait.count, lock.wait.cancelled, lock.wait.max], [2, 1, 200]);
});

Deno.test("a failed gate names the first pair, in timeline time", () => {
  const gates = ["lock.overlaps == 0", "lock.lostUpdates == 0"];
  deepEqual(evaluateRecords(createTurns(...PAUSED_HOLDER), { gates }).reasons, [
    "The gate lock.overlaps == 0 failed: 2, first: contender 1 of workers held inventory " +
    "from 0.100 s to 5.000 s, and contender 2 of workers from 2.000 s to 2.100 s.",
    "The gate lock.lostUpdates == 0 failed: 2, first: contender 2 of workers wrote 1 to " +
    "inventory at 2.100 s; contender 1 of workers, which had read at 0.100 s, wrote 1 at 5.000 s.",
  ]);
});

Deno.test("a stale write that is itself overwritten is the only update lost", () => {
  const { lock } = evaluateRecords(
    createTurns(...PAUSED_HOLDER, { acquireAt: 4990, releaseAt: 5040, readValue: 2 }),
  ).measures;
  deepEqual([lock.lostUpdates, lock.firstLostUpdate.lost.contender], [1, 1]);
});

Deno.test("each lock gate can fail", () => {
  for (
    const [records, check, value] of [
      [createTurns(...FENCED), "lock.refused == 0", 1],
      [createTurns(...FENCED), "lock.overlaps == 0", 2],
      [SEQUENTIAL, "lock.holds >= 3", 2],
      [SEQUENTIAL, "lock.holds < 2", 2],
      [SEQUENTIAL, "lock.overlaps > 0", 0],
      [SEQUENTIAL, "lock.wait.count > 2", 2],
      [SEQUENTIAL, "lock.wait.cancelled == 0", 1],
      ...["p50", "p90", "p99", "p999", "max"].map((statistic) => [
        createTurns({ requestAt: 0, withdrawAt: 3000 }, { requestAt: 0, withdrawAt: 3000 }),
        `lock.wait.${statistic} < 1s`,
        3000,
      ]),
      [createTurns({ acquireAt: 0 }, { requestAt: 9999 }), "lock.wait.max < 1s", "never"],
      [[], "lock.holds > 0", 0],
    ]
  ) {
    const gate = evaluateGate(records, check);
    deepEqual([gate.verdict, gate.value], ["fail", value], check);
  }
});

Deno.test("a lock gate that could not have failed makes the run invalid", () => {
  const apart = createTurns(
    { acquireAt: 0, releaseAt: 10 },
    { acquireAt: 20, releaseAt: 30, readValue: 1 },
  );
  const twoLocks = createTurns(
    { acquireAt: 0, releaseAt: 10 },
    { lock: "other", acquireAt: 0, releaseAt: 10 },
  );
  const fencedAlone = createTurns({ lock: "other", acquireAt: 0, releaseAt: 10, fenced: true });
  const unserved = createTurns({ requestAt: 0, withdrawAt: 10 }, { requestAt: 0, withdrawAt: 10 });
  const crashed = createTurns(
    { acquireAt: 0, releaseAt: 10, crashes: true },
    { requestAt: 0, withdrawAt: 10 },
  );
  for (
    const [records, gate, expectedReason] of [
      [[], "lock.overlaps == 0", /no contender acquired/],
      [unserved, "lock.lostUpdates == 0", /no contender acquired/],
      [unserved, "lock.wait.max < 1s", /no contender acquired/],
      [apart, "lock.overlaps == 0", /no lock was contended/],
      [twoLocks, "lock.lostUpdates == 0", /no lock was contended/],
      [crashed, "lock.lostUpdates == 0", /no holder of a contended lock wrote/],
      [SEQUENTIAL, "lock.refused == 0", /with fencing/],
      [[SEQUENTIAL, fencedAlone], "lock.refused == 0", /with fencing/],
      [SEQUENTIAL, { check: "lock.overlaps == 0", from: "1s" }, /contended in its scope/],
      [SEQUENTIAL, { check: "lock.holds == 0", from: "1s" }, /no contender requested/],
      [SEQUENTIAL, { check: "lock.wait.max < 1s", from: "1s" }, /no wait/],
    ]
  ) {
    const { verdict, reasons } = evaluateRecords(records, { gates: [gate] });
    equal(verdict, "invalid", JSON.stringify(gate));
    match(reasons[0], expectedReason);
  }
});

Deno.test("a run without contenders has no lock metrics", () => {
  equal("lock" in evaluateRecords([]).measures, false);
});

Deno.test("the waits for a lock have a curve", () => {
  const curve =
    explainHistory(buildTimelineHistory(createTurns(...PAUSED_HOLDER))).curves["lock.wait"];
  deepEqual(curve.at(-1), { share: 1, ms: 1900 });
});
