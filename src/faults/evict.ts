import { isRunning } from "../schedule/planner.ts";
import { defineFault, formatClientClause, getSpreadBounds, proveAdminRequest } from "./fault.ts";
import { createStepSchema, over, who } from "./fields.ts";
import { RUNNING_PROVIDERS } from "./lifecycle.ts";

export const evict = defineFault({
  schema: createStepSchema("evict", { who, over }),
  requiredCapability: "evict",
  getBounds: (step) => ({ ...getSpreadBounds(step), kinds: RUNNING_PROVIDERS.kinds }),

  plan(step, execution) {
    const { planner } = execution;
    const { members } = execution.selectTargets(step, RUNNING_PROVIDERS);
    planner.enqueueForEligible(members, step.over, isRunning, ({ incarnation }) => {
      planner.emitClientAction(incarnation, { op: "evict" });
    });
  },

  prove(evidence) {
    const verb = "deleted by an admin client";
    const clause = formatClientClause(evidence.clients.evict, "registration", verb);
    return proveAdminRequest(clause, evidence);
  },
});
