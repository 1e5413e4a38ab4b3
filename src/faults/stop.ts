import { formatMs } from "../common/format.ts";
import { addProblem } from "../validation/names.ts";
import { defineFault } from "./fault.ts";
import { createStepSchema, drain, healDelay, over, who } from "./fields.ts";
import { getOutageBounds, planTermination, proveLifecycle } from "./lifecycle.ts";

export const stop = defineFault({
  schema: createStepSchema("stop", { who, over, for: healDelay, drain })
    .superRefine((step, context) => {
      if (step.for === undefined || step.for >= step.drain) return;
      const message = `is ${formatMs(step.for)}, but must be at least "drain" ` +
        `(${formatMs(step.drain)}), during which the address is in use. Raise it.`;
      addProblem(context, "for", message);
    }),
  getBounds: getOutageBounds,
  plan: planTermination,
  prove: proveLifecycle,
});
