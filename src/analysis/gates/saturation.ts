import { sum } from "../../common/collections.ts";
import { type Check, isUpperBound } from "../../model/check.ts";
import { formatSaturation } from "../health/format.ts";
import type { HostLoad } from "../health/host_load.ts";
import type { ServerHealth } from "../health/server_health.ts";
import type { GateResult } from "../report.ts";
import type { Sample } from "../tracking/sample.ts";
import type { Window } from "../window.ts";
import type { GateEvaluator, RunSummary } from "./evaluator.ts";

/** Saturation shorter than this share of a gate's excess over its bound cannot explain a failure. */
const MIN_SHARE_OF_EXCESS = 0.1;
/** Percentiles are accurate to 0.1%, so a sample this close to the bound can fail a gate. */
const BOUND_TOLERANCE = 0.999;
/** Windows that are closer than this are merged, which bounds their number. */
const MERGE_GAP_MS = 50;

/** Merges a window into the union `windows`. Calls must be in ascending order of `to`. */
function addToUnion(windows: Window[], { from, to }: Window): void {
  const last = windows.at(-1);
  if (!last || last.to + MERGE_GAP_MS < from) return void windows.push({ from, to });
  last.from = Math.min(last.from, from);
  last.to = Math.max(last.to, to);
  while (windows.length > 1 && windows[windows.length - 2].to + MERGE_GAP_MS >= last.from) {
    const [previous] = windows.splice(-2, 1);
    last.from = Math.min(last.from, previous.from);
    last.to = Math.max(last.to, previous.to);
  }
}

export function isDurationUpperBound({ check }: { check: Check }): boolean {
  return isUpperBound(check) && (check.unit === "ms" || check.unit === "seconds") &&
    check.name !== "servers.cpu.seconds";
}

/** Tracks when each duration gate was being violated, and relates that to the host's saturation. */
export class GateSaturation {
  /** Only for the gates whose metric is computed from view samples. */
  readonly #violations: { gate: GateEvaluator; minDurationMs: number; windows: Window[] }[] = [];
  /** No shorter sample violates any gate. */
  #minDurationMs = Infinity;

  constructor(gates: GateEvaluator[], readonly host: HostLoad, readonly health: ServerHealth) {
    for (const gate of gates.filter(isDurationUpperBound)) {
      if (["servers", "lock", "convergence"].includes(gate.check.measure)) continue;
      const minDurationMs = getMinViolationMs(gate);
      this.#violations.push({ gate, minDurationMs, windows: [] });
      this.#minDurationMs = Math.min(this.#minDurationMs, minDurationMs);
    }
  }

  addSample(sample: Sample): void {
    const durationMs = sample.to - sample.from;
    const hasEnded = sample.outcome !== "never";
    if (hasEnded && durationMs < this.#minDurationMs) return;
    for (const { gate, minDurationMs, windows } of this.#violations) {
      if (hasEnded && durationMs < minDurationMs) continue;
      if (isInScope(gate, sample)) addToUnion(windows, sample);
    }
  }

  /** Adds `hostSaturation` and a note to `result`, if `gate` failed on a saturated host. */
  annotateResult(gate: GateEvaluator, result: GateResult, run: RunSummary): GateResult {
    if (result.verdict !== "fail" || !isDurationUpperBound(gate)) return result;
    const { unit, bound } = gate.check;
    const value = typeof result.value === "number" ? result.value : Infinity;
    const windows = this.#getViolationWindows(gate, value, run);
    const hostSaturation = this.host.getSaturation(windows);
    const excessMs = Math.min(
      (value - bound) * (unit === "seconds" ? 1000 : 1),
      sum(windows.map(({ from, to }) => to - from)),
    );
    const minSaturatedMs = MIN_SHARE_OF_EXCESS * excessMs;
    if (!hostSaturation || hostSaturation.saturatedSeconds * 1000 < minSaturatedMs) return result;
    // Saturation delays a change. It does not explain one that never arrived.
    if (result.value === "never") return { ...result, hostSaturation };
    const note = [result.note, `while the host was ${formatSaturation(hostSaturation)}`];
    return { ...result, hostSaturation, note: note.filter(Boolean).join(", ") };
  }

  #getViolationWindows(gate: GateEvaluator, value: number, run: RunSummary): Window[] {
    const { check: { measure }, filter } = gate;
    const clipToScope = ({ from, to }: Window) => (
      { from: Math.max(from, filter.from), to: Math.min(to, filter.to, run.end.t) }
    );
    if (measure === "servers") {
      const outages: Window[] = [];
      for (const outage of this.health.outages) addToUnion(outages, outage);
      return outages.map(clipToScope).filter(({ from, to }) => from < to);
    }
    if (measure === "lock") return [clipToScope(filter)];
    if (measure !== "convergence") {
      return this.#violations.find((other) => other.gate === gate)?.windows ?? [];
    }
    const from = run.lastActionAt ?? filter.from;
    return [clipToScope({ from, to: from + value })];
  }
}

/** The shortest sample that can violate the gate. Any sample adds to a total such as `ghost.seconds`. */
function getMinViolationMs({ check }: GateEvaluator): number {
  return check.unit === "ms" ? check.bound * BOUND_TOLERANCE : 0;
}

function isInScope({ check: { measure }, filter }: GateEvaluator, sample: Sample): boolean {
  const isStaleness = sample.kind !== undefined &&
    (measure === "staleness" || measure === sample.kind);
  return (isStaleness || measure === sample.wait) && filter.hasObserver(sample.subscription) &&
    filter.covers(sample, isStaleness ? "overlap" : "opening");
}
