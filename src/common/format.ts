const THOUSANDS_BOUNDARY = /\B(?=(\d{3})+$)/g;

export function formatCount(count: number): string {
  return String(Math.round(count)).replace(THOUSANDS_BOUNDARY, ",");
}

/** `3 clients`, `1 client`. */
export function formatCountWithNoun(count: number, noun: string, plural = `${noun}s`): string {
  return `${formatCount(count)} ${count === 1 ? noun : plural}`;
}

/** Rounds to three significant digits, or to whole seconds from 100 s. `Infinity` is "never". */
export function formatMs(ms: number): string {
  if (ms === Infinity) return "never";
  if (ms < 999.5) return `${Number(ms.toPrecision(3))} ms`;
  return `${ms < 100_000 ? Number((ms / 1000).toPrecision(3)) : formatCount(ms / 1000)} s`;
}

export function formatBytes(bytes: number): string {
  if (bytes < 10 * 1024) return formatCountWithNoun(bytes, "byte");
  if (bytes < 10 * 1024 ** 2) return `${formatCount(bytes / 1024)} kB`;
  return `${formatCount(bytes / 1024 ** 2)} MB`;
}

export function formatServerName(index: number, kind = "server"): string {
  return `${kind}-${index + 1}`;
}

/** The label of `step` in gates, overrides and reports, such as `step 2 (crash)`. */
export function formatStepLabel(step: { do: string; name?: string }, index: number): string {
  return `step ${index} (${step.name ?? step.do})`;
}

export function formatRunTitle(scenario: string, variant?: string): string {
  return variant === undefined ? scenario : `${scenario} / ${variant}`;
}
