// @ts-types="@types/d3-scale"
import { scaleLinear, scaleLog } from "d3-scale";

export interface Axis {
  /** Includes the unit: `Timeline time (s)`. */
  title: string;
  /** Default: from 0 (on a log scale, the minimum) to a round number above the data. */
  domain?: [number, number];
  /** Values below the domain, such as 0, are drawn at its start. */
  log?: boolean;
  integerTicks?: boolean;
  ticks?: number[];
  format?: (value: number) => string;
}

export interface Scale {
  title: string;
  /** Maps `value` to a position from 0 (the start of the axis) to 1 (its end). */
  getPosition(value: number): number;
  ticks: { at: number; label: string }[];
}

const X_TICK_COUNT = 8;

const plainFormat = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 6 });
const compactFormat = new Intl.NumberFormat("en-US", {
  maximumSignificantDigits: 4,
  notation: "compact",
});

export function createScale(axis: Axis, values: number[], tickCount = X_TICK_COUNT): Scale {
  const scale = (axis.log ? scaleLog() : scaleLinear()).clamp(true)
    .domain(axis.domain ?? computeExtent(values, axis));
  if (!axis.domain) scale.nice(tickCount);
  const roundTicks = scale.ticks(tickCount);
  const decades = roundTicks.filter((tick) => Number.isInteger(Math.log10(tick)));
  const ticks = axis.ticks ??
    (axis.log && decades.length > 1 ? decades : roundTicks)
      .filter((tick) => !axis.integerTicks || Number.isInteger(tick));
  const format = axis.format ?? (Math.max(...ticks) < 100_000 ? plainFormat : compactFormat).format;
  const labelledTicks = ticks.map((tick) => ({ at: scale(tick), label: format(tick) }));
  return { title: axis.title, getPosition: scale, ticks: labelledTicks };
}

function computeExtent(values: number[], { log }: Axis): [number, number] {
  const drawable = values.filter((value) => Number.isFinite(value) && (!log || value > 0));
  const low = drawable.reduce((a, b) => Math.min(a, b), log ? drawable[0] ?? 1 : 0);
  const high = drawable.reduce((a, b) => Math.max(a, b), low);
  return [low, high > low ? high : log ? low * 10 : low + 1];
}

/** Formats `position` as an SVG length, which scales with the page while text keeps its size. */
export function toPercent(position: number): string {
  return `${Number((position * 100).toFixed(2))}%`;
}
