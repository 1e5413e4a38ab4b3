import { existsSync } from "node:fs";
import { InputError } from "../common/errors.ts";
import { isLoopback } from "../network/socket.ts";

const DEFAULT_SOCKET = "/var/run/docker.sock";

/** Returns the configured address of the Docker engine, without connecting to it. */
export function getEngineAddress(): string | undefined {
  return Deno.env.get("DOCKER_HOST") ||
    (existsSync(DEFAULT_SOCKET) ? `unix://${DEFAULT_SOCKET}` : undefined);
}

/** Containers share the host's loopback interface and directories, so `engine` must be local. */
export function requireLocalEngine(engine: string | undefined): void {
  if (engine === undefined) {
    throw new InputError(
      `--runner docker needs a Docker engine, but DOCKER_HOST is not set and ${DEFAULT_SOCKET} ` +
        "does not exist. Start an engine, or omit --runner.",
    );
  }
  const url = URL.parse(engine);
  if (url?.protocol === "unix:" || url?.protocol === "tcp:" && isLoopback(url.hostname)) return;
  throw new InputError(
    "--runner docker needs a local engine, but DOCKER_HOST is neither a unix:// socket " +
      "nor tcp:// on loopback. Change it, or omit --runner.",
  );
}
