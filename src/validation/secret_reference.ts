import { z } from "zod";
import { type Secret, VARIABLE_PATTERN } from "../common/secret.ts";

export const fileReferenceSchema = z.strictObject({ file: z.string().min(1) });

/** Whether `value` is a reference to a secret rather than a literal. */
export function isSecretReference(value: unknown): value is Secret {
  return typeof value === "string"
    ? VARIABLE_PATTERN.test(value)
    : fileReferenceSchema.safeParse(value).success;
}

export const SECRET_RULE =
  'must be a reference to the secret, not its value. Write "${NAME}" for an ' +
  "environment variable, or { file: path }.";
