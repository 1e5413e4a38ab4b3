import type { Report } from "../analysis/report.ts";
import type { Result } from "../report/batch.ts";
import { isSingleRun } from "../report/batch_builder.ts";
import { formatBatchSummary, formatRunSummary } from "../report/terminal.ts";
import { getTerminalWidth } from "./display.ts";

export function printRunSummary(report: Report, directory: string): void {
  console.log(`\n${formatRunSummary(report, directory, getTerminalWidth())}\n`);
}

/** Prints the final result. A single run needs none, since its own summary is already printed. */
export function printResult(result: Result, { json }: { json?: boolean }): void {
  if (json) console.log(JSON.stringify(result, null, 2));
  else if (!isSingleRun(result)) console.log(formatBatchSummary(result, getTerminalWidth()));
}
