import { bandwidth } from "../validation/quantities.ts";
import { defineNetworkFault, effectFields, planEffect, proveEffect } from "./boundary.ts";
import { createStepSchema } from "./fields.ts";

export const throttle = defineNetworkFault({
  schema: createStepSchema("throttle", {
    ...effectFields,
    rate: bandwidth.describe("The limit for each direction of each connection."),
  }),
  plan: (step, execution) =>
    planEffect(step, execution, { kind: "throttle", bytesPerSecond: step.rate }),
  prove: ({ links }) => proveEffect("throttled", links),
});
