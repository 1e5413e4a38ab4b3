import { getErrorMessage, InputError } from "./errors.ts";

/** A reference to a secret: `${NAME}` or a file. Only the reference is passed between processes. */
export type Secret = string | { file: string };

export const VARIABLE_PATTERN = /^\$\{([A-Za-z_]\w*)\}$/;

/** Returns the referenced value. A literal, such as a user name, is returned unchanged. */
export function resolveSecret(secret: Secret): string {
  if (typeof secret !== "string") return readSecretFile(secret.file);
  const [, name] = VARIABLE_PATTERN.exec(secret) ?? [];
  if (name === undefined) return secret;
  const value = Deno.env.get(name);
  if (!value) throw new InputError(`The environment variable ${name} is not set, or is empty.`);
  return value;
}

function readSecretFile(path: string): string {
  try {
    // Editors and echo append a newline. Some write a byte-order mark, which the decoder drops.
    return new TextDecoder().decode(Deno.readFileSync(path)).replace(/\r?\n$/, "");
  } catch (error) {
    throw new InputError(`Cannot read the secret in ${path}: ${getErrorMessage(error)}`);
  }
}
