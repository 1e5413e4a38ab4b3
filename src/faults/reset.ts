import { formatCountWithNoun } from "../common/format.ts";
import { boundaryFields, defineNetworkFault, planBoundaries } from "./boundary.ts";
import { createStepSchema } from "./fields.ts";

export const reset = defineNetworkFault({
  schema: createStepSchema("reset", boundaryFields),

  plan: (step, execution) =>
    planBoundaries(step, execution, (boundary) => {
      execution.planner.emit({ on: "network", op: "reset", boundary });
    }),

  prove: ({ links }) => ({
    text: `reset ${formatCountWithNoun(links.resets, "connection")}`,
    vacuous: links.resets === 0,
  }),
});
