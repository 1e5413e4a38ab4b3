import type { Report } from "../analysis/report.ts";
import { executeScenarios, type InternalRunOptions, runPlan } from "../library/run.ts";
import type { ExecutePlanOptions } from "../run/execute_plan.ts";
import { describeRemoteLoad } from "../run/existing_cluster.ts";
import type { Plan } from "../scenario/load.ts";
import { rejectConsumedScenario } from "./consumed_scenario.ts";
import { openProgressDisplay, type ProgressDisplay } from "./display.ts";
import { EXIT_CODES, InterruptHandler } from "./exit_status.ts";

type ScenarioOptions = InternalRunOptions & { json?: boolean };

// Report modules are imported lazily, because their libraries would slow every start.

export async function runScenarioCommand(names: string[], options: ScenarioOptions) {
  rejectConsumedScenario(names, options);
  using interruption = new InterruptHandler();
  let display: ProgressDisplay | undefined;
  const result = await executeScenarios(names, {
    ...options,
    signal: interruption.signal,
    first: true,
    onStart: async ({ title, load }) => void (display = await printLoadAndOpenDisplay(title, load)),
    onProgress: (progress) => display?.update(progress),
    async onEnd({ folder: directory, report }) {
      display?.[Symbol.dispose]();
      if (!options.json) (await import("./output.ts")).printRunSummary(report, directory);
    },
  }).finally(() => display?.[Symbol.dispose]());
  (await import("./output.ts")).printResult(result, options);
  return interruption.exitCode ?? EXIT_CODES[result.verdict];
}

function printLoadAndOpenDisplay(title: string, load?: string): Promise<ProgressDisplay> {
  if (load) console.error(load);
  return openProgressDisplay(title);
}

/** Runs and evaluates `plan`, and displays its progress under `title`. */
export async function runPlanWithDisplay(
  plan: Plan,
  title: string,
  options: Omit<ExecutePlanOptions, "onProgress">,
): Promise<Report> {
  using display = await printLoadAndOpenDisplay(title, describeRemoteLoad(plan));
  return (await runPlan(plan, { ...options, onProgress: display.update })).report;
}
