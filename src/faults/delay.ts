import { formatMs } from "../common/format.ts";
import { addProblem } from "../validation/names.ts";
import { duration, positiveDuration } from "../validation/quantities.ts";
import { defineNetworkFault, effectFields, planEffect, proveEffect } from "./boundary.ts";
import { createStepSchema } from "./fields.ts";

export const delay = defineNetworkFault({
  schema: createStepSchema("delay", {
    ...effectFields,
    by: positiveDuration.describe("Added in each direction, so twice per round trip."),
    jitter: duration.prefault("0s").describe("The delay varies uniformly by up to this amount."),
  }).superRefine(({ by, jitter }, context) => {
    if (jitter <= by) return;
    const message = `is ${formatMs(jitter)}, but must be at most "by" (${formatMs(by)}). Lower it.`;
    addProblem(context, "jitter", message);
  }),
  plan: (step, execution) =>
    planEffect(step, execution, { kind: "delay", byMs: step.by, jitterMs: step.jitter }),
  prove: ({ links }) => proveEffect("delayed", links),
});
