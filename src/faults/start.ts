import { isAlive } from "../schedule/planner.ts";
import { defineFault } from "./fault.ts";
import { createStepSchema, healDelay, over, who } from "./fields.ts";
import { planServers, proveLifecycle } from "./lifecycle.ts";

export const start = defineFault({
  schema: createStepSchema("start", { who, over, for: healDelay }),

  // The heal stops the members.
  getBounds: (step) => ({
    minTaskCount: 0,
    maxDurationMs: Infinity,
    removesMembers: step.for !== undefined,
  }),

  plan(step, execution) {
    const { planner } = execution;
    const { members, servers } = execution.selectTargets(step, {
      clients: (member) => !isAlive(member),
      stateLabel: "waiting to start",
      servers: ["down"],
    });
    planner.enqueueSpread(members, step.over, (member) => {
      if (isAlive(member)) return planner.recordSkip();
      const incarnation = member.startedIncarnation = planner.startMember(member);
      planner.enqueueHeal(step.for, () => {
        if (member.startedIncarnation !== incarnation || !member.incarnation) return;
        // A restart in between must not let the member outlast this step.
        member.incarnation.retired = true;
        planner.endIncarnation(member.incarnation, "stop");
      });
    });
    planServers(planner, step, servers);
  },

  prove: proveLifecycle,
});
