import { join } from "node:path";
import { range } from "../common/collections.ts";
import { InputError } from "../common/errors.ts";
import { formatRunTitle } from "../common/format.ts";
import {
  assertUnusedDirectory,
  assertUnusedRunDirectory,
  createDatedDirectory,
  toDirectoryName,
} from "../history/run_directory.ts";
import type { Plan } from "../scenario/load.ts";

const MAX_REPEATS = 1000;

export type Job = { plan: Plan; title: string; directory: string };

type JobOptions = { out?: string; repeat?: number };

/** Assigns a directory to each run. Without `out`, it also creates the dated directories. */
export function planJobs(scenarios: Plan[][], { out, repeat = 1 }: JobOptions) {
  if (!Number.isInteger(repeat) || repeat < 1 || repeat > MAX_REPEATS) {
    throw new InputError(`repeat must be an integer from 1 to ${MAX_REPEATS}, not ${repeat}.`);
  }
  const hasSeveralScenarios = scenarios.length > 1;
  const rootDirectory = out ??
    createDatedDirectory(hasSeveralScenarios ? "batch" : scenarios[0][0].name);
  const getScenarioDirectory = (name: string) => {
    if (!hasSeveralScenarios) return rootDirectory;
    return out === undefined ? createDatedDirectory(name) : join(out, toDirectoryName(name));
  };
  const jobs = scenarios.flatMap((plans) => {
    const scenarioDirectory = getScenarioDirectory(plans[0].name);
    return plans.flatMap((plan) => {
      const title = formatRunTitle(plan.name, plan.variant);
      const directory = join(scenarioDirectory, plans.length > 1 && plan.variant || "");
      if (repeat === 1) return { plan, title, directory };
      return range(repeat).map((index): Job => (
        { plan, title: `${title} #${index + 1}`, directory: join(directory, `${index + 1}`) }
      ));
    });
  });
  const [sharedDirectory] = Map.groupBy(jobs, ({ directory }) => directory).entries()
    .find(([, { length }]) => length > 1) ?? [];
  if (sharedDirectory) {
    throw new InputError(`Two runs would share ${sharedDirectory}. Rename one scenario.`);
  }
  assertUnusedDirectory(rootDirectory);
  for (const { directory, plan } of jobs) {
    assertUnusedRunDirectory(directory, plan.scenario.serverDescriptors);
  }
  return { rootDirectory, jobs };
}
