// Secret references in `registry.config`. In a validated scenario each one is a string, so that a
// registry's code handles only scalars.
import { z } from "zod";
import { mapValues } from "../common/collections.ts";
import { resolveSecret, VARIABLE_PATTERN } from "../common/secret.ts";
import { fileReferenceSchema } from "../validation/secret_reference.ts";
import type { ServerSettings } from "./registry_driver.ts";

const ENCODED_FILE_REFERENCE = /^\$\{rollcall-file:([0-9a-f]+)\}$/;

function decodeFileReference(text: string): { file: string } {
  const [, hex] = ENCODED_FILE_REFERENCE.exec(text)!;
  return { file: new TextDecoder().decode(Uint8Array.fromHex(hex)) };
}

/** From `{ file: path }` to one line of ASCII text, and back. */
export const fileReferenceCodec = z.codec(fileReferenceSchema, z.string(), {
  decode: ({ file }) => `\${rollcall-file:${new TextEncoder().encode(file).toHex()}}`,
  encode(text, { issues }) {
    if (ENCODED_FILE_REFERENCE.test(text)) return decodeFileReference(text);
    issues.push({ code: "custom", input: text, message: "is not a file reference." });
    return z.NEVER;
  },
});

/**
 * Returns a copy of `settings` with the references in its `config` resolved, and their values.
 * Throws an `InputError` for a missing variable or an unreadable file.
 */
export function resolveConfigReferences<Settings extends ServerSettings>(
  settings: Settings,
): { settings: Settings; secrets: string[] } {
  const secrets: string[] = [];
  const config = mapValues(settings.config ?? {}, (value: unknown) => {
    if (typeof value !== "string") return value;
    const isFile = ENCODED_FILE_REFERENCE.test(value);
    if (!isFile && !VARIABLE_PATTERN.test(value)) return value;
    const secret = resolveSecret(isFile ? decodeFileReference(value) : value);
    secrets.push(secret);
    return secret;
  });
  return { settings: { ...settings, config }, secrets };
}
