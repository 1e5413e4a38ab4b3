import { Buffer } from "node:buffer";
import type { DriverContext } from "../../../client/client_driver.ts";
import type { Host } from "../../../client/host.ts";
import { formatServerName } from "../../../common/format.ts";
import { resolveSecret } from "../../../common/secret.ts";
import { parseConnectString } from "../../../driver/connect_string.ts";
import type { ClusterAccess } from "../../../model/cluster_access.ts";
import { formatCredentialsHint, isClosedByPeer } from "../../../network/connection_errors.ts";
import { type NamespaceConfig, NodePath } from "../wire/path.ts";
import { Code } from "../wire/protocol.ts";
import { CONNECT_SYNTAX } from "./syntax.ts";

/** Validation ensures that every address has the same chroot. */
export function getChroot({ addresses }: ClusterAccess): string {
  return parseConnectString(addresses[0], CONNECT_SYNTAX)[0].path;
}

export function getNamespaceConfig(access: ClusterAccess): NamespaceConfig {
  const { namespace, credentials } = access;
  return {
    root: new NodePath(`${getChroot(access)}/${namespace}`),
    identity: credentials &&
      `${resolveSecret(credentials.username)}:${resolveSecret(credentials.password)}`,
  };
}

export const CONNECTION_LIMIT_ADVICE = "ZooKeeper accepts at most maxClientCnxns connections " +
  "per source address (default 60). Raise it on the servers, or use fewer clients.";

/** Returns a message if `code` is an error that no retry can resolve. */
export function describeFatalResponse(
  code: number,
  { root, identity }: NamespaceConfig,
): string | undefined {
  const advice = formatCredentialsHint(identity);
  switch (code) {
    case Code.noAuth:
      return `An ACL denies access to ${root.text} (NoAuth). ${advice}, or end the address in a ` +
        "chroot with create and delete permissions.";
    case Code.authFailed:
    case Code.authRequired:
    case Code.invalidAcl:
      return `Authentication failed (AuthFailed, error ${code}). ${advice}. ` +
        "Digest and client certificates are supported, but not SASL.";
    case Code.quotaExceeded:
      return `A hard quota above ${root.text} is exceeded. Raise it, or use fewer clients.`;
  }
}

const LIMIT_CHECK_INTERVAL_MS = 250;
/** A server at its limit closes immediately; an overloaded one at its TLS handshake timeout. */
const LIMIT_CHECK_TIMEOUT_MS = 1000;

/** Returns the configuration for a worker's clients. A fatal error invalidates the run. */
export function createNamespaceConfig(context: DriverContext): NamespaceConfig {
  const { adminHost } = context;
  const namespace = getNamespaceConfig(context);
  const checkedServers = new Set<number>();
  return {
    ...namespace,
    onErrorCode(code) {
      const problem = describeFatalResponse(code, namespace);
      if (problem !== undefined) context.invalidateRun("cluster-refused", problem);
    },
    async onAttemptFailed(server) {
      if (checkedServers.has(server)) return;
      checkedServers.add(server);
      if (await isAtConnectionLimit(adminHost, server)) {
        const symptom = `${formatServerName(server)} closes new connections without a response.`;
        return context.invalidateRun("cluster-refused", `${symptom} ${CONNECTION_LIMIT_ADVICE}`);
      }
      adminHost.schedule(LIMIT_CHECK_INTERVAL_MS, () => checkedServers.delete(server));
    },
  };
}

/** A server in an election also closes client connections, but it still responds to `srvr`. */
function isAtConnectionLimit(host: Host, server: number): Promise<boolean> {
  return new Promise((resolve) => {
    const finish = (isAtLimit: boolean) => {
      timer.cancel();
      host.disconnect(connection);
      resolve(isAtLimit);
    };
    const timer = host.schedule(LIMIT_CHECK_TIMEOUT_MS, () => finish(false));
    const connection = host.connect(server, {
      onOpen: () => connection.write(Buffer.from("srvr")),
      onData: () => finish(false),
      onClose: () => finish(isClosedByPeer(connection.failure)),
    });
  });
}
