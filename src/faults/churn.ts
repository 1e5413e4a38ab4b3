import { z } from "zod";
import { hashIntegers } from "../common/random.ts";
import { isRunning, type PlannedMember } from "../schedule/planner.ts";
import { duration, positiveDuration, rate } from "../validation/quantities.ts";
import { defineFault } from "./fault.ts";
import { createStepSchema, drain, how, who } from "./fields.ts";
import { proveLifecycle, RUNNING_CLIENTS, validateDrain } from "./lifecycle.ts";
import { replaceMember } from "./restart.ts";

const MAX_DRAWS = 32;

export const churn = defineFault({
  schema: createStepSchema("churn", {
    who,
    rate: rate.describe("Members replaced per unit of time."),
    for: positiveDuration.describe("The duration of the churn."),
    how,
    drain,
    downtime: duration.prefault("0s").describe("The time from the end of the drain to the start."),
    address: z.enum(["same", "new"]).default("new"),
  }),

  getBounds: (step) => ({
    minTaskCount: 2 * Math.floor(step.rate * step.for / 1000),
    maxDurationMs: step.for + step.drain + step.downtime,
    removesMembers: true,
  }),

  plan(step, execution) {
    const { planner } = execution;
    const { members, groups } = execution.selectTargets(step, RUNNING_CLIENTS);
    validateDrain(step, groups, execution);
    // The order of `who` is not part of the step's id, so it must not affect the draws.
    const pool = groups.toSorted((a, b) => a - b).flatMap((i) =>
      planner.membersByGroup.get(i) ?? []
    );
    const drawMember = createSampler(pool, members);
    const replacementCount = Math.max(1, Math.round(step.rate * step.for / 1000));
    // Each replacement is a stop or crash, and a start.
    planner.budget.requireAvailable(execution.index, "actions", 2 * replacementCount);
    for (let index = 0; index < replacementCount; index++) {
      planner.enqueueAfter(index * 1000 / step.rate, () => {
        const member = drawMember(hashIntegers(execution.seed, index));
        if (member) return replaceMember(planner, member, step);
        execution.reject("rate", "leaves no running member to replace. Lower it, or add members.");
      });
    }
  },

  prove: proveLifecycle,
});

/**
 * Returns a function that draws a running member of `targets`. It samples `pool`, which no step
 * changes, so a member that another step stops alters only the draws that would have hit it.
 * After `MAX_DRAWS` misses it scans `targets` instead.
 */
function createSampler(pool: PlannedMember[], targets: PlannedMember[]) {
  const targetSet = new Set(targets);
  return (seed: number): PlannedMember | undefined => {
    for (let draw = 0; draw < MAX_DRAWS; draw++) {
      const member = pool[hashIntegers(seed, draw) % pool.length];
      if (targetSet.has(member) && isRunning(member)) return member;
    }
    for (let offset = 0; offset < targets.length; offset++) {
      const member = targets[(seed + offset) % targets.length];
      if (isRunning(member)) return member;
    }
  };
}
