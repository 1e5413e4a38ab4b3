import { z } from "zod";
import { formatCountWithNoun } from "../common/format.ts";
import { defineNetworkFault, effectFields, planEffect, proveEffect } from "./boundary.ts";
import { createProof } from "./fault.ts";
import { createStepSchema } from "./fields.ts";

export const partition = defineNetworkFault({
  schema: createStepSchema("partition", {
    ...effectFields,
    cuts: z.enum(["registry", "all"]).default("registry")
      .describe("With all, calls to providers are blocked too."),
    heal: z.enum(["release", "reset"]).default("release")
      .describe("On healing, deliver the buffered bytes or reset the connections."),
  }).refine(({ heal, for: healDelay }) => heal !== "reset" || healDelay !== undefined, {
    path: ["heal"],
    error: 'is "reset", but the partition never heals. Add "for".',
  }),
  plan: (step, execution) => planEffect(step, execution, { kind: "hold" }),

  prove({ links, callsCut }) {
    const effectProof = proveEffect("held", links, "dropped");
    const { text } = createProof(
      effectProof.text,
      callsCut ? "blocked calls across it" : "",
      links.resets > 0 ? `reset ${formatCountWithNoun(links.resets, "connection")} on healing` : "",
    );
    return { text, vacuous: effectProof.vacuous && !callsCut };
  },
});
