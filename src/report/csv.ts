import { stringify } from "csv-stringify/sync";
import type { Series } from "../analysis/explanation.ts";
import { sanitizeLine } from "./sanitize.ts";

type CsvCell = string | number | null | undefined;
type Column = [name: string, cells: CsvCell[]];

/** Prefixes `'` to text that a spreadsheet would evaluate as a formula, but not to numbers. */
export function formatCsv(rows: CsvCell[][]): string {
  return stringify(rows, {
    escape_formulas: true,
    cast: {
      string: sanitizeLine,
      // The library validates a cell's own options each time, so only negative numbers have any.
      number: (value) => value < 0 ? { value: String(value), escape_formulas: false } : `${value}`,
    },
  });
}

/** One row per time bucket. A cell is empty if nothing was sampled. */
export function formatSeriesCsv(series: Series): string {
  const columns: Column[] = [
    ["atMs", series.at],
    ["providersUp", series.providersUp],
    ["providersListed", series.providersListed],
    ...Object.entries(series.wrong),
    ["oldestMs", series.oldestMs],
    ["calls", series.calls],
    ["failedCalls", series.failedCalls],
    ["lagMs", series.lagMs],
    ...Object.entries({ ...series.servers, host: series.host }).flatMap(([source, metrics]) =>
      Object.entries(metrics).map(([key, cells]): Column => [`${source}.${key}`, cells])
    ),
  ];
  return formatCsv([
    columns.map(([name]) => name),
    ...series.at.map((_, bucket) => columns.map(([, cells]) => cells[bucket])),
  ]);
}
