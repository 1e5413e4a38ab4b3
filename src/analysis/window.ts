import { roundTimestamp } from "../common/time.ts";

/** A time interval in milliseconds. `to` is exclusive. */
export interface Window {
  from: number;
  to: number;
}

export function isInWindow(window: Window, t: number): boolean {
  return t >= window.from && t < window.to;
}

/** Whether `interval`, which may be an instant, intersects `window`. */
export function isOverlapping(window: Window, { from, to }: Window): boolean {
  return from < window.to && (from >= window.from || to > window.from);
}

export function getOverlapMs(a: Window, b: Window): number {
  return Math.max(0, Math.min(a.to, b.to) - Math.max(a.from, b.from));
}

/** Converts history time to timeline time, whose 0 is `begin`. */
export function toTimelineWindow({ from, to }: Window, begin: number): Window {
  return { from: roundTimestamp(from - begin), to: roundTimestamp(to - begin) };
}
