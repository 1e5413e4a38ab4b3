import { range } from "../common/collections.ts";
import { RunError } from "../common/errors.ts";
import { formatRunTitle } from "../common/format.ts";
import { loadScenarios } from "../library/load.ts";
import type { RunOptions } from "../library/run.ts";
import { sanitizeText } from "../report/sanitize.ts";
import { requireRunnable } from "../run/execute_plan.ts";
import { runShardAgent } from "../shards/shard_agent.ts";
import type { Sharding } from "../shards/sharding.ts";
import { EXIT_CODES, InterruptHandler } from "./exit_status.ts";

type Options = RunOptions & { sharding: Sharding };

/** Runs `scenario` on a shard other than the first. It writes no files, and has no verdict. */
export async function runShardAgentCommand(names: string[], options: Options) {
  const { sharding, repeat = 1 } = options;
  const plans = (await loadScenarios(names, options)).flat();
  for (const plan of plans) requireRunnable(plan, options);
  using interruption = new InterruptHandler();
  try {
    for (const plan of plans.flatMap((plan) => range(repeat).map(() => plan))) {
      const title = sanitizeText(formatRunTitle(plan.name, plan.variant));
      console.error(`${title}: shard ${sharding.index} of ${sharding.count} joins shard 1`);
      await runShardAgent(plan, sharding, interruption.signal);
    }
  } catch (error) {
    if (!interruption.exitCode || !(error instanceof RunError)) throw error;
    return interruption.exitCode;
  }
  console.error(`Shard ${sharding.index} has finished. Shard 1 reports the verdict.`);
  return EXIT_CODES.pass;
}
