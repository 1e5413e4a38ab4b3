import { Buffer } from "node:buffer";
import type { DriverContext } from "../../../client/client_driver.ts";
import { resolveSecret } from "../../../common/secret.ts";
import type { ClusterAccess } from "../../../model/cluster_access.ts";
import { formatCredentialsHint } from "../../../network/connection_errors.ts";
import type { HttpRequest, HttpTarget } from "../../../protocols/http/request.ts";
import { FORBIDDEN, type NamespaceConfig, UNAUTHORIZED } from "../wire/api.ts";

/** All namespaces have the same length, so no prefix is a prefix of another. */
export function getAppPrefix({ namespace }: ClusterAccess): string {
  return `${namespace.toUpperCase()}-`;
}

export function createHttpTarget(address: string, { credentials }: ClusterAccess): HttpTarget {
  const { host, pathname } = new URL(address);
  const headers = [`Host: ${host}`];
  if (credentials) {
    const pair = `${resolveSecret(credentials.username)}:${resolveSecret(credentials.password)}`;
    headers.push(`Authorization: Basic ${Buffer.from(pair).toString("base64")}`);
  }
  return { basePath: pathname.replace(/\/+$/, ""), headers };
}

/** If no retry can resolve `status`, returns a message to append to the server's address. */
export function describeFatalResponse(
  { method }: HttpRequest,
  status: number,
  { credentials }: ClusterAccess,
) {
  const advice = formatCredentialsHint(credentials);
  if (status === UNAUTHORIZED) return `rejected the request as unauthorized (401). ${advice}.`;
  // A server that has just started returns 403 for listings temporarily.
  if (status !== FORBIDDEN || method === "GET") return undefined;
  return `denied write access (403). ${advice}, and that CSRF protection excludes this path.`;
}

/** Returns the configuration for a worker's clients. A fatal status invalidates the run. */
export function createNamespaceConfig(context: DriverContext): NamespaceConfig {
  const targets = context.addresses.map((address): HttpTarget => ({
    ...createHttpTarget(address, context),
    onUnexpectedStatus(request, status) {
      const problem = describeFatalResponse(request, status, context);
      if (problem !== undefined) context.invalidateRun("cluster-refused", `${address} ${problem}`);
    },
  }));
  return { prefix: getAppPrefix(context), getTarget: (server) => targets[server] };
}
