import { z } from "zod";
import { formatCount } from "../common/format.ts";
import { LIMITS } from "../validation/limits.ts";
import { addProblem, createOneOrMoreSchema, name } from "../validation/names.ts";
import { duration, positiveDuration, share, size } from "../validation/quantities.ts";

export const weight = z.int().min(0).max(1e6).describe("The provider's load-balancing weight.");
export const scalar = z.union([z.string(), z.number(), z.boolean()]);
export const metadata = z.record(z.string(), scalar);
export const payload = size.refine((bytes) => bytes <= LIMITS.payloadBytes, {
  error: ({ input }) => `must be 512kB or less, not ${formatCount(Number(input))} bytes. Lower it.`,
}).prefault("0B");

export const who = createOneOrMoreSchema(z.string()).describe(
  "A group, providers, consumers, contenders, servers, server-2, a role, or a list of those.",
);
export const over = duration.optional().describe("Spreads the step evenly over this time.");
export const healDelay = positiveDuration.optional().describe("Reverts the step after this time.");
export const drain = duration.prefault("0s")
  .describe("How long a provider keeps serving calls after it deregisters.");
export const how = z.enum(["stop", "crash"]).default("stop");

const at = duration.describe("The time from the start of the timeline.");
const commonShape = {
  name: name.optional().describe("Identifies the step in gates, overrides and random selection."),
  count: z.int().min(1).optional().describe("Selects this many of the eligible members."),
  share: share.optional().describe("Selects this share of the eligible members."),
  repeat: z.strictObject({
    every: positiveDuration,
    times: z.int().min(1).max(LIMITS.repeats).describe("The total number of executions."),
  }).optional(),
};

/** The schema of the step `verb`: the keys common to all steps, and those of `shape`. */
export function createStepSchema<Do extends string, S extends z.ZodRawShape>(verb: Do, shape: S) {
  return z.strictObject({
    at,
    do: z.literal(verb),
    ...commonShape,
    ...shape,
  }).superRefine((step, context) => {
    if ("count" in step && "share" in step) {
      addProblem(context, "share", 'cannot be combined with "count". Keep one of them.');
    }
  });
}
