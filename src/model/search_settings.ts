import { z } from "zod";
import { share } from "../validation/quantities.ts";

const value = z.union([z.number(), z.string()]);

/** The defaults of a capacity search. Command-line options override them. */
export const searchSchema = z.strictObject({
  vary: z.string().min(1).describe('A dotted path, or "scale" to multiply every group.'),
  from: value.describe("The bound of the range that is expected to pass."),
  to: value.describe("The bound of the range that is expected to fail."),
  production: value.optional().describe("The value in production, at which the gates must hold."),
  precision: share.refine((ratio) => ratio >= 0.01, "must be at least 1%. Raise it.").prefault("5%")
    .describe("The maximum relative gap between the passing and the failing value."),
  repeat: z.int().min(1).max(20).default(3).describe("Runs on each side of the limit."),
}).describe("The search that the capacity command performs.");

export type SearchSettings = z.output<typeof searchSchema>;
