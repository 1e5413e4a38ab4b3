import { isAlive } from "../schedule/planner.ts";
import { createProof, defineFault, formatClientClause } from "./fault.ts";
import { createStepSchema, healDelay, over, who } from "./fields.ts";
import { getOutageBounds, planServers, RUNNING_OR_PAUSED } from "./lifecycle.ts";

export const pause = defineFault({
  schema: createStepSchema("pause", { who, over, for: healDelay }),
  getBounds: getOutageBounds,

  plan(step, execution) {
    const { planner } = execution;
    const { members, servers } = execution.selectTargets(step, RUNNING_OR_PAUSED);
    planner.enqueueForEligible(members, step.over, isAlive, ({ incarnation }) => {
      incarnation.pauseCount++;
      planner.emitClientAction(incarnation, { op: "pause" });
      planner.enqueueHeal(step.for, () => {
        if (--incarnation.pauseCount > 0 || incarnation.ended) return;
        planner.openSubscriptions(incarnation, "resume");
      });
    });
    planServers(planner, step, servers);
  },

  prove: ({ clients }) =>
    createProof(
      formatClientClause(clients.pause, "client", "paused"),
      formatClientClause(clients.resume, "client", "resumed"),
    ),
});
