import { formatCommandLine } from "../report/command_line.ts";
import { sanitizeLine } from "../report/sanitize.ts";
import { formatTable } from "../report/text_table.ts";
import { listScenarios } from "../scenario/catalog.ts";
import { isMap } from "../validation/problem.ts";
import { SourceFile } from "../validation/source.ts";
import { getTerminalWidth } from "./display.ts";
import { EXIT_CODES } from "./exit_status.ts";

export async function runListCommand(): Promise<number> {
  const rows = await Promise.all(
    listScenarios().map(async ({ name, file }) => {
      const { data } = await SourceFile.read(file).catch(() => ({ data: undefined }));
      const description = isMap(data) ? String(data.description ?? "") : "(cannot be read)";
      return [name, description.trim().split(/(?<=\.)\s/)[0]].map(sanitizeLine);
    }),
  );
  console.log(`Scenarios\n${formatTable(rows, { width: getTerminalWidth() })}`);
  console.log(`\nRun one with: ${formatCommandLine("scenario")} <name>`);
  return EXIT_CODES.pass;
}
