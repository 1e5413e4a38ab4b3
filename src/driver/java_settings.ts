import { z } from "zod";
import { size } from "../validation/quantities.ts";
import { fileReferenceCodec } from "./config_references.ts";
import type { ServerSettings } from "./registry_driver.ts";

/** The `registry` keys of every server that runs on a JVM. */
export const javaShape = {
  heap: size.refine((bytes) => bytes >= 8 * 1024 ** 2, "must be at least 8MB. Raise it.")
    .prefault("512MB").describe("The maximum heap of each server."),
  jit: z.enum(["quick", "full"]).default("quick")
    .describe("full enables the JVM's optimising compiler, which benefits long runs."),
};

export function getHeapBytes({ heap }: ServerSettings & { heap: number }): number {
  return heap;
}

/** YAML would parse 3.10 as a number, so any scalar is coerced to a string. */
export function createVersionSchema(pattern: RegExp, rule: string) {
  return z.unknown().meta({ type: "string" }).pipe(z.coerce.string())
    .pipe(z.string().regex(pattern, rule));
}

export const propertyValueSchema = z.union([
  fileReferenceCodec,
  z.string().regex(/^[ -~]*$/, "must be one line of ASCII text. Remove the other characters."),
  z.number(),
  z.boolean(),
]);

/** Formats a Java properties file. The keys of `settings` must need no escaping. */
export function formatProperties(settings: Record<string, string | number | boolean>): string {
  const escapeCharacter = (character: string) =>
    `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return Object.entries(settings)
    .map(([key, value]) => `${key}=${String(value).replace(/[^ -~]|\\/g, escapeCharacter)}\n`)
    .join("");
}
