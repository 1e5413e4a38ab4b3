import process from "node:process";
import { fileURLToPath } from "node:url";

export const DENO_CONFIG = fileURLToPath(import.meta.resolve("../../deno.json"));

/** Allows network access, but no file writes and no subprocesses. */
export const DEFAULT_PERMISSIONS = ["--allow-net", "--allow-read", "--allow-env"];

/** Returns the command line that runs the Rollcall module at `moduleUrl` as a process. */
export function buildDenoCommand(
  moduleUrl: string,
  v8Flags: string[],
  denoFlags = DEFAULT_PERMISSIONS,
): string[] {
  const options = [...denoFlags, "--quiet", `--v8-flags=${v8Flags}`, "--config", DENO_CONFIG];
  return [Deno.execPath(), "run", "--no-prompt", ...options, fileURLToPath(moduleUrl)];
}

function copyExitCode(): void {
  process.exitCode = Deno.exitCode;
}

/**
 * Keeps `Deno.exitCode` effective in a process that loads `signal-exit`, as `testcontainers` and
 * the live display do. That library overwrites it with `process.exitCode` at exit.
 */
export function preserveExitCode(): void {
  globalThis.addEventListener("beforeunload", copyExitCode);
}
