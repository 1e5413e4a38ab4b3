import { sum } from "../../common/collections.ts";
import { roundTimestamp, toMicroseconds } from "../../common/time.ts";
import type { LockRecord, RecordOf } from "../../history/records.ts";
import { type Check, isCheckSatisfied } from "../../model/check.ts";
import type { Explanation } from "../explanation.ts";
import type { Reading } from "../metrics/reading.ts";
import { type TimedMetrics, Waits } from "../metrics/waits.ts";
import type { Outcome } from "../tracking/model.ts";
import { isInWindow, isOverlapping, toTimelineWindow, type Window } from "../window.ts";
import { formatLostUpdate, formatOverlap } from "./format.ts";
import { LockHolds, LockUpdates, type LostUpdate, type Overlap } from "./violations.ts";

/** Summed over all locks. Instants are in timeline time. */
export interface LockMetrics {
  holds: number;
  /** The writes that the protected counter accepted. */
  writes: number;
  refused: number;
  overlaps: number;
  lostUpdates: number;
  firstOverlap?: Overlap;
  firstLostUpdate?: LostUpdate;
  wait: TimedMetrics;
}

interface LockState {
  holds: LockHolds;
  updates: LockUpdates;
  /** By turn: when it started to wait. */
  waiting: Map<number, number>;
  changedAt: number;
  fenced: boolean;
  /** Both within the window. An update can be lost or refused only on a lock with both. */
  contended: boolean;
  written: boolean;
}

/** The lock metrics within one window. It keeps only the turns that are in progress. */
export class LockMeasures {
  /** In timeline time, like every time in this class. */
  readonly #window: Window;
  readonly #locks = new Map<string, LockState>();
  readonly #waits = new Waits();
  readonly #counts = { holds: 0, writes: 0, refused: 0 };
  /** Preconditions for a gate to be able to fail. */
  readonly #seen = { hold: false, wait: false };

  constructor(readonly begin: number, window: Window) {
    this.#window = toTimelineWindow(window, begin);
  }

  addRecord(record: LockRecord | RecordOf<"end">): void {
    const t = roundTimestamp(record.t - this.begin);
    if (record.type === "end") return this.#end(t);
    const lock = this.#getLock(record.lock);
    const { turn } = record;
    const isInside = isInWindow(this.#window, t);
    this.#advance(lock, t);
    switch (record.type) {
      case "lock-wait":
        return void lock.waiting.set(turn, t);
      case "lock-withdraw":
        return this.#endWait(lock, turn, t, "cancelled");
      case "lock-take":
        this.#seen.hold = true;
        if (isInside) this.#counts.holds++;
        this.#endWait(lock, turn, t, "closed");
        return lock.holds.acquire(turn, record, t);
      case "lock-read": {
        const hold = lock.holds.open.get(turn);
        lock.fenced = record.fenced;
        return hold && lock.updates.read(turn, hold, t);
      }
      case "lock-write":
        if (record.accepted) lock.updates.write(turn, record.value, t);
        if (!isInside) return;
        lock.written = true;
        return void this.#counts[record.accepted ? "writes" : "refused"]++;
      case "lock-release":
        lock.holds.release(turn, t);
        return lock.updates.release(turn);
    }
  }

  get curves(): Explanation["curves"] {
    const curve = this.#waits.getCurve("lock.wait");
    return curve.length > 0 ? { "lock.wait": curve } : {};
  }

  /** Undefined if no contender requested a lock. */
  get metrics(): LockMetrics | undefined {
    if (this.#locks.size === 0) return undefined;
    const locks = [...this.#locks.values()];
    return {
      ...this.#counts,
      overlaps: sum(locks.map(({ holds }) => holds.overlaps)),
      lostUpdates: sum(locks.map(({ updates }) => updates.losses.count)),
      firstOverlap: locks.flatMap(({ holds }) => holds.first ?? [])
        .sort((a, b) => a.holds[1].from - b.holds[1].from).at(0),
      firstLostUpdate: locks.flatMap(({ updates }) => updates.losses.first ?? [])
        .sort((a, b) => a.by.wroteAt - b.by.wroteAt).at(0),
      wait: this.#waits.getMetrics("lock.wait"),
    };
  }

  readMetric(check: Check): Reading {
    const [first, second] = check.statistic.split(".");
    if (first === "wait") return this.#waits.readMetric(check, second);
    const value = this.metrics?.[first as "holds" | "refused" | "overlaps" | "lostUpdates"] ?? 0;
    return { value, sampled: value > 0 || this.#findMissingPrecondition(first) === undefined };
  }

  /** Returns the reason if the upper bound `check` could not have failed. */
  findVacuousReason(check: Check): string | undefined {
    const { value, sampled } = this.readMetric(check);
    if (sampled && value !== null && !isCheckSatisfied(check, value)) return undefined;
    if (!this.#seen.hold) return "no contender acquired a lock";
    return sampled ? undefined : this.#findMissingPrecondition(check.statistic);
  }

  /** The first overlap or lost update, if `statistic` counts those. */
  formatFirstViolation({ statistic }: Check): string | undefined {
    const { firstOverlap, firstLostUpdate } = this.metrics ?? {};
    if (statistic === "overlaps") return firstOverlap && formatOverlap(firstOverlap);
    if (statistic === "lostUpdates") return firstLostUpdate && formatLostUpdate(firstLostUpdate);
  }

  /** Returns the reason if `statistic` could only have been 0. */
  #findMissingPrecondition(statistic: string): string | undefined {
    const contended = [...this.#locks.values()].filter(({ contended }) => contended);
    const written = contended.filter(({ written }) => written);
    if (statistic.startsWith("wait.")) return "no wait for a lock started";
    if (statistic === "holds") return this.#seen.wait ? undefined : "no contender requested a lock";
    if (contended.length === 0) return "no lock was contended";
    if (statistic === "lostUpdates" && written.length === 0) {
      return "no holder of a contended lock wrote";
    }
    if (statistic === "refused" && !written.some(({ fenced }) => fenced)) {
      return "no holder of a contended lock wrote with fencing";
    }
  }

  #getLock(name: string): LockState {
    return this.#locks.getOrInsertComputed(name, () => ({
      holds: new LockHolds(name, this.#window),
      updates: new LockUpdates(name, this.#window),
      waiting: new Map(),
      changedAt: 0,
      fenced: false,
      contended: false,
      written: false,
    }));
  }

  /** Records the contention between the lock's previous record and `t`. */
  #advance(lock: LockState, t: number): void {
    if (isOverlapping(this.#window, { from: lock.changedAt, to: t })) {
      const [holding, waiting] = [lock.holds.open.size, lock.waiting.size];
      this.#seen.wait ||= waiting > 0;
      lock.contended ||= holding > 0 && holding + waiting > 1;
    }
    lock.changedAt = t;
  }

  #endWait({ waiting }: LockState, turn: number, t: number, outcome: Outcome): void {
    const from = waiting.get(turn);
    waiting.delete(turn);
    if (from === undefined || !isInWindow(this.#window, from)) return;
    this.#waits.add(outcome, toMicroseconds(t - from));
  }

  #end(t: number): void {
    for (const lock of this.#locks.values()) {
      this.#advance(lock, t);
      lock.holds.end(t);
      for (const turn of lock.waiting.keys()) this.#endWait(lock, turn, t, "never");
    }
  }
}
