export function computeMedian(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

/** Formats the median and the range of `values`, as in `1.2 s (1.1 s to 1.4 s)`. */
export function formatSpread(values: number[], format: (value: number) => string): string {
  const [low, high] = [format(Math.min(...values)), format(Math.max(...values))];
  return low === high ? low : `${format(computeMedian(values))} (${low} to ${high})`;
}

/** Prints whether a target was met, and returns `met`. */
export function reportTarget(description: string, met: boolean): boolean {
  console.log(`${met ? "met" : "MISSED"}: ${description}`);
  return met;
}
