import { defineFault } from "./fault.ts";
import { createStepSchema, healDelay, over, who } from "./fields.ts";
import { getOutageBounds, planTermination, proveLifecycle } from "./lifecycle.ts";

export const crash = defineFault({
  schema: createStepSchema("crash", { who, over, for: healDelay }),
  getBounds: getOutageBounds,
  plan: planTermination,
  prove: proveLifecycle,
});
