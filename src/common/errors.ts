import type { Cause, CauseCode } from "./causes.ts";

/** Invalid user input, detected before anything was started. `message` is displayed unchanged. */
export class InputError extends Error {}

/** Aborts a run as invalid. It becomes an entry of the report's `causes`. */
export class RunError extends Error {
  constructor(readonly code: CauseCode, message: string, readonly server?: string) {
    super(message);
  }
}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Any error other than a `RunError` gets `fallbackCode`. */
export function toCause(error: unknown, fallbackCode: CauseCode): Cause {
  if (!(error instanceof RunError)) return { code: fallbackCode, reason: getErrorMessage(error) };
  const { code, message: reason, server } = error;
  return { code, reason, ...server !== undefined && { server } };
}

/**
 * Returns the optional member `key` of `owner`, bound if it is a method. For a part of a registry
 * whose presence scenario validation has established: its absence is a bug in the registry.
 */
export function requirePart<Owner, Key extends keyof Owner & string>(
  owner: Owner,
  key: Key,
): NonNullable<Owner[Key]> {
  const part = owner[key];
  if (!part) throw new RunError("internal-error", `The registry does not implement "${key}".`);
  return typeof part === "function" ? part.bind(owner) : part;
}
