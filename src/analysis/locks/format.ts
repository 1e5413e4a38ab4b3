import type { Holder, LostUpdate, Overlap } from "./violations.ts";

function formatHolder({ contender, group }: Holder): string {
  return `contender ${contender} of ${group}`;
}

/** With millisecond precision, since two holds may be 1 ms apart. */
function formatTime(ms: number): string {
  return `${(ms / 1000).toFixed(3)} s`;
}

export function formatOverlap({ lock, holds: [earlier, later] }: Overlap): string {
  const formatInterval = ({ from, to }: typeof earlier) =>
    `from ${formatTime(from)} to ${to === null ? "the end" : formatTime(to)}`;
  return `${formatHolder(earlier)} held ${lock} ${formatInterval(earlier)}, ` +
    `and ${formatHolder(later)} ${formatInterval(later)}`;
}

export function formatLostUpdate({ lock, lost, by }: LostUpdate): string {
  return `${formatHolder(lost)} wrote ${lost.value} to ${lock} at ${formatTime(lost.wroteAt)}; ` +
    `${formatHolder(by)}, which had read at ${formatTime(by.readAt)}, ` +
    `wrote ${by.value} at ${formatTime(by.wroteAt)}`;
}
