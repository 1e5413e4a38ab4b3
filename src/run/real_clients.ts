import { resolve } from "node:path";
import { requirePart, RunError } from "../common/errors.ts";
import { formatMs } from "../common/format.ts";
import type { AdapterContext } from "../driver/registry_driver.ts";
import type { AdapterHandshake } from "../fleet/messages.ts";
import { allocateProcesses, type ProcessPlan } from "../model/process_plan.ts";
import type { Program } from "../process/supervised_process.ts";
import type { Plan } from "../scenario/load.ts";
import { applyHorizon, findTimingProblems, type Scenario } from "../scenario/scenario.ts";
import { formatProblem } from "../validation/problem.ts";

/** Fetches and builds the adapters, and returns how to start each process of real clients. */
export async function planProcesses(
  { scenario: { groups, driver, registry }, schedule }: Plan,
  logDirectory: string,
  context: AdapterContext,
): Promise<ProcessPlan[]> {
  const prepared = new Map<string, Promise<Program>>();
  const plans = allocateProcesses(groups, schedule).map(async (allocation) => {
    const realClients = requirePart(driver, "realClients");
    const { real, client: settings } = groups[allocation.group];
    const { adapter, command = [], directory } = real ?? {};
    const prepare = (name: string) => realClients.adapters[name].prepare(context);
    return {
      ...allocation,
      title: adapter ?? command.join(" "),
      program: adapter
        ? await prepared.getOrInsertComputed(adapter, prepare)
        : { command, directory },
      logFile: resolve(logDirectory, `client-${allocation.name}.log`),
      registry: driver.type,
      settings,
      sessionMs: realClients.getSessionMs?.(registry, settings),
    };
  });
  return await Promise.all(plans);
}

/** Returns `scenario` with the horizons that `handshakes` declare, and a note on each group. */
export function applyHandshakes(scenario: Scenario, handshakes: AdapterHandshake[]): Scenario {
  const { driver, registry, groups } = scenario;
  const horizons = handshakes.map(({ horizonMs }) =>
    requirePart(driver, "realClients").getHorizonMs(registry, horizonMs)
  );
  const notes = handshakes.toSorted((a, b) => a.group - b.group).map((handshake) => {
    const { group, name, horizonMs, tellsSessionLoss } = handshake;
    return `The group ${groups[group].name} runs ${name}, which declares a horizon of ` +
      `${formatMs(horizonMs)}${tellsSessionLoss ? "" : " and does not report lost sessions"}.`;
  });
  return {
    ...applyHorizon(scenario, Math.ceil(Math.max(scenario.horizonMs, ...horizons))),
    notes: [...new Set([...scenario.notes, ...notes])],
  };
}

/** Checks an explicit `settle` against the horizon, which is final only after the handshakes. */
export function validateSettleTimeout(scenario: Scenario): void {
  const [problem] = findTimingProblems(scenario);
  if (!problem) return;
  const context = "With the timers of the real clients or the existing cluster";
  throw new RunError("settle-too-short", `${context}, ${formatProblem(problem)}`);
}
