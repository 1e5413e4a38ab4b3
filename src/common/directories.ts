import { existsSync, rmdirSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { getErrorMessage, InputError } from "./errors.ts";

/** Absolute paths, each after its parent. */
const createdDirectories: string[] = [];
let openScopeCount = 0;

/** Throws `AlreadyExists` if `path` exists. Missing parents are created too. */
export function createDirectory(path: string): void {
  if (dirname(path) !== path) ensureDirectory(dirname(path));
  Deno.mkdirSync(path);
  if (openScopeCount > 0) createdDirectories.push(resolve(path));
}

export function ensureDirectory(path: string): void {
  try {
    if (!existsSync(path)) createDirectory(path);
  } catch (error) {
    if (!(error instanceof Deno.errors.AlreadyExists)) throw error;
  }
}

/**
 * Opens a scope. When the last open scope is disposed, the directories that this module created
 * in the meantime are removed if they are empty.
 */
export function removeEmptyDirectoriesOnDispose(): Disposable {
  openScopeCount++;
  return {
    [Symbol.dispose]() {
      if (--openScopeCount > 0) return;
      for (const path of createdDirectories.splice(0).reverse()) {
        try {
          rmdirSync(path);
        } catch {
          // It is not empty, or no longer exists.
        }
      }
    },
  };
}

/** Returns the path of a new directory. Throws an `InputError` if `TMPDIR` is unusable. */
export function createTemporaryDirectory(): string {
  try {
    return Deno.makeTempDirSync({ prefix: "rollcall-" });
  } catch (error) {
    throw new InputError(
      `Cannot create a temporary directory in ${Deno.env.get("TMPDIR") ?? "/tmp"}: ` +
        `${getErrorMessage(error)}. Set TMPDIR to a writable directory.`,
    );
  }
}
