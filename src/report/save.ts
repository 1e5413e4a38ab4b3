import {
  BATCH_FILE,
  JUNIT_FILE,
  PAGE_FILE,
  REPORT_FILE,
  SERIES_FILE,
  SUMMARY_FILE,
} from "../history/run_directory.ts";
import type { Batch, Result } from "./batch.ts";
import { createResult } from "./batch_builder.ts";
import { formatRerunCommand } from "./command_line.ts";
import { formatSeriesCsv } from "./csv.ts";
import { renderBatchPage } from "./html/batch_page.tsx";
import { renderRunPage } from "./html/run_page.tsx";
import { formatBatchJunit, formatRunJunit } from "./junit.ts";
import { formatBatchMarkdown, formatRunMarkdown } from "./markdown_summary.ts";
import type { RunEvaluation } from "./read_run.ts";
import { formatJson, writeReports } from "./report_files.ts";

// The files that CI reads come first, in case the disk fills. Both functions return what they saved.

export function saveRun(directory: string, { report, explanation }: RunEvaluation): RunEvaluation {
  const command = formatRerunCommand(directory, report);
  const saved = writeReports(directory, report, (report) => ({
    [JUNIT_FILE]: formatRunJunit(report),
    [SUMMARY_FILE]: formatRunMarkdown(report, command),
    [REPORT_FILE]: formatJson(report),
    [SERIES_FILE]: formatSeriesCsv(explanation.series),
    [PAGE_FILE]: renderRunPage(report, explanation, command),
  }));
  return { report: saved, explanation };
}

export function saveBatch(directory: string, batch: Batch): Result {
  const saved = writeReports(directory, batch, (batch) => ({
    [JUNIT_FILE]: formatBatchJunit(batch),
    [SUMMARY_FILE]: formatBatchMarkdown(batch),
    [BATCH_FILE]: formatJson(createResult(batch, directory)),
    [PAGE_FILE]: renderBatchPage(batch),
  }));
  return createResult(saved, directory);
}
