import { deepEqual, equal, ok } from "node:assert/strict";
import * as fc from "fast-check";
import { sum } from "../../common/collections.ts";
import { evaluateRecords } from "../history_testing.ts";

const END = 1000;
const LOCKS = ["a", "b"];

/** Actions of five contenders on each of two locks without mutual exclusion. Many are simultaneous. */
const actions = fc.array(
  fc.record({
    lock: fc.constantFrom(...LOCKS),
    contender: fc.nat(4),
    after: fc.nat(3),
    outcome: fc.constantFrom("accepted", "accepted", "accepted", "accepted", "refused", "crash"),
  }),
  { maxLength: 150, size: "max" },
);

/** Applies `actions` to counters that record each update's turn, and returns every turn. */
function simulateLocks(actions) {
  const counters = Object.fromEntries(LOCKS.map((lock) => [lock, []]));
  const [records, turns, current] = [[], [], new Map()];
  let t = 0;
  for (const [order, { lock, contender, after, outcome }] of actions.entries()) {
    t += after;
    const key = lock + contender;
    const turn = current.get(key) ?? { lock, contender, number: turns.length, requestedAt: t };
    const write = (type, fields) =>
      records.push({ t, type: `lock-${type}`, lock, turn: turn.number, ...fields });
    if (!current.delete(key)) {
      turns.push(turn);
      current.set(key, turn);
      write("wait", { contender, group: "g" });
    } else if (turn.acquired) {
      turn.ended = { t, order };
      turn.outcome = outcome;
      if (outcome === "accepted") counters[lock] = [...turn.read, turn];
      const value = turn.read.length + 1;
      if (outcome !== "crash") write("write", { value, accepted: outcome === "accepted" });
      write("release");
    } else if (outcome === "crash") {
      turn.quit = t;
      write("withdraw");
    } else {
      current.set(key, Object.assign(turn, { acquired: { t, order }, read: counters[lock] }));
      write("take", { contender, group: "g", token: order });
      write("read", { value: turn.read.length, fenced: true });
    }
  }
  return { records, turns, counters };
}

function computeExpected({ turns, counters }, from, to) {
  const isWithin = (t) => t >= from && t < to;
  const holds = turns.filter(({ acquired }) => acquired);
  const getEnd = ({ ended }) => ended ?? { t: END, order: Infinity };
  const overlaps = holds.flatMap((a) =>
    holds.filter((b) => {
      const shared = a.lock === b.lock && a.acquired.order < b.acquired.order &&
        b.acquired.order < getEnd(a).order;
      const until = Math.min(getEnd(a).t, getEnd(b).t);
      return shared && (isWithin(b.acquired.t) || b.acquired.t < from && until > from);
    })
  );
  const lost = holds.filter((turn) =>
    turn.outcome === "accepted" && !counters[turn.lock].includes(turn)
  )
    .map((turn) => ({
      turn,
      by: counters[turn.lock].find(({ ended }) => ended.order > turn.ended.order),
    })).filter(({ turn, by }) => turn.ended.t < to && by.ended.t >= from);
  const waits = turns.filter(({ requestedAt }) => isWithin(requestedAt));
  return {
    overlaps,
    lost,
    metrics: {
      "holds": holds.filter(({ acquired }) => isWithin(acquired.t)).length,
      "refused": holds.filter(({ outcome, ended }) => outcome === "refused" && isWithin(ended.t))
        .length,
      "overlaps": overlaps.length,
      "lostUpdates": lost.length,
      "wait.count": waits.length,
      "wait.cancelled": waits.filter(({ quit }) => quit !== undefined).length,
    },
  };
}

Deno.test("lock metrics agree with a brute-force checker on random histories", () => {
  let runsWithLosses = 0;
  const property = fc.property(actions, fc.nat(100), fc.nat(100), (actions, from, length) => {
    const simulation = simulateLocks(actions);
    const to = from + length + 1;
    const [unfiltered, filtered] = [
      computeExpected(simulation, 0, Infinity),
      computeExpected(simulation, from, to),
    ];
    const names = Object.keys(unfiltered.metrics);
    const gates = [{}, { from: `${from}ms`, to: `${to}ms` }].flatMap((window) =>
      names.map((name) => ({ check: `lock.${name} == 0`, ...window }))
    );
    const report = evaluateRecords(simulation.records, { end: END, gates });
    const results = report.gates.slice(0, gates.length);
    deepEqual(
      results.map(({ value }) => value),
      [unfiltered, filtered].flatMap(({ metrics }) => Object.values(metrics)),
    );
    for (const { value, verdict } of results) equal(verdict === "fail", value > 0);

    const { lock } = report.measures;
    if (!lock) return equal(actions.length, 0);
    const netChange = sum(Object.values(simulation.counters).map(({ length }) => length));
    equal(lock.lostUpdates, lock.writes - netChange);
    equal(
      lock.firstOverlap?.holds[1].from ?? Infinity,
      Math.min(...unfiltered.overlaps.map(({ acquired }) => acquired.t)),
    );
    const first = lock.firstLostUpdate;
    equal(first?.by.wroteAt ?? Infinity, Math.min(...unfiltered.lost.map(({ by }) => by.ended.t)));
    if (!first) return;
    runsWithLosses++;
    const isSameTurn = (turn, { contender, wroteAt }) =>
      turn.lock === first.lock && turn.contender === contender && turn.ended.t === wroteAt;
    ok(
      unfiltered.lost.some(({ turn, by }) =>
        isSameTurn(turn, first.lost) && isSameTurn(by, first.by)
      ),
    );
  });
  fc.assert(property, { seed: 6, numRuns: 150 });
  ok(runsWithLosses > 50);
});
