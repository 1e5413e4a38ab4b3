import { SearchCheckpoint } from "../capacity/checkpoint.ts";
import { createCapacityReport } from "../capacity/report.ts";
import { runSearch } from "../capacity/search_loop.ts";
import { loadSearchPlan, type SearchOptions } from "../capacity/search_plan.ts";
import { type ExecutionOptions, requireRunnable } from "../run/execute_plan.ts";
import { assertClusterAccess } from "../run/existing_cluster.ts";
import { getTerminalWidth } from "./display.ts";
import { EXIT_CODES, InterruptHandler } from "./exit_status.ts";
import { runPlanWithDisplay } from "./scenario_command.ts";

type CapacityOptions = ExecutionOptions & SearchOptions & { out?: string; json?: boolean };

export async function runCapacityCommand(name: string, options: CapacityOptions): Promise<number> {
  const searchPlan = await loadSearchPlan(name, options);
  for (const { easiest, hardest } of searchPlan.variants) {
    assertClusterAccess(hardest, options);
    requireRunnable(easiest, options);
  }

  using interruption = new InterruptHandler();
  using checkpoint = new SearchCheckpoint(searchPlan, options.out);
  const { directory, trials } = checkpoint;
  const { signal } = interruption;
  await runSearch(checkpoint, {
    ...options,
    signal,
    runPlan: (plan, title, runDirectory) =>
      runPlanWithDisplay(plan, title, { ...options, signal, runDirectory }),
    log: console.error,
  });

  // Imported late: its libraries would count as the generator's memory in every run.
  const { formatCapacitySummary, writeCapacityReports } = await import("../capacity/output.tsx");
  const report = createCapacityReport(searchPlan, trials);
  await writeCapacityReports(directory, report);
  if (options.json) console.log(JSON.stringify(report, null, 2));
  else console.log(`\n${formatCapacitySummary(report, directory, getTerminalWidth())}`);
  if (interruption.exitCode) console.error("Run the same command again to resume the search.");
  return interruption.exitCode ?? EXIT_CODES[report.verdict];
}
