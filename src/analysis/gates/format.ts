import { toArray } from "../../common/collections.ts";
import { formatCount, formatCountWithNoun, formatMs } from "../../common/format.ts";
import { parseCheck } from "../../model/check.ts";
import { FILTER_KEYS, type Gate } from "../../model/rules.ts";
import { DURATION } from "../../validation/quantities.ts";
import type { GateResult } from "../report.ts";
import type { Window } from "../window.ts";

export const NO_SAMPLES_NOTE = "no samples";

/** `removal.max < 8s (consumers: web, from: 18s)`. */
export function formatGateLabel(gate: Gate): string {
  const filters = [...FILTER_KEYS, "per" as const].flatMap((key) => {
    const value = gate[key];
    if (value === undefined) return [];
    const isTime = key === "from" || key === "to";
    const text = isTime ? DURATION.format(Number(value)) : toArray<unknown>(value).join(" + ");
    return `${key}: ${text}`;
  });
  return filters.length > 0 ? `${gate.check} (${filters.join(", ")})` : gate.check;
}

export function formatShare(share: number): string {
  return `${Number((share * 100).toPrecision(3))}%`;
}

/** Follows an error rate: `of the calls from 0 s to 12 s`. */
export function formatCallWindow({ from, to }: Window): string {
  return `of the calls from ${from === 0 ? "0 s" : formatMs(from)} to ${formatMs(to)}`;
}

/** A gate's value and remarks: `1.2 s, worst: consumer 17`. */
export function formatGateResult(gate: GateResult): string {
  const { check, value, worst, note, sampleCount = 0, censoredCount, window } = gate;
  const { name, unit } = parseCheck(check);
  const format = {
    ms: formatMs,
    seconds: (seconds: number) => formatMs(seconds * 1000),
    count: formatCount,
    share: formatShare,
  }[unit];
  // If views did not converge, this gate can fail at 0, and only the note says why.
  const isValueHidden = name === "staleness.never" && gate.verdict === "fail" && value === 0 &&
    note;
  const formattedValue = !isValueHidden && (typeof value === "number" ? format(value) : value);
  const valueText = formattedValue && window
    ? `${formattedValue} ${formatCallWindow(window)}`
    : formattedValue;
  const remark = censoredCount
    ? `${formatCount(censoredCount)} of ${formatCountWithNoun(sampleCount, "sample")} censored`
    : (note === NO_SAMPLES_NOTE || name === "staleness.never") && note;
  return [
    valueText && remark ? `${valueText} (${remark})` : valueText || remark,
    worst && `worst: ${worst}`,
    note !== remark && note,
    gate.edited && "edited after the run",
    gate.restored && "restored from the history, since scenario.yaml lacks it",
  ].filter(Boolean).join(", ");
}
