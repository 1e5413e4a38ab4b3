import { loadScenarios, type ScenarioOverrides } from "../library/load.ts";
import { sanitizeText } from "../report/sanitize.ts";
import { formatSchedule } from "../report/schedule_text.ts";
import type { Plan } from "../scenario/load.ts";
import { rejectConsumedScenario } from "./consumed_scenario.ts";
import { EXIT_CODES } from "./exit_status.ts";

type DryRunOptions = ScenarioOverrides & { out?: string; repeat?: number; allowHost?: string[] };

export async function runDryRunCommand(names: string[], options: DryRunOptions): Promise<number> {
  rejectConsumedScenario(names, options);
  const scheduleTexts: string[] = [];
  const onPlanned = (plan: Plan) => scheduleTexts.push(formatSchedule(plan));
  const scenarios = await loadScenarios(names, options, onPlanned);
  if (options.out !== undefined) (await import("../library/jobs.ts")).planJobs(scenarios, options);
  console.log(sanitizeText(scheduleTexts.join("\n\n")));
  return EXIT_CODES.pass;
}
